"""The simulated line that station.toml describes."""

from functools import cache, partial

import numpy as np

from drivers.simulated.array import CameraArray
from drivers.simulated.boxes import passing_box
from drivers.simulated.line import SimulatedLine
from drivers.simulated.optics import Scene
from drivers.simulated.sand import passing_dish
from inline.config.hardware import SimulationConfig
from inline.config.station import StationConfig


def simulated_array(config: StationConfig) -> CameraArray:
    return _array(config.wavelengths_nm, config.simulation.width_px, config.sequential)


def next_part(config: SimulationConfig, rng: np.random.Generator) -> Scene:
    if config.line == "sand":
        return passing_dish(rng, config.flawed_share)
    return passing_box(rng, config.flawed_share, config.fill_mm)


def simulated_line(config: StationConfig) -> SimulatedLine:
    return SimulatedLine(simulated_array(config), partial(next_part, config.simulation), config.simulation.seed)


_array = cache(CameraArray)  # a second or so to build, and commissioning opens the rig many times
