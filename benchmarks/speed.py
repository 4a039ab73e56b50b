"""From file to verdict: `inline inspect` against an expert's stack, on the same files and the same two cores.

Every round has a capture of its own. A file that comes again would find our tables filled for just its spectra.
"""

import shutil
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from benchmarks import expert
from benchmarks.common import SHARED_DATA, STATION, meat_line
from benchmarks.contenders import ROUNDS, WARM_UP_ROUNDS, take_turns
from drivers.simulated.boxes import box_scene
from drivers.simulated.products import PRODUCTS
from drivers.simulated.relief import relief_mm
from inline.files.bundles import read_model, write_model
from inline.files.images import Image, write_image
from inline.grading.cube import read_cube
from inline.grading.measure import measure
from models.pixels.class_map import class_map
from tests.draped import VIEW_MM, Draped, salami_days, salami_model
from tests.oracle import compare_with_exhaustive_search

HEIGHT_MM = 65
COMPARED = len(PRODUCTS)  # captures of each input, with the exhaustive search
SALAMI = SHARED_DATA / "salami" / "six-bands"
FILES = STATION.path / "speed"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass
class Littered(Draped):
    """A third of it lies under some 200 round patches, of colours that were never trained."""

    seed: int

    patches = 200
    radii_mm = (8, 42)

    def radiance(self, optics, wavelength_nm):
        places_mm = optics.sees_mm(self.true_heights_mm(optics))
        on_the_view = (places_mm + np.array(VIEW_MM[::-1]) / 2).astype(np.float32)
        tints = cv2.remap(self.tints(wavelength_nm), on_the_view, None, cv2.INTER_LINEAR, borderValue=1)
        return super().radiance(optics, wavelength_nm) * tints

    def tints(self, wavelength_nm):
        """The factor on each square millimetre's light."""
        rng, band = np.random.default_rng(self.seed), self.wavelengths_nm.index(wavelength_nm)
        tints = np.ones(VIEW_MM, np.float32)
        for x, y in rng.random((self.patches, 2)) * VIEW_MM[::-1]:
            tint = rng.uniform(0.2, 1.6, len(self.wavelengths_nm))[band]
            cv2.circle(tints, (round(x), round(y)), int(rng.integers(*self.radii_mm)), tint, cv2.FILLED)
        return tints


class Peppered(Littered):
    """The same with crumbs, of which over a thousand stay apart."""

    patches = 3000
    radii_mm = (2, 5)


class Sparkling(Littered):
    """Some 2,000 speckled clusters of glints. Few of them count, but the search must weigh them all."""

    cluster_mm, spacing_mm, speckle_mm = 9, 18, 2

    def tints(self, wavelength_nm):
        y, x = np.indices(VIEW_MM)
        in_a_cluster = (y % self.spacing_mm < self.cluster_mm) & (x % self.spacing_mm < self.cluster_mm)
        speckles = np.exp(np.random.default_rng([self.seed, int(wavelength_nm)]).uniform(0, 1.5, VIEW_MM))
        return np.where(in_a_cluster, speckles[y // self.speckle_mm, x // self.speckle_mm], 1).astype(np.float32)


def box(number, rng):
    return box_scene(rng, list(PRODUCTS)[number % len(PRODUCTS)], None, HEIGHT_MM, relief="lumpy")


def salami(days, relief, litter, number, rng):
    cube, _ = days[number % len(days)]
    draped = cube, meat_line()[0].wavelengths_nm, HEIGHT_MM + relief_mm(relief, VIEW_MM, rng)
    return litter(*draped, seed=number) if litter else Draped(*draped)


def inputs():
    """Each input's name, with what draws its scenes, and its model's file."""
    meat_line()
    yield "simulated boxes", box, STATION.path / "models" / "meat.model"
    if SALAMI.exists():
        days = salami_days(SALAMI)
        write_model(model_file := STATION.path / "models" / "salami.model", salami_model(days))
        yield "level salami", partial(salami, days, "level", None), model_file
        yield "heaped salami", partial(salami, days, "heaped", None), model_file
        yield "littered salami", partial(salami, days, "heaped", Littered), model_file
        yield "peppered salami", partial(salami, days, "heaped", Peppered), model_file
        yield "sparkling salami", partial(salami, days, "heaped", Sparkling), model_file


def shoot(scene_of, captures):
    """Fills a folder with a capture for each round."""
    array, rng = meat_line()[0], np.random.default_rng(1)
    for number in range(WARM_UP_ROUNDS + ROUNDS):
        frames = array.shoot(scene_of(number, rng), rng)
        write_image(captures / f"{number:02}.tif", Image(frames, array.wavelengths_nm))


def compare(name, captures, model_file):
    calibration, model = meat_line()[1], read_model(model_file).content
    cube = read_cube(min(captures.iterdir()), calibration)
    measured = measure(cube, [model])
    product = np.isin(class_map(cube.planes, measured.findings[0].pixels), model.steps["sort_pixels"].tissues)
    prepared, limits = FILES / "expert.npz", FILES / "limits.toml"
    expert.prepare(prepared, calibration, HEIGHT_MM, cube.data, product)
    limits.write_text("[limits.all]\nfat_pct = { max = 50 }\n")

    ms = take_turns(
        {
            "inline": (("ours", captures, model_file, STATION.calibration, limits), {}),
            "expert": (("expert", captures, prepared, "grade"), {}),
            "expert in tiles": (("expert", captures, prepared, "grade_in_tiles"), ONE_THREAD),
        }
    )
    fastest_ms = min(ms["expert"], ms["expert in tiles"])
    cubes = (read_cube(capture, calibration).data for capture in sorted(captures.iterdir())[:COMPARED])
    agreements, share_gaps = zip(*(compare_with_exhaustive_search(model, own) for own in cubes), strict=True)
    print(f"{name}: {', '.join(f'{key} {value:.0f} ms' for key, value in ms.items())}")
    print(f"  {fastest_ms / ms['inline']:.2f} times as fast as the fastest expert")
    print(f"  {100 * min(agreements):.4f} % of labels agree with the exhaustive search", end="")
    print(f"; shares differ by {max(share_gaps):.4f}")
    print(f"  the first is {measured.measurements['unknown_pct']:.1f} % unknown", end="")
    print(f"; doubts: {[doubt.reason for doubt in measured.doubts]}")


def main():
    for name, scene_of, model_file in inputs():
        shoot(scene_of, captures := FILES / "captures")
        compare(name, captures, model_file)
        shutil.rmtree(captures)


if __name__ == "__main__":
    main()
