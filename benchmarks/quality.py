"""Guided gauge studies and a laboratory correction, on the simulated lines."""

import tempfile
from pathlib import Path

import numpy as np

from drivers.camera import Frame
from drivers.capture import Capture
from drivers.simulated.boxes import box_scene
from inline.config.folder import StationFolder
from inline.demo.hardware import simulated_array
from inline.demo.preparing import prepare_demo
from inline.domain.correction import CorrectedSums, mean_of
from inline.grading.inspection import inspect_capture
from inline.quality.correction import fit_line
from inline.quality.lab_pairs import Pair
from inline.station.setup_checks import load_setup
from models.core.training_set import quietly
from tests.known_noise import put_in, study_of_meat, study_of_sand

BOXES, REPEATS = 10, 2
MEASURED, SAMPLES, LOT, TRIALS = 120, 20, 40, 2000
SLOPE, OFFSET, LABORATORY_NOISE = 1.15, 2.0, 0.8


def study(folder: StationFolder, line: str) -> None:
    setup = load_setup(folder, folder.read_config())
    errors, truths = (study_of_meat if line == "meat" else study_of_sand)(folder, setup, BOXES, REPEATS)
    found = np.sqrt([errors.repeatability, errors.turning, errors.surface])
    print(
        f"{line}, {len(truths)} boxes: laid again, turned, surface {found.round(2)}; put in {put_in(truths).round(2)}"
    )


def correction(folder: StationFolder) -> None:
    """The laboratory's line goes through the true share, which the station measures with errors of its own."""
    config, rng = folder.read_config(), np.random.default_rng(0)
    setup, array = load_setup(folder, config), simulated_array(config)
    measured = []
    for _ in range(MEASURED):
        scene = box_scene(rng, "lean trim", fill_mm=rng.uniform(40, 120))
        found = inspect_capture(Capture(tuple(map(Frame, array.shoot(scene, rng))), 0, 0), setup, config.wavelengths_nm)
        if not found.doubts:
            measured.append((found.measurements["fat_pct"], scene.true_shares_pct()["fat"]))

    trials = []
    for _ in range(TRIALS):
        raws, truths = rng.permutation(measured)[: SAMPLES + LOT].T
        analysed = SLOPE * truths + OFFSET + rng.normal(0, LABORATORY_NOISE, len(truths))
        fit = fit_line([Pair(str(n), None, raws[n], analysed[n]) for n in range(SAMPLES)], "fat_pct", "model")
        line, of_the_lot = fit.correction, analysed[SAMPLES:]
        values, lows, highs, _ = np.array([[*line.applied("fat_pct", raw).values()] for raw in raws[SAMPLES:]]).T
        mean = mean_of("fat_pct", [CorrectedSums(line, LOT, LOT, values.sum(), values @ values)])
        parts = np.mean((lows <= of_the_lot) & (of_the_lot <= highs)), np.mean(highs - lows) / 2
        lot = mean.low <= of_the_lot.mean() <= mean.high, (mean.high - mean.low) / 2
        trials.append((line.slope, line.offset, *parts, *lot))
    slope, offset, parts, part_width, lots, lot_width = np.mean(trials, axis=0)
    print(f"{len(measured)} of {MEASURED} boxes measured; slope {slope:.3f}, offset {offset:.2f}")
    print(f"intervals hold {parts:.1%} of parts (± {part_width:.2f}) and {lots:.1%} of lots (± {lot_width:.2f})")


def main() -> None:
    for line in ("meat", "sand"):
        with tempfile.TemporaryDirectory() as place:
            folder = StationFolder(Path(place))
            prepare_demo(folder, line, quietly)
            study(folder, line)
            if line == "meat":
                correction(folder)


if __name__ == "__main__":
    main()
