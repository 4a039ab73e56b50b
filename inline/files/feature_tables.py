"""What a table says is true of each row, and tables of ready features."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from inline.domain.names import folded, listing, unify
from inline.errors import UserError
from inline.files.columns import is_numeric, select
from inline.files.tables import SUFFIXES, Table, read_table
from models.core.training_set import Truth, TruthColumns

_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?)(?:$|[ T])")
_BATCH = re.compile(r"(date|day|week|batch|lot|bucket|pit|sample|specimen)[ _.-]?(id|no\.?|nr\.?|number|name|#)?")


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
    left_out: list[str]  # columns and rows, with why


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
    by_column = {} if group_column else _batches(table, besides=(label_column, value_column))
    all_batches = [tuple((name, cells[row]) for name, cells in by_column.items()) for row in range(len(table))]
    rows = [
        Truth(label or None, None if np.isnan(value) else float(value), group_name or None, batches)
        for label, value, group_name, batches in zip(labels, values, groups, all_batches, strict=True)
    ]
    named = bool(target and value_column)
    return Truths(rows, TruthColumns(label_column, value_column, group_column, value_was_named=named))


def _batches(table: Table, besides: Collection[str | None]) -> dict[str, list[str]]:
    """The columns that may tell which rows belong together: days, and those named like a batch or a sample."""
    batches = {}
    for name, texts in table.cells.items():
        dates = [_DATE.match(text) for text in texts]
        if sum(map(bool, dates)) > len(texts) / 2:
            batches[name] = [date[1] if date else "" for date in dates]
        elif _BATCH.fullmatch(name):
            batches[name] = list(map(folded, texts))
    return {name: cells for name, cells in batches.items() if name not in besides and len(set(cells)) < len(cells)}


def is_feature_table(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and "image" not in read_table(path).columns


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
    reserved = ("label", "value", "group", folded(target or ""), folded(group or ""))
    selection = select(table, [name for name in table.columns if name not in reserved], features)
    table, names = selection.table, selection.used
    truths = read_truths(table, target, group, numeric)
    if not names:
        raise UserError(f"{path} has no numeric column to learn from among {listing(table.columns)}. Add features.")
    values = np.column_stack([table.numbers(name) for name in names])
    gaps = np.argwhere(np.isnan(values))
    if len(gaps):
        row, column = gaps[0]
        raise table.error(row, f"`{names[column]}` has no value. Fill it in, delete the row, or pick with --features.")
    return FeatureTable(table, names, values, truths, selection.left_out)
