"""What a table says is true of each row, and tables of ready features."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from inline.domain.names import folded, listing, unify
from inline.errors import UserError
from inline.files.columns import is_numeric, select
from inline.files.images.read import nearest_bands
from inline.files.spectral_columns import spectra_among, the_spectrum
from inline.files.tables import SUFFIXES, Table, read_table
from models.core.sources import Inputs
from models.core.training_set import FeatureRows, Truth, TruthColumns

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
    spectra: Inputs | None  # if the features are the bands of a spectrum: the cubes that have those bands

    @property
    def rows(self) -> FeatureRows:
        sources = [f"{self.table.path}:{line}" for line in self.table.lines]
        return FeatureRows(sources, self.truths.rows, self.names, self.values)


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
    wavelengths_nm: tuple[float, ...] | None = None,
    bands_nm: tuple[float, ...] | None = None,
    spectrum_only: bool = False,
) -> FeatureTable:
    """Read a table to train on. `features` is a glob, or several with commas between them.

    Giving wavelengths or bands also asks for the columns of the spectrum only.
    """
    table = read_table(path)
    reserved = ("label", "value", "group", folded(target or ""), folded(group or ""))
    selection = select(table, [name for name in table.columns if name not in reserved], features)
    table, names = selection.table, selection.used
    truths = read_truths(table, target, group, numeric)
    if not names:
        raise UserError(f"{path} has no numeric column to learn from among {listing(table.columns)}. Add features.")
    left_out = selection.left_out
    if spectrum_only or wavelengths_nm or bands_nm:
        names, spectra = _bands_of(path, names, wavelengths_nm, bands_nm)
        if others := [name for name in selection.used if name not in names]:
            left_out = [*left_out, f"{listing(others)}: not among the bands"]
    else:
        whole = [spectrum for spectrum in spectra_among(names) if spectrum.columns == names]
        spectra = Inputs(len(names), whole[0].wavelengths_nm, None, None, exact_bands=True) if whole else None
    values = np.column_stack([table.numbers(name) for name in names])
    gaps = np.argwhere(np.isnan(values))
    if len(gaps):
        row, column = gaps[0]
        mend = "Fill it in, or delete the row" if spectra else "Fill it in, delete the row, or pick with --features"
        raise table.error(row, f"`{names[column]}` has no value. {mend}.")
    return FeatureTable(table, names, values, truths, left_out, spectra)


def _bands_of(
    path: Path, columns: list[str], given_nm: tuple[float, ...] | None, bands_nm: tuple[float, ...] | None
) -> tuple[list[str], Inputs | None]:
    spectrum = the_spectrum(path, columns, given_nm)
    all_nm = spectrum.wavelengths_nm or ()
    picks = nearest_bands(path, all_nm, bands_nm) if bands_nm else range(len(all_nm))
    picked_nm = tuple(all_nm[pick] for pick in picks)
    inputs = Inputs(len(picks), picked_nm, None, None, all_nm if bands_nm else None, exact_bands=True)
    return [spectrum.columns[pick] for pick in picks], inputs
