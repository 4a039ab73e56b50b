"""Raw counts to verdict: our path against the expert's, on the same captures and the same two threads."""

import os
from dataclasses import dataclass

import numpy as np

from benchmarks.common import SHARED_DATA, meat_line, race
from benchmarks.expert import THREADS, ExpertStack
from drivers.simulated.boxes import box_scene
from drivers.simulated.optics import Pose, irradiance
from inline.files.images import read_image
from inline.files.limits import Limits
from inline.files.masks import read_classes, read_mask
from inline.files.recipes import read_recipe
from inline.grading.inputs import Cube
from inline.grading.judge import Context, judge
from inline.grading.measure import measure
from inline.grading.workers import in_parallel
from models.lesson import Example
from models.model import Inputs
from models.part import Part
from models.teaching import train
from tests.oracle import compare_with_exhaustive_search

HEIGHT_MM = 80
SALAMI = SHARED_DATA / "salami" / "six-bands"


@dataclass
class SalamiSheet:
    """The middle of a real slice, mirrored until it fills the view, at about one texel a pixel."""

    texture: np.ndarray
    wavelengths_nm: tuple

    def radiance(self, optics, wavelength_nm):
        middle = self.texture[self.wavelengths_nm.index(wavelength_nm), 160:340, 170:350]
        return optics.project(np.pad(middle, 650, "symmetric"), 0.76, Pose(), HEIGHT_MM) * irradiance(HEIGHT_MM)


def salami(array, calibration):
    """A capture of real texture, and a model trained on the real slices."""
    classes, examples, cubes = read_classes(SALAMI / "classes.csv"), [], []
    colors = {each.name: each.color for each in classes}
    for path in sorted(SALAMI.glob("*.tif")):
        cubes.append(cube := read_image(path).data.astype(np.float32) / 100)
        mask = read_mask(path.with_name(f"{path.stem}_mask.png"), classes, cube.shape[1:])
        examples.append(Example.of(Part(cube, 0.76), mask, tuple(colors), None))
    model = train(read_recipe("meat"), examples, Inputs(6, None, "reflectance", 0.76), colors, seed=0)
    return array.shoot(SalamiSheet(cubes[1], array.wavelengths_nm), np.random.default_rng(0)), model


def our_path(frames, calibration, model, limits):
    data = calibration.rectifier.view(frames, HEIGHT_MM)
    measured = measure(Cube(data, None, calibration.geometry.grid.mm_per_px, "reflectance"), [model])
    judge(measured, limits, Context())
    return measured.parts[0]


def compare(name, frames, calibration, model):
    limits = Limits(limits={"all": {"fat_pct": {"max": 25}}})
    part = our_path(frames, calibration, model, limits)
    cube = part.cube[:, :, :]
    expert = ExpertStack(calibration, HEIGHT_MM, cube, np.isin(part.draw_classes(), model.steps["sort_pixels"].tissues))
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
        compare(product, array.shoot(box_scene(rng, product, None, HEIGHT_MM), rng), calibration, model)
    if SALAMI.exists():
        frames, model = salami(array, calibration)
        compare("salami", frames, calibration, model)


if __name__ == "__main__":
    main()
