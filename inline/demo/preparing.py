"""Sets a demo station up. Each step is skipped if its file is there, so an interrupted start goes on."""

from drivers.simulated import sand
from inline.cli.console import note
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.config.template import write_station_toml
from inline.demo.meat import calibrate_line, train_line
from inline.demo.sand import train_sand
from inline.demo.simulation import simulated_array
from inline.errors import UserError
from inline.files.bundles import read_calibration, write_calibration, write_model
from inline.service import sole_use
from inline.training.dataset import Progress


def prepare_demo(folder: StationFolder, line: str, progress: Progress) -> StationConfig:
    if not folder.config.exists():
        write_station_toml(folder, demo=line, sequential=line == "sand")
    config = folder.read_config()
    if config.cameras.driver != "simulated":
        raise UserError(f"{folder.path} is a real station. Give the demo a folder of its own with --dir.")

    if config.simulation.line != line:
        raise UserError(f"{folder.path} is a {config.simulation.line} line. Choose another --dir for {line}.")

    with sole_use(folder):
        if not folder.calibration.exists():
            note("Calibrating the simulated cameras")
            heights_mm = [sand.HEIGHT_MM] if line == "sand" else config.simulation.fill_mm[::-1]
            write_calibration(folder.calibration, calibrate_line(simulated_array(config), heights_mm))
        if missing := [model for model in config.models if not folder.file(model.file).exists()]:
            line_up = simulated_array(config), read_calibration(folder.calibration).content, progress
            trained = (
                train_sand(*line_up) if line == "sand" else {"meat": train_line(*line_up, folder.training / "meat")}
            )
            for model in missing:
                if model.name in trained:
                    write_model(folder.file(model.file), trained[model.name])
    return config


def at_rate(config: StationConfig, parts_per_s: float) -> StationConfig:
    """The same station behind another belt, with trigger timing to match."""
    gap_ms = min(config.trigger.min_gap_ms, 600 / parts_per_s)
    trigger = {"min_gap_ms": gap_ms, "window_ms": min(config.trigger.window_ms, gap_ms / 2)}
    return config.changed(simulation={"parts_per_s": parts_per_s}, trigger=trigger)
