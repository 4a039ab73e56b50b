"""The plastic box itself, perhaps with a creased liner."""

from functools import cache

import cv2
import numpy as np

from drivers.simulated import spectra
from drivers.simulated.noise import smooth_noise
from drivers.simulated.optics import Floats

LENGTH_MM, WIDTH_MM, HEIGHT_MM, RIM_MM = 700.0, 400.0, 150.0, 20.0
INSIDE_MM = (LENGTH_MM - 2 * RIM_MM, WIDTH_MM - 2 * RIM_MM)
CORNER_RADIUS_MM = 25
TEXEL_MM = 1.0
MARGIN_MM = 60  # of belt around the box, which lies in its shadow
LINED_SHARE = 0.5
LINER_STANDOFF_MM = 8.0  # the furthest that a fold of the liner stands from the wall


@cache
def _from_the_middle_mm() -> tuple[Floats, Floats]:
    y, x = np.indices((int(WIDTH_MM) + 2 * MARGIN_MM, int(LENGTH_MM) + 2 * MARGIN_MM), dtype=np.float32)
    return np.abs(x - x.mean()), np.abs(y - y.mean())


@cache
def _from_the_walls_mm() -> Floats:
    """Positive inside the box."""
    x, y = _from_the_middle_mm()
    return np.asarray(np.minimum(INSIDE_MM[0] / 2 - x, INSIDE_MM[1] / 2 - y))


@cache
def top_view() -> tuple[Floats, Floats, Floats]:
    """Weights (y, x) of rim, opening and belt at the height of the rim."""
    x, y = _from_the_middle_mm()
    beyond = np.hypot((x - LENGTH_MM / 2 + CORNER_RADIUS_MM).clip(0), (y - WIDTH_MM / 2 + CORNER_RADIUS_MM).clip(0))
    outside_mm = beyond - CORNER_RADIUS_MM
    belt = (outside_mm + 0.5).clip(0, 1)
    opening = (_from_the_walls_mm() + 0.5).clip(0, 1)
    rounded = 1 - 0.15 * np.square((2 * outside_mm / RIM_MM + 1).clip(-1, 1))
    shadow = 1 - 0.45 * np.square((1 - outside_mm / 50).clip(0, 1))
    return (1 - belt - opening) * rounded, opening, belt * shadow


class Crate:
    """White or blue. A liner is a tinted film over floor, walls and rim: darker where it folds, and glinting."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.plastic = str(rng.choice(["white box", "blue box"]))
        shape = _from_the_walls_mm().shape
        self._films = self._glint = np.zeros(shape, np.float32)
        standoff_mm: Floats | float = 0.0
        self.is_lined = rng.random() < LINED_SHARE
        if self.is_lined:
            # Creases run along the zero lines of two smooth fields, one each way.
            off_crease = np.minimum(np.abs(smooth_noise(rng, 6, 30, shape)), np.abs(smooth_noise(rng, 30, 6, shape)))
            self._films = 1 + 2 * (1 - off_crease / 0.2).clip(0, 1)
            self._glint = (1 - off_crease / 0.05).clip(0, 1) * (smooth_noise(rng, 9, 9, shape) - 0.8).clip(0, 0.6)
            standoff_mm = LINER_STANDOFF_MM * (0.3 + 0.3 * smooth_noise(rng, 9, 9, shape)).clip(0, 1)
        # The share of each texel that is free for contents.
        self.room: Floats = (_from_the_walls_mm() - standoff_mm + 0.5).clip(0, 1)

    def reflectance(self, wavelength_nm: float) -> Floats:
        film = np.log(spectra.liner_transmittance(wavelength_nm))
        tint = cv2.exp(self._films * np.float32(film))
        return np.asarray(spectra.reflectance(self.plastic, wavelength_nm) * tint + self._glint, np.float32)
