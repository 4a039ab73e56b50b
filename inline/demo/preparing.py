"""Sets a demo station up. Each step is skipped if its file is there, so an interrupted start goes on."""

from drivers.simulated import sand
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.config.template import write_station_toml
from inline.demo.hardware import simulated_array
from inline.demo.meat import calibrate_line, train_line
from inline.demo.sand import train_sand
from inline.errors import UserError
from inline.files.bundles import read_calibration, write_calibration, write_model
from models.core.model import Model
from models.core.training_set import Progress


def prepare_demo(folder: StationFolder, line: str, progress: Progress) -> StationConfig:
    if not folder.config.exists():
        write_station_toml(folder, demo=line, sequential=line == "sand")
    config = folder.read_config()
    if config.cameras.driver != "simulated":
        raise UserError(f"{folder.path} is a real station. Give the demo a folder of its own with --dir.")
    if config.simulation.line != line:
        raise UserError(f"{folder.path} is a {config.simulation.line} line. Choose another --dir for {line}.")

    with folder.sole_use():
        if not folder.calibration.exists():
            heights_mm = (sand.HEIGHT_MM,) if line == "sand" else config.simulation.fill_mm[::-1]
            write_calibration(folder.calibration, calibrate_line(simulated_array(config), heights_mm, progress))
        if missing := [entry for entry in config.models if not folder.file(entry.file).exists()]:
            trained = _train(folder, config, progress)
            for entry in missing:
                if entry.name in trained:
                    write_model(folder.file(entry.file), trained[entry.name])
    return config


def at_rate(config: StationConfig, parts_per_s: float) -> StationConfig:
    """The same station behind another belt, with trigger timing to match."""
    gap_ms = min(config.trigger.min_gap_ms, 600 / parts_per_s)
    trigger = {"min_gap_ms": gap_ms, "window_ms": min(config.trigger.window_ms, gap_ms / 2)}
    return config.changed(simulation={"parts_per_s": parts_per_s}, trigger=trigger)


def _train(folder: StationFolder, config: StationConfig, progress: Progress) -> dict[str, Model]:
    array = simulated_array(config)
    calibration = read_calibration(folder.calibration).content
    if config.simulation.line == "sand":
        return train_sand(array, calibration, progress)
    return {"meat": train_line(array, calibration, progress, folder.training / "meat")}
