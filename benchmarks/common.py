"""What the benchmarks share: the full-size simulated line, and a stopwatch."""

import time
from functools import cache
from pathlib import Path

import numpy as np

from drivers.simulated.array import CameraArray
from drivers.simulated.spectra import WAVELENGTHS_NM
from inline.config.folder import StationFolder
from inline.config.template import write_station_toml
from inline.demo.meat import calibrate_line, train_line
from inline.files.bundles import read_calibration, read_model, write_calibration, write_model
from models.core.training_set import quietly

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
STATION = StationFolder(Path(__file__).parent / ".station")  # `make bench` starts without one


@cache
def meat_line():
    """The demo's cameras, calibration and model."""
    array, model = CameraArray(WAVELENGTHS_NM), STATION.path / "models" / "meat.model"
    if not model.exists():
        write_station_toml(STATION, demo="meat")
        write_calibration(STATION.calibration, calibration := calibrate_line(array))
        write_model(model, train_line(array, calibration, quietly))
    return array, read_calibration(STATION.calibration).content, read_model(model).content


def race(jobs, rounds=9):
    """Each job's median time in milliseconds. They take turns, so that a busy moment slows all alike."""
    times = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            times[name].append(1000 * (time.perf_counter() - started))
    return {name: float(np.median(taken[1:])) for name, taken in times.items()}
