"""Grades unseen simulated boxes at full size, on both cores, beside the simulator's truth."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np

from benchmarks.common import meat_line
from drivers.simulated.boxes import box_scene
from drivers.simulated.foreign import Foreign
from drivers.simulated.relief import UNEVEN
from inline.domain.graded import Context
from inline.domain.reasons import Reason
from inline.grading.cube import rectified
from inline.grading.judge import judge
from inline.grading.measure import measure
from inline.grading.workers import in_turn
from tests.accuracy.test_meat_simulated import ANYTHING_GOES
from tests.oracle import bands_apart_px


@dataclass(frozen=True)
class Trial:
    seed: tuple[int, ...]
    product: str
    flaw: str | None = None
    foreign: Foreign | None = None
    with_alignment: bool = False
    fill_mm: tuple[float, float] = (20, 140)


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    label: str | None
    code: Reason
    fat_error: float  # in points
    volume_error_pct: float
    apart_px: float


def grade(trial):
    array, calibration, model = meat_line()
    rng = np.random.default_rng(trial.seed)
    fill_mm, relief = rng.uniform(*trial.fill_mm), UNEVEN[rng.integers(len(UNEVEN))]
    scene = box_scene(rng, trial.product, trial.flaw, fill_mm, relief=relief, foreign=trial.foreign)
    frames = array.shoot(scene, rng)
    measured = measure(rectified(frames, None, calibration, in_turn), [model], in_turn)
    apart_px = np.nan
    if trial.with_alignment:
        apart_px = bands_apart_px(array.optics, calibration, scene, calibration.aligner.align(frames))
    return Outcome(
        trial,
        measured.label,
        judge(measured, ANYTHING_GOES, Context()).code,
        measured.measurements.get("fat_pct", np.nan) - scene.true_shares_pct().get("fat", np.nan),
        100 * (measured.measurements.get("volume_l", np.nan) / scene.true_volume_l() - 1),
        apart_px,
    )


def grade_all(trials):
    meat_line()  # trained once, before the workers read it
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(grade, trials, chunksize=5))
