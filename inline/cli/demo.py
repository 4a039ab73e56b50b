"""Sets a demo station up. Each step is skipped if its file is there, so an interrupted start goes on."""

from inline.cli.console import note
from inline.errors import UserError
from inline.files.bundles import read_calibration, write_calibration, write_model
from inline.files.config import StationConfig, StationFolder
from inline.files.templates import write_station_toml
from inline.station.running import sole_use
from inline.station.simulation import simulated_array
from inline.training.demo_line import calibrate_line, train_line
from inline.training.trainer import Progress


def prepare_demo(folder: StationFolder, line: str, progress: Progress) -> StationConfig:
    if not folder.config.exists():
        write_station_toml(folder, demo=line)
    config = folder.read_config()
    if config.cameras.driver != "simulated":
        raise UserError(f"{folder.path} is a real station. Give the demo a folder of its own with --dir.")

    with sole_use(folder):
        if not folder.calibration.exists():
            note("Calibrating the simulated cameras")
            write_calibration(folder.calibration, calibrate_line(simulated_array(config)))
        for model in config.models[:1]:
            if not folder.file(model.file).exists():
                calibration = read_calibration(folder.calibration).content
                write_model(folder.file(model.file), train_line(simulated_array(config), calibration, progress))
    return config


def at_rate(config: StationConfig, parts_per_s: float) -> StationConfig:
    """The same station behind another belt, with trigger timing to match."""
    gap_ms = min(config.trigger.min_gap_ms, 600 / parts_per_s)
    trigger = {"min_gap_ms": gap_ms, "window_ms": min(config.trigger.window_ms, gap_ms / 2)}
    return config.changed(simulation={"parts_per_s": parts_per_s}, trigger=trigger)
