"""What a table says is true of each row, and tables of ready features."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from inline.domain.names import folded, listing, unify
from inline.errors import UserError
from inline.files.numerals import is_missing, readings
from inline.files.tables import Table, read_table
from models.core.training_set import Truth, TruthColumns


@dataclass(frozen=True)
class Truths:
    rows: list[Truth]
    columns: TruthColumns = field(default_factory=TruthColumns)


@dataclass(frozen=True)
class FeatureTable:
    table: Table
    names: list[str]
    values: np.ndarray  # (rows, features) float64, all finite
    truths: Truths


def read_truths(table: Table, target: str | None, group: str | None, numeric: bool = True) -> Truths:
    """A `target` column of numbers is a value, unless it is called `label` or `numeric` forbids it."""
    label_column = table.optional(None, "label")
    value_column = table.optional(None, "value")
    group_column = table.optional(group, "group")
    if target and numeric and folded(target) != "label" and is_numeric(table.texts(target)):
        value_column = folded(target)
    elif target:
        label_column = table.optional(target, "label")
        value_column = None

    blanks = [""] * len(table)
    labels = unify(table.texts(label_column)) if label_column else blanks
    groups = unify(table.filled(group_column)) if group_column else blanks
    values = table.numbers(value_column) if value_column else np.full(len(table), np.nan)
    rows = [
        Truth(label or None, None if np.isnan(value) else float(value), group_name or None)
        for label, value, group_name in zip(labels, values, groups, strict=True)
    ]
    named = bool(target and value_column)
    return Truths(rows, TruthColumns(label_column, value_column, group_column, value_was_named=named))


def is_feature_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".txt") and "image" not in read_table(path).columns


def read_features(
    path: Path,
    *,
    features: str | None = None,
    target: str | None = None,
    group: str | None = None,
    numeric: bool = True,
) -> FeatureTable:
    """Read a table to train on. `features` is a glob, or several with commas between them."""
    table = read_table(path)
    truths = read_truths(table, target, group, numeric)
    free = [name for name in table.columns if name not in ("label", "value", "group", *truths.columns.names)]
    names = matching(table, free, features) if features else [name for name in free if is_numeric(table.texts(name))]
    if not names:
        raise UserError(f"{path} has no numeric column to learn from among {listing(table.columns)}. Add features.")
    values = np.column_stack([table.numbers(name) for name in names])
    gaps = np.argwhere(np.isnan(values))
    if len(gaps):
        row, column = gaps[0]
        raise table.error(row, f"`{names[column]}` has no value. Fill it in, delete the row, or pick with --features.")
    return FeatureTable(table, names, values, truths)


def matching(table: Table, names: list[str], globs: str) -> list[str]:
    """The names that match any of the comma-separated globs. A name in full matches itself, whatever it contains."""
    patterns = [globs] if folded(globs) in names else globs.split(",")
    matched: set[str] = set()
    for glob in map(folded, patterns):
        found = [glob] if glob in names else [name for name in names if fnmatchcase(name, glob)]
        if not found:
            raise UserError(f"{table.path}: `{glob}` matches none of {listing(names)}. Mend --features.")
        matched.update(found)
    return [name for name in names if name in matched]


def is_numeric(texts: list[str]) -> bool:
    """Whether at least half of the filled cells are numbers.

    Half is enough, so that a typo or a percent sign is reported and does not drop the column.
    """
    present = [text.strip("%$€£' ") for text in texts if not is_missing(text)]
    numbers = [text for text in present if readings(text)]
    return bool(present) and len(numbers) >= len(present) / 2
