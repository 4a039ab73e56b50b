"""Results and totals as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from inline.config.plant import PlantConfig
from inline.domain.names import SOMEONE
from inline.domain.result import NotedResult
from inline.files.tables import spreadsheet_text
from inline.reports.totals import LAST, Period, totals
from inline.store import Store
from inline.store.filters import Filter

BEFORE_MEASUREMENTS = (
    *("seq", "time", "part_id", "origin", "verdict", "reason_code", "reason", "label"),
    *("expected_product", "lot", "weight_kg", "decision"),
)
AFTER_MEASUREMENTS = (
    *("calibration", "models", "limits"),
    *("decided_by", "decided_at", "decision_note", "on_hold", "release"),
)


def export(
    store: Store, wanted: Filter, by: Period | None, plant: PlantConfig, with_names: bool = True
) -> Iterator[str]:
    """The lines of the results or, with `by`, of their totals."""
    wanted = store.results.so_far(wanted)  # a later result could have a column of its own
    if by:
        rows = totals(store.sums, wanted, by, plant)
        names = dict.fromkeys(name for row in rows for name in row)
        return _csv_lines(sorted(names, key=LAST.__contains__), rows)
    columns = [*BEFORE_MEASUREMENTS, *store.results.measurement_names(wanted), *AFTER_MEASUREMENTS]
    return _csv_lines(columns, (_row(result, plant, with_names) for result in store.results.every(wanted)))


def _row(result: NotedResult, plant: PlantConfig, with_names: bool) -> dict[str, Any]:
    def plant_time(time: str) -> str:
        return datetime.fromisoformat(time).astimezone(plant.time_zone).isoformat(timespec="milliseconds")

    row = {**result.measurements, **dict(result), "time": plant_time(result.time)}
    row["models"] = " ".join(result.models.values())
    row["on_hold"] = "yes" if result.on_hold else None
    if decision := result.decision:
        row["decision"] = decision.verdict
        row["decided_by"] = decision.by if with_names else SOMEONE
        row["decided_at"] = plant_time(decision.time)
        row["decision_note"] = decision.note
    return row


def _csv_lines(columns: list[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    def line(cells: Iterable[Any]) -> str:
        text = io.StringIO()
        csv.writer(text).writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells)
        return text.getvalue()

    yield "\ufeff" + line(columns)  # without this mark, Excel misreads accents
    for row in rows:
        yield line(row.get(column) for column in columns)
