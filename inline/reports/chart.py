"""Control charts of a table, and their page."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from inline.errors import UserError
from inline.files.columns import has_words_for_values, is_numeric, select
from inline.files.numerals import above, below
from inline.files.rows import data_rows
from inline.files.tables import Table, read_table
from inline.reports.figures import control_chart
from inline.reports.page import write_page
from models.charts.monitor import QUIET_ROWS, Baseline, Monitor, Point, learn_baseline
from models.core.errors import ModelError

MOST_SINGLE_CHARTS = 12
TOP_SCORE = 4  # drawn; higher ones would flatten the limit


@dataclass(frozen=True)
class Charted:
    title: str
    baseline: Baseline
    values: np.ndarray
    points: list[Point]
    left_out: list[str]  # columns and rows, with why
    substitutions: list[str]

    def notes(self) -> list[str]:
        one_row, lasting = self.baseline.caught_sigmas()
        catches = (
            f"This baseline catches one row that is {one_row:.1f} sigmas out in any one measurement, "
            f"and a lasting shift of {lasting:.1f} sigmas."
        )
        return [*self.substitutions, catches]

    def summary(self) -> str:
        return (
            f"{sum(point.alarm for point in self.points)} of {len(self.points)} rows flagged, against a baseline of "
            f"{self.baseline.rows} rows at a false alarm rate of {self.baseline.false_alarm_rate:.3g} a row."
        )

    def alarms(self) -> list[dict[str, Any]]:
        """A row for each run of flagged rows. As at a station, a run ends after QUIET_ROWS in control."""
        flagged = np.flatnonzero([point.alarm for point in self.points])
        runs = np.split(flagged, np.flatnonzero(np.diff(flagged) > QUIET_ROWS) + 1) if len(flagged) else []
        return [
            {"From row": run[0] + 1, "To row": run[-1] + 1, "Flagged": len(run), "Cause": _cause(self.points[run[0]])}
            for run in runs
        ]

    def write_report(self, path: Path) -> None:
        names = self.baseline.names
        flagged = [point for point in self.points if point.alarm]
        blamed = [name for point in flagged for name, _ in point.contributors[:1]]
        scores = np.minimum([point.score for point in self.points], TOP_SCORE)
        marks = np.array([point.alarm for point in self.points])
        plots = {f"Deciding chart, drawn up to {TOP_SCORE}": control_chart(scores, {"limit": 1}, marks)}
        for name in sorted(names, key=blamed.count, reverse=True)[:MOST_SINGLE_CHARTS]:
            values = self.values[:, names.index(name)]
            low, centre, high = self.baseline.band(name)
            levels = {"lower limit": low, "usual": centre, "upper limit": high}
            plots[name] = control_chart(values, levels, (values < low) | (values > high))
        write_page(path, "chart.html", title=self.title, chart=self, plots=plots)


def chart_table(path: Path, baseline_path: Path, false_alarm_rate: float, features: str | None) -> Charted:
    normal, table = read_table(baseline_path), read_table(path)
    selection = select(normal, normal.columns, features, in_time_order=True)
    names = selection.used
    if not names:
        raise UserError(f"{baseline_path} has no column of numbers to chart. Check that it is the right table.")
    for name in names:
        table.texts(name)  # raises if it lacks one
    if not features:
        _check_nothing_has_become_a_number(table, normal, names)
    table, rows_left_out = data_rows(table, names)
    left_out = [f"{baseline_path.name}: {why}" for why in selection.left_out]
    left_out += [f"{path.name}: {why}" for why in rows_left_out]
    left_out += [
        f"{path.name}: `{name}` is not in the baseline" for name in table.columns if name not in normal.columns
    ]
    normal, notes = _with_numbers_for(selection.table, names, lambda text: below(text) or above(text), "their bounds")
    table, notes_on_low = _with_numbers_for(table, names, below, "their bounds")
    # ">300" could be any distance out, so it cannot show that a row is normal.
    table, notes_on_high = _with_numbers_for(table, names, lambda text: "NA" if above(text) else None, "missing")

    history, values = (np.column_stack([source.numbers(name) for name in names]) for source in (normal, table))
    if len(gaps := np.argwhere(np.isnan(history))):
        row, column = gaps[0]
        raise normal.error(row, f"`{names[column]}` has no value. Fill it in, delete the row, or pick with --features.")
    try:
        baseline = learn_baseline(names, history, false_alarm_rate)
    except ModelError as error:
        raise UserError(f"Cannot chart against {baseline_path}: {error}.") from None
    if dropped := len(history) - baseline.rows:
        left_out.append(f"{baseline_path.name}: {dropped} of {len(history)} rows lie far out from the others")
    monitor = Monitor(baseline)
    points = [monitor.update(dict(zip(names, row, strict=True))) for row in values]
    title = f"{path.name} against {baseline_path.name}"
    return Charted(title, baseline, values, points, left_out, [*notes, *notes_on_low, *notes_on_high])


def _check_nothing_has_become_a_number(table: Table, normal: Table, charted: list[str]) -> None:
    """A value that rises from "negative" is just what a chart is for, so its column must not be passed over."""
    for name in set(table.columns).intersection(normal.columns).difference(charted):
        usual = normal.texts(name)
        if not is_numeric(usual) and any(usual) and has_words_for_values([*usual, *table.texts(name)]):
            word = next(filter(None, usual))
            raise UserError(
                f"{table.path} has numbers in `{name}`, where the baseline has {word!r}. "
                "Write such a value as 0 or like <0.1, or pick the other columns with --features."
            )


def _with_numbers_for(
    table: Table, names: list[str], stand_in: Callable[[str], str | None], words: str
) -> tuple[Table, list[str]]:
    """A "<0.1" is charted as 0.1, which still shows a rise from there. Also returns a note on each such column."""
    cells, notes = dict(table.cells), []
    for name in names:
        if replaced := [(line, text) for line, text in zip(table.lines, cells[name], strict=True) if stand_in(text)]:
            line, text = replaced[0]
            notes.append(f"{table.path.name}, line {line}: {text!r} and its like in `{name}` count as {words}.")
            cells[name] = [stand_in(text) or text for text in cells[name]]
    return replace(table, cells=cells), notes


def _cause(point: Point) -> str:
    shifts = [f"{name} {'up' if by > 0 else 'down'} {abs(by):.3g}" for name, by in point.contributors[:3]]
    return ", ".join(shifts or [f"{name} has no value" for name in point.missing])
