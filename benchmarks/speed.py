"""From file to verdict: `inline inspect` against an expert's stack, on the same files and the same two cores."""

from dataclasses import dataclass

import cv2
import numpy as np

from benchmarks import expert
from benchmarks.common import SHARED_DATA, STATION, meat_line
from benchmarks.contenders import take_turns
from drivers.simulated.boxes import box_scene
from drivers.simulated.relief import relief_mm
from inline.files.bundles import read_model, write_model
from inline.files.images import Image, write_image
from inline.grading.cube import read_cube
from inline.grading.measure import measure
from models.pixels.class_map import class_map
from tests.draped import VIEW_MM, Draped, salami_days, salami_model
from tests.oracle import compare_with_exhaustive_search

HEIGHT_MM = 65
SALAMI = SHARED_DATA / "salami" / "six-bands"
FILES = STATION.path / "speed"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass
class Littered(Draped):
    """A third of it lies under some 200 round patches, of colours that were never trained."""

    patches = 200
    radii_mm = (8, 42)

    def radiance(self, optics, wavelength_nm):
        seen = super().radiance(optics, wavelength_nm)
        rng, band = np.random.default_rng(2), self.wavelengths_nm.index(wavelength_nm)
        places_mm = optics.sees_mm(self.true_heights_mm(optics))
        on_the_view = (places_mm + np.array(VIEW_MM[::-1]) / 2).astype(np.float32)
        tints = np.ones(VIEW_MM, np.float32)
        for x, y in rng.random((self.patches, 2)) * VIEW_MM[::-1]:
            tint = rng.uniform(0.2, 1.6, len(self.wavelengths_nm))[band]
            cv2.circle(tints, (round(x), round(y)), int(rng.integers(*self.radii_mm)), tint, cv2.FILLED)
        return seen * cv2.remap(tints, on_the_view, None, cv2.INTER_LINEAR, borderValue=1)


class Peppered(Littered):
    """The same with crumbs, of which over a thousand stay apart."""

    patches = 3000
    radii_mm = (2, 5)


def inputs():
    """Each input's name, with the files of its capture and its model."""
    array, _, _ = meat_line()
    rng = np.random.default_rng(1)
    scenes = {"a simulated box": (box_scene(rng, "lean trim", None, HEIGHT_MM, relief="lumpy"), "meat.model")}
    if SALAMI.exists():
        days = salami_days(SALAMI)
        write_model(STATION.path / "models" / "salami.model", salami_model(days))
        for name, kind, relief in (
            ("level", Draped, "level"),
            ("heaped", Draped, "heaped"),
            ("littered", Littered, "heaped"),
            ("peppered", Peppered, "heaped"),
        ):
            surface_mm = HEIGHT_MM + relief_mm(relief, VIEW_MM, rng)
            scenes[f"{name} salami"] = kind(days[1][0], array.wavelengths_nm, surface_mm), "salami.model"
    for name, (scene, model) in scenes.items():
        write_image(FILES / f"{name}.tif", Image(array.shoot(scene, rng), array.wavelengths_nm))
        yield name, FILES / f"{name}.tif", STATION.path / "models" / model


def compare(name, capture, model_file):
    calibration, model = meat_line()[1], read_model(model_file).content
    cube = read_cube(capture, calibration)
    measured = measure(cube, [model])
    product = np.isin(class_map(cube.planes, measured.findings[0].pixels), model.steps["sort_pixels"].tissues)
    prepared, limits = FILES / "expert.npz", FILES / "limits.toml"
    expert.prepare(prepared, calibration, HEIGHT_MM, cube.data, product)
    limits.write_text("[limits.all]\nfat_pct = { max = 50 }\n")

    ms = take_turns(
        {
            "inline": (("ours", capture, model_file, STATION.calibration, limits), {}),
            "expert": (("expert", capture, prepared, "grade"), {}),
            "expert in tiles": (("expert", capture, prepared, "grade_in_tiles"), ONE_THREAD),
        }
    )
    fastest_ms = min(ms["expert"], ms["expert in tiles"])
    agreement, share_gap = compare_with_exhaustive_search(model, cube.data)
    print(f"{name}: {', '.join(f'{key} {value:.0f} ms' for key, value in ms.items())}")
    print(f"  {fastest_ms / ms['inline']:.2f} times as fast as the fastest expert")
    print(f"  {100 * agreement:.4f} % of labels agree with the exhaustive search; shares differ by {share_gap:.4f}")
    print(
        f"  {measured.measurements['unknown_pct']:.1f} % unknown; doubts: {[doubt.reason for doubt in measured.doubts]}"
    )


def main():
    for name, capture, model_file in inputs():
        compare(name, capture, model_file)


if __name__ == "__main__":
    main()
