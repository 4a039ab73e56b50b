"""The calibration, models and limits in force, checked against each other."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from calibration.calibration import Calibration
from inline.errors import UserError
from inline.files.bundles import Saved, read_calibration, read_model
from inline.files.config import StationConfig, StationFolder
from inline.files.limits import Limits
from inline.files.reading import listing
from inline.grading.inputs import Cube, conform
from inline.grading.judge import check_limits
from models.model import Model


@dataclass(frozen=True)
class Setup:
    calibration: Saved[Calibration] | None
    models: dict[str, Saved[Model]]
    limits: Limits

    @classmethod
    def load(cls, folder: StationFolder, config: StationConfig) -> Self:
        calibration = read_calibration(folder.calibration) if folder.calibration.exists() else None
        if calibration:
            _check_calibration(calibration.content, folder, config)
        models = {each.name: read_model(folder.file(each.file)) for each in config.models}
        # An empty cube of the station's kind shows whether each model would accept the real ones.
        probe = Cube(np.empty((len(config.cameras), 0, 0), np.float32), config.wavelengths_nm, 1.0, "reflectance")
        for each in config.models:
            try:
                conform(probe, models[each.name].content.about.inputs)
            except UserError as error:
                raise UserError(f"{folder.file(each.file)} does not fit this station's images. {error}") from None
        check_limits(config, {name: saved.content for name, saved in models.items()}, folder.config)
        return cls(calibration, models, config.only_limits())

    def ids(self) -> dict[str, Any]:
        return {
            "calibration": self.calibration.id if self.calibration else None,
            "models": {name: saved.id for name, saved in self.models.items()},
            "limits": self.limits.id,
        }


def _check_calibration(calibration: Calibration, folder: StationFolder, config: StationConfig) -> None:
    if calibration.references is None:
        raise UserError(f"{folder.calibration} holds geometry alone. Calibrate again with --white and --black.")
    wavelengths_nm = calibration.wavelengths_nm or config.wavelengths_nm
    if wavelengths_nm != config.wavelengths_nm or len(calibration.geometry.lenses) != len(config.cameras):
        raise UserError(
            f"{folder.calibration} is not for the cameras in {folder.config} "
            f"({listing(config.wavelengths_nm)} nm, in that order). Calibrate again."
        )
