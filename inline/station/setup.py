"""Loads a station's calibration, models and limits, and checks them against each other and the cameras."""

from collections.abc import Sequence

import numpy as np

from calibration.calibration import Calibration, Instrument
from inline.errors import UserError
from inline.files.bundles import read_calibration, read_model
from inline.files.config import StationConfig, StationFolder
from inline.files.reading import listing
from inline.files.setup import Setup
from inline.grading.inputs import Cube, conform, measured_by
from inline.grading.judge import check_limits


def load_setup(folder: StationFolder, config: StationConfig) -> Setup:
    calibration = read_calibration(folder.calibration) if folder.calibration.exists() else None
    if calibration:
        _check_calibration(calibration.content, folder, config)
    models = {each.name: read_model(folder.file(each.file)) for each in config.models}
    # An empty cube of the station's kind shows whether each model would accept the real ones.
    mm_per_px = calibration.content.geometry.grid.mm_per_px if calibration else None
    for each in config.models:
        inputs = models[each.name].content.about.inputs
        empty = np.empty((len(config.bands), 0, 0), np.float32)
        try:
            conform(
                Cube(empty, config.wavelengths_nm, mm_per_px or (inputs.mm_per_px if inputs else None), "reflectance"),
                inputs,
            )
        except UserError as error:
            raise UserError(f"{folder.file(each.file)} does not fit this station's images. {error}") from None
    trained = {name: saved.content for name, saved in models.items()}
    check_limits(config, trained, folder.config, measured_by(calibration.content if calibration else None))
    return Setup(calibration, models, config.only_limits())


def _check_calibration(calibration: Calibration, folder: StationFolder, config: StationConfig) -> None:
    if calibration.references is None:
        raise UserError(f"{folder.calibration} holds geometry alone. Calibrate again with --white and --black.")
    wavelengths_nm = calibration.wavelengths_nm or config.wavelengths_nm
    if wavelengths_nm != config.wavelengths_nm or len(calibration.geometry.lenses) != len(config.bands):
        raise UserError(
            f"{folder.calibration} is not for the bands in {folder.config} "
            f"({listing(config.wavelengths_nm)} nm, in that order). Calibrate again."
        )
    if calibration.sequential != config.sequential:
        raise UserError(f"{folder.calibration} is not for {config.cameras.mode} mode. Calibrate again.")


def misfit(then: Instrument, now: Instrument, wavelengths_nm: Sequence[float]) -> str | None:
    changes = [
        f"{name} at {nm:g} nm is {value}, not {old.get(name)}"
        for nm, old, new in zip(wavelengths_nm, then, now, strict=True)
        for name, value in new.items()
        if value != old.get(name)
    ]
    return f"the calibration no longer fits: {listing(changes, 3)}" if changes else None
