"""Brings each band's white reference to a target level, by LED current or else by exposure."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from drivers.camera import DeviceError
from drivers.gardasoft import check_duty
from drivers.simulated.optics import Scene
from inline.commissioning.bench import open_bench
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.errors import UserError

TARGET = 0.85  # of full scale, at the plate's brightest; the rest is room for the rim and for noise
TOLERANCE = 0.04
ROUNDS = 8
LONGEST_EXPOSURE_US = 20_000  # 6 mm of smear at 18 m/min
LEAST_LEVEL_PCT = 5


def white_levels(frames: NDArray[Any], top_counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each band's brightest part, as a share of full scale, without its hot pixels."""
    smooth = [cv2.medianBlur(frame[::2, ::2].astype(np.float32), 3) for frame in frames]
    return np.asarray(np.array([np.percentile(each, 99.9) for each in smooth]) / top_counts)


def level(folder: StationFolder, config: StationConfig, plate: Scene, say: Callable[[str], None]) -> StationConfig:
    """The config with which the white plate in view reaches the target. Nothing is written."""
    for _ in range(ROUNDS):
        with open_bench(folder, config) as bench:
            bench.stage(plate)
            levels = white_levels(bench.capture(), bench.top_counts)
            exposures_us = [camera.exposure_us if camera else None for camera in bench.rig.cameras()]
        say("White reaches " + ", ".join(f"{each:.0%}" for each in levels) + " of full scale.")
        # A saturated plate does not say by how much it is too bright.
        factors = np.where(levels > 0.99, 0.6, np.minimum(TARGET / np.maximum(levels, 1e-3), 4))
        factors[np.abs(levels - TARGET) <= TOLERANCE] = 1
        if (brighter := _adjusted(config, factors, exposures_us)) == config:
            break
        config = brighter
    if wrong := [
        f"{nm:g} nm ({each:.0%})"
        for nm, each in zip(config.wavelengths_nm, levels, strict=True)
        if not 0.3 < each < 0.97
    ]:
        raise UserError(
            f"The white plate cannot be brought near {TARGET:.0%} at {', '.join(wrong)}. "
            "Check that it fills the view and that the LEDs light; then change the aperture or `gain_db`."
        )
    return config


def _adjusted(config: StationConfig, factors: NDArray[np.float64], exposures_us: list[float | None]) -> StationConfig:
    levels_pct = np.array(config.levels_pct)
    wanted_pct = levels_pct * factors
    if config.lights.driver not in ("none", "strobe"):
        most_pct = [_most_level_pct(config, exposure_us) for exposure_us in exposures_us]
        levels_pct = wanted_pct.clip(LEAST_LEVEL_PCT, most_pct).round(1)
    rest = wanted_pct / levels_pct
    if config.sequential:  # one exposure serves all: none may saturate, and the LEDs make up what they can
        rest[:] = rest.min() if rest.min() < 0.98 or config.lights.driver == "strobe" else rest.max()
        if config.lights.driver != "strobe":
            levels_pct = (wanted_pct / rest).clip(LEAST_LEVEL_PCT, most_pct).round(1)
    exposures = [
        {"exposure_us": float(round(min(exposure_us * factor, LONGEST_EXPOSURE_US)))}
        if exposure_us and abs(factor - 1) > 0.02
        else {}
        for exposure_us, factor in zip(exposures_us, rest, strict=True)
    ]
    bands = [
        band.model_copy(update={"light_pct": float(level_pct)} | ({} if config.sequential else exposure))
        for band, level_pct, exposure in zip(config.bands, levels_pct, exposures, strict=True)
    ]
    return config.model_copy(update={"bands": bands}).changed(cameras=exposures[0] if config.sequential else {})


def _most_level_pct(config: StationConfig, exposure_us: float | None) -> float:
    if config.lights.driver == "gardasoft":
        for level_pct in (1000, 500, 300, 200):
            try:
                check_duty(config.lights.mode, level_pct, exposure_us or 0, config.trigger.min_gap_ms / 1000)
            except DeviceError:
                continue
            return level_pct
    return 100


def write_levels(folder: StationFolder, config: StationConfig) -> None:
    def edit(document: Any) -> None:
        for table, band in zip(document["bands"], config.bands, strict=True):
            table.update(band.model_dump(include={"light_pct", "exposure_us"}, exclude_none=True))
        document["cameras"].update(config.cameras.model_dump(include={"exposure_us"}, exclude_none=True))

    folder.edit_config(edit)
