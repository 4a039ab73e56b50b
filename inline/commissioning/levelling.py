"""Brings each band's white reference to a target level, by LED current or else by exposure."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from drivers.camera import DeviceError
from drivers.gardasoft.duty import check_duty
from inline.commissioning.bench import open_bench
from inline.commissioning.operator import Operator
from inline.config.station import StationConfig
from inline.errors import UserError
from inline.station.hardware import Hardware

TARGET = 0.85  # of full scale, at the plate's brightest; the rest is room for the rim and for noise
TOLERANCE = 0.04
DIMMEST, BRIGHTEST = 0.3, 0.97  # still usable, where the target cannot be reached
ROUNDS = 8
LEAST_EXPOSURE_CHANGE = 0.02
LONGEST_EXPOSURE_US = 20_000  # 6 mm of smear at 18 m/min
LEAST_LEVEL_PCT = 5


def white_levels(frames: NDArray[Any], top_counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each band's brightest part, as a share of full scale, without its hot pixels."""
    smooth = [cv2.medianBlur(frame[::2, ::2].astype(np.float32), 3) for frame in frames]
    return np.asarray(np.array([np.percentile(band, 99.9) for band in smooth]) / top_counts)


def level(hardware: Hardware, operator: Operator) -> StationConfig:
    """The config with which the white plate in view reaches the target. Nothing is written."""
    config = hardware.config
    for _ in range(ROUNDS):
        with open_bench(hardware.with_config(config)) as bench:
            levels = white_levels(bench.capture(), bench.top_counts)
            exposures_us = [camera.exposure_us if camera else None for camera in bench.rig.cameras()]
        operator.tell(f"White reaches {', '.join(f'{share:.0%}' for share in levels)} of full scale.")
        adjusted = _adjusted(config, _factors(config, levels), exposures_us)
        if adjusted == config:
            break
        config = adjusted
    bands = zip(config.wavelengths_nm, levels, strict=True)
    if unusable := [f"{nm:g} nm ({share:.0%})" for nm, share in bands if not DIMMEST < share < BRIGHTEST]:
        raise UserError(
            f"The white plate cannot be brought near {TARGET:.0%} at {', '.join(unusable)}. "
            "Check that it fills the view and that the LEDs light; then change the aperture or `gain_db`."
            + (" For one colour of a colour camera, raise its BalanceRatio." if hardware.has_color else "")
        )
    return config


def _factors(config: StationConfig, levels: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much brighter each band is to be. Of those that share a light, the brightest decides."""
    brightest = levels.copy()
    for bands in config.light_bands:
        brightest[list(bands)] = levels[list(bands)].max()
    # A saturated plate does not say by how much it is too bright.
    factors = np.where(brightest > 0.99, 0.6, np.minimum(TARGET / np.maximum(brightest, 1e-3), 4))
    factors[np.abs(brightest - TARGET) <= TOLERANCE] = 1
    return factors


def _adjusted(config: StationConfig, factors: NDArray[np.float64], exposures_us: list[float | None]) -> StationConfig:
    """Make each band brighter by its factor: by its LED as far as that goes, and by exposure for the rest."""
    can_dim = config.lights.driver not in ("none", "strobe")
    most_pct = [_most_level_pct(config, exposure_us) for exposure_us in exposures_us]
    levels_pct = np.array(config.levels_pct)
    wanted_pct = levels_pct * factors
    if can_dim:
        levels_pct = wanted_pct.clip(LEAST_LEVEL_PCT, most_pct).round(1)
    by_exposure = wanted_pct / levels_pct
    if config.sequential:  # one exposure serves all: none may saturate, and the LEDs make up what they can
        must_shorten = by_exposure.min() < 1 - LEAST_EXPOSURE_CHANGE
        by_exposure[:] = by_exposure.min() if must_shorten or not can_dim else by_exposure.max()
        if can_dim:
            levels_pct = (wanted_pct / by_exposure).clip(LEAST_LEVEL_PCT, most_pct).round(1)

    exposure_keys = [_exposure_key(*band) for band in zip(exposures_us, by_exposure, strict=True)]
    bands = [
        band.model_copy(update={"light_pct": float(level_pct)} | ({} if config.sequential else exposure))
        for band, level_pct, exposure in zip(config.bands, levels_pct, exposure_keys, strict=True)
    ]
    return config.model_copy(update={"bands": bands}).changed(cameras=exposure_keys[0] if config.sequential else {})


def _exposure_key(exposure_us: float | None, factor: float) -> dict[str, float]:
    """Empty if the exposure is to stay."""
    if not exposure_us or abs(factor - 1) <= LEAST_EXPOSURE_CHANGE:
        return {}
    return {"exposure_us": float(round(min(exposure_us * factor, LONGEST_EXPOSURE_US)))}


def _most_level_pct(config: StationConfig, exposure_us: float | None) -> float:
    if config.lights.driver == "gardasoft":
        for level_pct in (1000, 500, 300, 200):
            try:
                check_duty(config.lights.mode, level_pct, exposure_us or 0, config.trigger.min_gap_ms / 1000)
            except DeviceError:
                continue
            return level_pct
    return 100
