"""The table of a gauge study: a row for each reading."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inline.domain.names import listing, unify
from inline.errors import UserError
from inline.files.rows import data_rows
from inline.files.tables import Table, read_table

PART, OPERATOR, TRIAL = ("part", "sample", "box"), ("operator", "appraiser"), ("trial", "run", "repeat")


@dataclass(frozen=True)
class Readings:
    column: str
    parts: list[str]
    operators: list[str]
    values: NDArray[np.float64]  # (part, operator, trial)
    left_out: list[str]  # columns and rows, with why


def read_readings(path: Path, column: str | None) -> Readings:
    """Without a column of parts or of operators, there is one."""
    table = read_table(path)
    layout = [next((name for name in names if name in table.columns), None) for names in (PART, OPERATOR, TRIAL)]
    part_column, operator_column, trial_column = layout
    others = [name for name in table.columns if name not in layout]
    column = table.optional(column, "value") or _only_one(table, others)
    table, left_out = data_rows(table, [column])
    unused = [name for name in others if name != column]
    if unused and not part_column:  # or the parts' differences would be taken for the gauge's scatter
        raise UserError(f"{path} has no column `part`, but has {listing(unused)}. Rename that, or delete it.")

    values = table.numbers(column)
    for row in np.flatnonzero(np.isnan(values)).tolist():
        raise table.error(row, f"`{column}` has no value. Measure it again, or leave out that whole part.")
    parts, operators = (_names(table, name) for name in (part_column, operator_column))
    if trial_column:
        _check_trials(table, list(zip(parts, operators, table.filled(trial_column), strict=True)))
    cells: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for part, operator, value in zip(parts, operators, values, strict=True):
        cells[part, operator].append(value)
    parts, operators = list(dict.fromkeys(parts)), list(dict.fromkeys(operators))
    _check_balance(path, cells, parts, operators)
    crossed = np.array([[cells[part, operator] for operator in operators] for part in parts])
    return Readings(column, parts, operators, crossed, [*left_out, *(f"`{name}` is not used" for name in unused)])


def _only_one(table: Table, columns: list[str]) -> str:
    if len(columns) != 1:
        raise UserError(f"{table.path} has no column `value`. Name the one with the readings with --column.")
    return columns[0]


def _names(table: Table, column: str | None) -> list[str]:
    return unify(table.filled(column)) if column else [""] * len(table)


def _check_trials(table: Table, keys: list[tuple[str, str, str]]) -> None:
    first_rows: dict[tuple[str, str, str], int] = {}
    for row, key in enumerate(keys):
        if (first := first_rows.setdefault(key, row)) != row:
            raise table.error(row, f"this trial is already on line {table.lines[first]}. Keep one row.")


def _check_balance(
    path: Path, cells: dict[tuple[str, str], list[float]], parts: list[str], operators: list[str]
) -> None:
    [(usual, _)] = Counter(map(len, cells.values())).most_common(1)
    for part, operator in product(parts, operators):
        if (count := len(cells.get((part, operator), ()))) != usual:
            whose = " and ".join(filter(None, (part and f"part {part}", operator and f"operator {operator}")))
            raise UserError(
                f"{path} has {count} readings for {whose}, and {usual} for most others. "
                "Every operator must measure every part equally often."
            )
    if usual < 2:
        raise UserError(f"{path} repeats no reading. Have each part measured at least twice by each operator.")
    if all(min(values) == max(values) for values in cells.values()):
        raise UserError(f"{path}: all repeats are equal, so they show no scatter. Write the readings with more digits.")
