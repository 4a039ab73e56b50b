"""Builds the rig that station.toml describes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from drivers.capture import Capture
from drivers.matching import Timing
from drivers.rig import Rig
from drivers.simulated.boxes import passing_box
from drivers.simulated.line import CameraArray, SimulatedLine
from inline.files.config import StationConfig


@contextmanager
def running_rig(config: StationConfig, deliver: Callable[[Capture], None]) -> Iterator[Rig]:
    simulation, trigger = config.simulation, config.trigger
    array = CameraArray(config.wavelengths_nm, simulation.width_px)
    next_box = partial(passing_box, flawed_share=simulation.flawed_share)
    line = SimulatedLine(array, next_box, simulation.parts_per_s, simulation.seed)
    cameras = {f"{nm:g} nm": camera for nm, camera in zip(config.wavelengths_nm, line.cameras, strict=True)}
    milliseconds = (trigger.window_ms, trigger.min_gap_ms, trigger.debounce_ms, trigger.frame_timeout_ms)
    rig = Rig(cameras, Timing(*(ms / 1000 for ms in milliseconds)), deliver)
    rig.start()
    line.start()
    try:
        yield rig
    finally:
        line.stop()
        rig.stop()
