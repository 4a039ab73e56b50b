"""Tries a model on files, away from any station."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from inline.domain.graded import Context
from inline.domain.limits import Limits
from inline.domain.result import Outcome
from inline.domain.setup import Saved, check_limits
from inline.errors import UserError
from inline.files.bundles import read_calibration, read_model
from inline.files.feature_tables import is_feature_table
from inline.files.label_pictures import write_picture, write_voxel_labels
from inline.files.limits import read_limits
from inline.files.masks import UNLABELLED, mask_classes, write_labels
from inline.files.reading import naming
from inline.files.recipes import read_recipe
from inline.files.rows import data_rows
from inline.files.tables import Table, read_table
from inline.grading.cube import Cube
from inline.grading.judge import judge, outcome
from inline.grading.measure import Measured, corrected, measure
from inline.grading.parts import KINDS, Part, PartReader, part_name
from models.core.findings import UNKNOWN, Findings
from models.core.model import Model
from models.core.recipe import Recipe, built_in_recipes
from models.core.sources import Inputs
from models.core.training import train
from models.core.training_set import TrainingSet
from models.estimation.step import Estimate
from models.pixels.class_map import class_map

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inspected:
    source: str  # a file, a line of a table, or a scene of a video
    outcome: Outcome
    latency_ms: int | None = None  # of an image, from opening it

    def to_json(self) -> dict[str, Any]:
        fields = {"source": self.source} | self.outcome.to_json()
        return fields if self.latency_ms is None else fields | {"latency_ms": self.latency_ms}


@dataclass(frozen=True)
class Inspector:
    model: Model
    model_id: str
    reader: PartReader
    limits: Limits | None
    takes_any_bands: bool  # as a recipe does that has not been trained

    @classmethod
    def load(
        cls,
        model_file: Path,
        calibration_file: Path | None,
        limits_file: Path | None,
        wavelengths_nm: tuple[float, ...] | None,
        mm_per_px: float | None = None,
    ) -> Self:
        """In place of a model's file, it takes a recipe that needs no training."""
        is_a_recipe = model_file.suffix == ".toml" or (
            str(model_file) in built_in_recipes() and not model_file.is_file()
        )
        saved = Saved(untrained(read_recipe(str(model_file))), "") if is_a_recipe else read_model(model_file)
        model = saved.content
        limits = read_limits(limits_file) if limits_file else None
        calibration = read_calibration(calibration_file).content if calibration_file else None
        if limits:
            check_limits(limits, {str(model_file): model}, calibration, limits_file)
        reader = PartReader(model.reads, calibration, wavelengths_nm, mm_per_px)
        return cls(model, saved.id, reader, limits, is_a_recipe)

    def inspect(self, path: Path, labels: Path | None = None) -> Iterator[Inspected]:
        """One result, or one for each row of a table or scene of a video. `labels` is a folder for label pictures."""
        if is_feature_table(path):
            _, rows = measured_rows(self.model, path)
            yield from (Inspected(source, self._judged(Measured((findings,)))) for source, findings in rows)
            return
        started_s = time.monotonic()
        for scene, part in self.reader.parts(path):
            with naming(path):
                measured = measure(part, [self._model_for(part)])
            judged, latency_ms = self._judged(measured), round(1000 * (time.monotonic() - started_s))
            if labels:
                self._write_labels(measured.findings[0], self._label_file(path, labels), scene)
            yield Inspected(part_name(path, scene), judged, latency_ms)
            started_s = time.monotonic()

    def check_label_files(self, inputs: list[Path], folder: Path) -> None:
        targets = [self._label_file(path, folder).resolve() for path in dict.fromkeys(inputs)]
        sources = {path.resolve() for path in inputs}
        for target, count in Counter(targets).items():
            if count > 1 or target in sources:
                raise UserError(f"--labels would write {target} over an input or another label picture. Rename one.")

    def _label_file(self, path: Path, folder: Path) -> Path:
        if self.model.reads == "volume":  # a scan's folder is often named by numbers with dots between them
            return folder / f"{path.resolve().name}.tif"
        return folder / f"{path.absolute().stem}.png"

    def _write_labels(self, findings: Findings, file: Path, scene: int | None) -> None:
        if findings.pixels:
            classes = class_map(findings.cube, findings.pixels).astype(np.int16)
            classes[classes == UNKNOWN] = UNLABELLED
            write_labels(file, classes, mask_classes(self.model))
        elif findings.voxels:
            write_voxel_labels(file, findings.voxels)
        elif findings.draw and scene:
            write_picture(file.with_stem(f"{file.stem}-{scene}"), findings.draw().marked)

    def _model_for(self, cube: Part) -> Model:
        if not (self.takes_any_bands and isinstance(cube, Cube)):
            return self.model
        inputs = Inputs(cube.planes.shape[0], cube.wavelengths_nm, cube.values, cube.mm_per_px)
        return replace(self.model, about=replace(self.model.about, inputs=inputs))

    def _judged(self, measured: Measured) -> Outcome:
        if self.limits:
            measured = corrected(measured, self.limits, [self.model_id])
        return outcome(measured, judge(measured, self.limits, Context()))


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
