"""Tries a model on files, away from any station."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from calibration.calibration import Calibration
from inline.domain.limits import Limits
from inline.errors import UserError
from inline.files.bundles import read_calibration, read_model
from inline.files.feature_tables import is_feature_table
from inline.files.limits import read_limits
from inline.files.masks import UNLABELLED, write_labels
from inline.grading.cube import measured_by
from inline.grading.judge import Context, check_limits, judge, outcome
from inline.grading.measure import Measured, measure
from inline.pictures.overlay import mask_classes
from inline.training.dataset import about, measured_rows, read_cube
from models.core.findings import UNKNOWN
from models.core.model import Model


@dataclass(frozen=True)
class Inspector:
    model: Model
    calibration: Calibration | None
    limits: Limits | None
    wavelengths_nm: tuple[float, ...] | None

    @classmethod
    def load(
        cls, model: Path, calibration: Path | None, limits: Path | None, wavelengths_nm: tuple[float, ...] | None
    ) -> Self:
        trained, accepted = read_model(model).content, read_limits(limits) if limits else None
        rectifying = read_calibration(calibration).content if calibration else None
        if accepted:
            check_limits(accepted, {str(model): trained}, limits, measured_by(rectifying))
        return cls(trained, rectifying, accepted, wavelengths_nm)

    def check_label_files(self, inputs: list[Path], folder: Path) -> None:
        targets = [_label_file(path, folder).resolve() for path in dict.fromkeys(inputs)]
        sources = {path.resolve() for path in inputs}
        for target, count in Counter(targets).items():
            if count > 1 or target in sources:
                raise UserError(f"--labels would write {target} over an input or another label picture. Rename one.")

    def inspect(self, path: Path, labels: Path | None = None) -> list[dict[str, Any]]:
        """One result, or one a row for a table."""
        started = time.monotonic()
        if is_feature_table(path):
            return [self._result(source, Measured((part,))) for source, part in measured_rows(self.model, path)]
        cube = read_cube(path, self.calibration, self.wavelengths_nm)
        with about(path):
            measured = measure(cube, [self.model])
        result = self._result(str(path), measured)
        result["latency_ms"] = round(1000 * (time.monotonic() - started))
        if labels and (draw := measured.parts[0].draw_classes):
            classes = draw().astype(np.int16)
            classes[classes == UNKNOWN] = UNLABELLED
            write_labels(_label_file(path, labels), classes, mask_classes(self.model))
        return [result]

    def _result(self, source: str, measured: Measured) -> dict[str, Any]:
        return {"source": source, **outcome(measured, judge(measured, self.limits, Context()))}


def _label_file(path: Path, folder: Path) -> Path:
    return folder / f"{path.absolute().stem}.png"
