"""Real salami as a scene for the simulated cameras: the middle of a slice, mirrored until it fills the view."""

from dataclasses import dataclass

import numpy as np

from drivers.simulated.optics import Pose, irradiance
from drivers.simulated.relief import relief_mm
from drivers.simulated.surface import Surface, sample
from inline.files.images import read_image
from inline.files.masks import read_classes, read_mask
from inline.files.recipes import read_recipe
from inline.grading.cube import rectified
from inline.grading.measure import measure
from models.core.findings import Findings
from models.core.painting import Example
from models.core.sources import Inputs
from models.core.training import train_on_masks

TEXEL_MM = 0.76  # about one texel a pixel
VIEW_MM = (850, 1100)


@dataclass
class Draped:
    cube: np.ndarray  # a slice, as reflectance
    wavelengths_nm: tuple
    heights_mm: np.ndarray  # over `VIEW_MM`, one a millimetre

    def radiance(self, optics, wavelength_nm):
        middle = self.cube[self.wavelengths_nm.index(wavelength_nm), 160:340, 170:350]
        rays = optics.rays(Pose())
        hit_mm = self.true_heights_mm(optics)
        return sample(np.pad(middle, 650, "symmetric"), TEXEL_MM, rays.at(hit_mm)) * irradiance(hit_mm)

    def true_heights_mm(self, optics):
        return Surface(self.heights_mm, 1.0).hit_by(optics.rays(Pose()))


def salami_days(folder):
    """Each day's slice as reflectance, with its mask."""
    classes, days = read_classes(folder / "classes.csv"), []
    for path in sorted(folder.glob("*.tif")):
        cube = read_image(path).data.astype(np.float32) / 100
        days.append((cube, read_mask(path.with_name(f"{path.stem}_mask.png"), classes, cube.shape[1:])))
    return days


def salami_model(days, seed=0):
    colors = {"background": "#000000", "meat": "#0000ff", "fat": "#00ff00"}
    examples = [Example.of(Findings(cube, TEXEL_MM), mask, tuple(colors), None) for cube, mask in days]
    return train_on_masks(read_recipe("meat"), examples, Inputs(6, None, "reflectance", TEXEL_MM), colors, seed)


def draped_measurements(array, calibration, model, cube, relief):
    rng = np.random.default_rng(0)
    frames = array.shoot(Draped(cube, array.wavelengths_nm, 65 + relief_mm(relief, VIEW_MM, rng)), rng)
    return measure(rectified(frames, None, calibration), [model])
