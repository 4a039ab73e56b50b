"""Tries a model on files, away from any station."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from inline.domain.graded import Context
from inline.domain.limits import Limits
from inline.domain.setup import Saved, check_limits
from inline.errors import UserError
from inline.files.bundles import read_any_calibration, read_model
from inline.files.feature_tables import is_feature_table
from inline.files.limits import read_limits
from inline.files.reading import naming
from inline.files.recipes import read_recipe
from inline.files.rows import data_rows
from inline.files.tables import Table, read_table
from inline.grading.cube import Cube
from inline.grading.judge import judge, outcome
from inline.grading.measure import Measured, corrected, measure
from inline.grading.parts import KINDS, Part, PartReader, part_name
from inline.training.inspected import Inspected
from models.core.findings import Findings
from models.core.model import Model
from models.core.recipe import Recipe, built_in_recipes
from models.core.sources import Inputs
from models.core.training import train
from models.core.training_set import TrainingSet
from models.estimation.step import Estimate

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inspector:
    model: Model
    model_id: str  # blank for a recipe that needs no training
    reader: PartReader
    limits: Limits | None

    @classmethod
    def load(
        cls,
        model_file: Path,
        calibration_file: Path | None,
        limits_file: Path | None,
        wavelengths_nm: tuple[float, ...] | None,
        mm_per_px: float | None = None,
    ) -> Self:
        saved = model_or_untrained(model_file)
        calibration = read_any_calibration(calibration_file).content if calibration_file else None
        reader = PartReader(saved.content.reads, calibration, wavelengths_nm, mm_per_px)
        return cls.of(saved, str(model_file), reader, limits_file)

    @classmethod
    def of(cls, saved: Saved[Model], name: str, reader: PartReader, limits_file: Path | None) -> Self:
        limits = read_limits(limits_file) if limits_file else None
        if limits:
            check_limits(limits, {name: saved.content}, reader.calibration, limits_file)
        return cls(saved.content, saved.id, reader, limits)

    def inspect(self, path: Path) -> Iterator[Inspected]:
        """One result, or one for each row of a table or scene of a video."""
        if is_feature_table(path):
            _, rows = measured_rows(self.model, path)
            yield from (self._judged(source, self.model, Measured((findings,))) for source, findings in rows)
            return
        started_s = time.monotonic()
        for scene, part in self.reader.parts(path):
            with naming(path):
                inspected = self.inspect_part(part_name(path, scene), part)
            yield replace(inspected, scene=scene, latency_ms=round(1000 * (time.monotonic() - started_s)))
            started_s = time.monotonic()

    def inspect_spectra(self, spectra: NDArray[np.float64]) -> Iterator[Inspected]:
        """Each row of an array (sample, band) is like one of the table that the model learned from."""
        estimate = self.model.step(Estimate)
        columns = estimate.spectrum if estimate else []
        if spectra.ndim != 2 or spectra.shape[1] != len(columns):
            known = f"spectra of {len(columns)} bands" if columns else "no table of spectra"
            raise UserError(f"The array has the shape {spectra.shape}, and the model was trained on {known}.")
        with naming("The array"):
            found = [self.model.measure_features(dict(zip(columns, row, strict=True))) for row in spectra.tolist()]
        return (self._judged(f"row {row}", self.model, Measured((findings,))) for row, findings in enumerate(found))

    def inspect_part(self, source: str, part: Part) -> Inspected:
        model = self.model
        if isinstance(part, Cube):
            if not self.model_id:  # a recipe that has not been trained takes any bands
                inputs = Inputs(part.planes.shape[0], part.wavelengths_nm, part.values, part.mm_per_px)
                model = replace(model, about=replace(model.about, inputs=inputs))
            part = part.named_as(model.about.inputs)
        return self._judged(source, model, measure(part, [model]))

    def _judged(self, source: str, model: Model, measured: Measured) -> Inspected:
        if self.limits:
            measured = corrected(measured, self.limits, [self.model_id])
        return Inspected(source, outcome(measured, judge(measured, self.limits, Context())), model, measured)


def names_a_recipe(path: Path) -> bool:
    return path.suffix == ".toml" or (str(path) in built_in_recipes() and not path.is_file())


def model_or_untrained(path: Path) -> Saved[Model]:
    """In place of a model's file, it takes a recipe that needs no training."""
    return Saved(untrained(read_recipe(str(path))), "") if names_a_recipe(path) else read_model(path)


def untrained(recipe: Recipe) -> Model:
    if not recipe.works_untrained:
        raise UserError(f"The recipe '{recipe.name}' must be trained first. Make a model of it with `inline train`.")
    return train(recipe, TrainingSet(kind=recipe.reads))


def measured_rows(model: Model, path: Path) -> tuple[Table, list[tuple[str, Findings]]]:
    """A table of ready features, and each row with its file and line. Only the steps that need no image run."""
    if (estimate := model.step(Estimate)) is None:
        raise UserError(f"{path} is a table, but the model measures {KINDS[model.reads]}. Give it those.")
    table = read_table(path)
    table, left_out = data_rows(table, [name for name in estimate.wanted_features() if name in table.columns])
    for why in left_out:
        log.warning("%s: left out: %s", path, why)
    columns = {name: table.numbers(name) for name in estimate.wanted_features()}
    rows = ({name: float(values[row]) for name, values in columns.items()} for row in range(len(table)))
    with naming(path):
        lines = zip(table.lines, rows, strict=True)
        return table, [(f"{path}:{line}", model.measure_features(row)) for line, row in lines]
