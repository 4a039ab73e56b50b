"""The simulated line that station.toml describes."""

from functools import cache, partial

from drivers.simulated.array import CameraArray
from drivers.simulated.boxes import passing_box
from drivers.simulated.line import SimulatedLine
from drivers.simulated.sand import passing_dish
from inline.files.config import StationConfig


def simulated_array(config: StationConfig) -> CameraArray:
    return _array(config.wavelengths_nm, config.simulation.width_px, config.sequential)


def simulated_line(config: StationConfig) -> SimulatedLine:
    simulation = config.simulation
    next_box = partial(passing_box, flawed_share=simulation.flawed_share, fill_mm=simulation.fill_mm)
    next_dish = partial(passing_dish, flawed_share=simulation.flawed_share)
    return SimulatedLine(simulated_array(config), next_dish if simulation.line == "sand" else next_box, simulation.seed)


_array = cache(CameraArray)  # a second or so to build, and commissioning opens the rig many times
