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
    label, value, group = table.optional(None, "label"), table.optional(None, "value"), table.optional(group, "group")
    if target and numeric and folded(target) != "label" and is_numeric(table.texts(target)):
        value = folded(target)
    elif target:
        label, value = table.optional(target, "label"), None
    blanks = [""] * len(table)
    labels, groups = unify(table.texts(label)) if label else blanks, unify(table.filled(group)) if group else blanks
    values = table.numbers(value) if value else np.full(len(table), np.nan)
    rows = [
        Truth(name or None, None if np.isnan(number) else float(number), bucket or None)
        for name, number, bucket in zip(labels, values, groups, strict=True)
    ]
    return Truths(rows, TruthColumns(label, value, group, value_was_named=bool(target and value)))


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
    names = matching(table, free, features) if features else [n for n in free if is_numeric(table.texts(n))]
    if not names:
        raise UserError(f"{path} has no numeric column to learn from among {listing(table.columns)}. Add features.")
    values = np.column_stack([table.numbers(name) for name in names])
    if len(gaps := np.argwhere(np.isnan(values))):
        row, column = gaps[0]
        raise table.error(row, f"`{names[column]}` has no value. Fill it in, delete the row, or pick with --features.")
    return FeatureTable(table, names, values, truths)


def matching(table: Table, names: list[str], globs: str) -> list[str]:
    matched: set[str] = set()
    for glob in [folded(globs)] if folded(globs) in names else map(folded, globs.split(",")):
        found = [glob] if glob in names else [name for name in names if fnmatchcase(name, glob)]
        if not found:
            raise UserError(f"{table.path}: `{glob}` matches none of {listing(names)}. Mend --features.")
        matched.update(found)
    return [name for name in names if name in matched]


def is_numeric(texts: list[str]) -> bool:
    """Half is enough, so that a typo or a percent sign is reported and does not drop the column."""
    present = [text.strip("%$€£' ") for text in texts if not is_missing(text)]
    return bool(present) and 2 * sum(bool(readings(text)) for text in present) >= len(present)
