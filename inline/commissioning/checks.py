"""Tries everything that a station needs, and says what to mend."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from drivers.simulated.plates import Reference
from inline.commissioning.bench import Bench, open_bench
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.domain.names import folded, listing
from inline.errors import UserError
from inline.files.setup_archive import Setup
from inline.service import sole_use
from inline.station.setup_checks import load_setup, misfit

LEAST_RESPONSE = 0.01  # of full scale; a bare belt gives more


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    text: str


def check_station(folder: StationFolder) -> Iterator[Finding]:
    config, setup = folder.read_config(), None
    yield Finding("config", True, f"{len(config.bands)} bands, {config.cameras.driver} driver")
    yield _disk(folder, config)
    try:
        setup = load_setup(folder, config)
        yield from _setup(folder, setup)
    except UserError as error:
        yield Finding("setup", False, str(error))
    if config.replay:
        return
    with ExitStack() as stack:
        try:
            stack.enter_context(sole_use(folder))
            bench = stack.enter_context(open_bench(folder, config))
            bench.stage(Reference(0.3))
            bench.capture()
            cameras = dict.fromkeys(f"{each.model} {each.serial}" for each in bench.rig.cameras() if each)
            yield Finding("cameras", True, listing([*cameras]))
            now = bench.hardware.instrument(bench.rig)
            if setup and setup.calibration and now and (then := setup.calibration.content.instrument):
                changed = misfit(then, now, config.wavelengths_nm)
                yield Finding(
                    "calibration", not changed, f"{changed}. Calibrate again." if changed else "fits the cameras"
                )
            yield from _lights(bench, config)
        except UserError as error:
            yield Finding("cameras", False, str(error))


def _disk(folder: StationFolder, config: StationConfig) -> Finding:
    free_gb, reserve_gb = shutil.disk_usage(folder.path).free / 1e9, config.recording.reserve_gb
    if not os.access(folder.path, os.W_OK):
        return Finding("disk", False, f"{folder.path} is not writable. Change its owner.")
    mend = "" if free_gb > reserve_gb else f", under the reserve of {reserve_gb:g} GB. Free some space."
    return Finding("disk", not mend, f"{free_gb:.1f} GB free{mend}")


def _setup(folder: StationFolder, setup: Setup) -> Iterator[Finding]:
    if not setup.calibration:
        yield Finding("calibration", False, f"There is none. Run `inline calibrate --station {folder.path}`.")
    if not setup.models:
        yield Finding(
            "models", False, "There is none. Serve to record parts, then `inline collect` and `inline train`."
        )
        return
    yield Finding("models", True, listing([*setup.models]))
    labels: list[str | None] = [label for saved in setup.models.values() for label in saved.content.labels()]
    bare = [
        folded(label or "all")
        for label in labels or [None]
        if not (own := setup.limits.of(label)) or not (own.ranges or own.measure_only)
    ]
    yield Finding(
        "limits", not bare, f"{listing(bare)} would be manual. Add limits." if bare else "every product has them"
    )


def _lights(bench: Bench, config: StationConfig) -> Iterator[Finding]:
    if config.lights.driver == "none":
        yield Finding("lights", True, "not switched by the station, so swapped cameras cannot be found")
        return
    bands, names = len(config.bands), [f"{nm:g} nm" for nm in config.wavelengths_nm]
    dark = bench.capture([0.0] * bands).mean(axis=(1, 2))
    faults = []
    for band, level_pct in enumerate(config.levels_pct):
        alone = [level_pct if other == band else 0.0 for other in range(bands)]
        response = (bench.capture(alone).mean(axis=(1, 2)) - dark) / bench.top_counts
        if response.max() < LEAST_RESPONSE:
            faults.append(f"No camera sees the {names[band]} light. Check its wiring and channel, and the lens cap.")
        elif (brightest := int(np.argmax(response))) != band:
            faults.append(
                f"The {names[band]} light is seen by the camera listed for {names[brightest]}. "
                "Swap their serials, or the light channels."
            )
    yield Finding("lights", not faults, "\n".join(faults) or "each band lights its own camera")
