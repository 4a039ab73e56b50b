"""Decides whether a station's line is real or simulated. A real one never loads the simulator."""

from drivers.genicam import basler
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.service import Line
from inline.station.hardware import Hardware


def line_of(folder: StationFolder, config: StationConfig) -> Line:
    if not _is_simulated(config):
        return Line(Hardware(folder, config))
    from inline.demo.scenarios import demo_line

    return demo_line(folder, config)


def _is_simulated(config: StationConfig) -> bool:
    serials = (band.serial or config.cameras.serial or "" for band in config.bands)
    is_emulated = config.cameras.driver == "basler" and any(map(basler.is_emulated, serials))
    return config.cameras.driver == "simulated" or is_emulated
