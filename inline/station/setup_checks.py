"""Loads a station's calibration, models and limits, and checks them against each other and the cameras."""

from collections.abc import Sequence

import numpy as np

from calibration.calibration import Calibration, Instrument
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.domain.names import listing
from inline.errors import UserError
from inline.files.bundles import read_calibration, read_model
from inline.files.setup_archive import Setup
from inline.grading.cube import Cube, conform, measured_by
from inline.grading.judge import check_limits


def load_setup(folder: StationFolder, config: StationConfig) -> Setup:
    calibration = read_calibration(folder.calibration) if folder.calibration.exists() else None
    models = {each.name: read_model(folder.file(each.file)) for each in config.models}
    check_setup(setup := Setup(calibration, models, config.only_limits()), folder, config)
    return setup


def check_setup(setup: Setup, folder: StationFolder, config: StationConfig) -> None:
    calibration = setup.calibration.content if setup.calibration else None
    if calibration:
        _check_calibration(calibration, folder, config)
    models = {name: saved.content for name, saved in setup.models.items()}
    # An empty cube of the station's kind shows whether each model would accept the real ones.
    empty = np.empty((len(config.bands), 0, 0), np.float32)
    for name, model in models.items():
        inputs = model.about.inputs
        mm_per_px = calibration.geometry.grid.mm_per_px if calibration else inputs.mm_per_px if inputs else None
        try:
            conform(Cube(empty, config.wavelengths_nm, mm_per_px, "reflectance"), inputs)
        except UserError as error:
            raise UserError(
                f"{folder.config}: the model '{name}' does not fit this station's images. {error}"
            ) from None
    check_limits(setup.limits, models, folder.config, measured_by(calibration))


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
