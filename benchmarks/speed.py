"""Raw counts to verdict: our path against the expert's, on the same captures and the same two threads."""

import os

import numpy as np

from benchmarks.common import SHARED_DATA, meat_line, race
from benchmarks.expert import THREADS, ExpertStack
from drivers.simulated.boxes import box_scene
from inline.domain.graded import Context
from inline.domain.limits import Limits
from inline.grading.cube import Cube
from inline.grading.judge import judge
from inline.grading.measure import measure
from inline.grading.workers import in_parallel
from models.pixels.class_map import class_map
from tests.draped import Draped, salami_days, salami_model
from tests.oracle import compare_with_exhaustive_search

HEIGHT_MM = 80
SALAMI = SHARED_DATA / "salami" / "six-bands"


def salami(array):
    """A capture of real texture, and a model trained on the real slices."""
    days = salami_days(SALAMI)
    level = Draped(days[1][0], array.wavelengths_nm, np.full((2, 2), HEIGHT_MM, np.float32))
    return array.shoot(level, np.random.default_rng(0)), salami_model(days)


def our_path(frames, calibration, model, limits):
    data = calibration.rectifier.view(frames, HEIGHT_MM)
    measured = measure(Cube(data, None, calibration.geometry.grid.mm_per_px, "reflectance"), [model])
    judge(measured, limits, Context())
    return measured.findings[0]


def compare(name, frames, calibration, model):
    limits = Limits(limits={"all": {"fat_pct": {"max": 25}}})
    part = our_path(frames, calibration, model, limits)
    cube = part.cube[:, :, :]
    expert = ExpertStack(
        calibration, HEIGHT_MM, cube, np.isin(class_map(cube, part.pixels), model.steps["sort_pixels"].tissues)
    )
    sample = np.nan_to_num(cube[:, 400, :1000].T)
    ms = race(
        {
            "ours": lambda: our_path(frames, calibration, model, limits),
            "expert": lambda: expert.grade(frames),
            "tiled expert": lambda: expert.grade_in_tiles(frames),
            "floor": lambda: expert.floor(frames),
            "height": lambda: calibration.aligner.align(frames, in_parallel),
            "MiniSom": lambda: [expert.first_som.winner(spectrum) for spectrum in sample],
        }
    )
    ms["MiniSom"] *= cube[0].size / len(sample)
    agreement, share_gap = compare_with_exhaustive_search(model, cube)
    print(f"{name}: " + ", ".join(f"{key} {value:.0f} ms" for key, value in ms.items()))
    print("  as multiples of ours: " + ", ".join(f"{key} {value / ms['ours']:.2f}" for key, value in ms.items()))
    print(f"  {100 * agreement:.4f} % of labels agree with the exhaustive search; shares differ by {share_gap:.4f}")


def main():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    array, calibration, model = meat_line()
    rng = np.random.default_rng(1)
    for product in ("lean trim", "ribs"):
        compare(product, array.shoot(box_scene(rng, product, None, HEIGHT_MM, relief="level"), rng), calibration, model)
    if SALAMI.exists():
        frames, model = salami(array)
        compare("salami", frames, calibration, model)


if __name__ == "__main__":
    main()
