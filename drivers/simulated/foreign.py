"""Foreign matter as plants meet it: pieces, strips and crumbs."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from drivers.simulated.optics import Floats

Shape = Literal["piece", "strip", "crumbs"]

BOX_COLOURED = "box-coloured"
PLASTICS = ("blue plastic", "black plastic", "white plastic", BOX_COLOURED)
STRIP_LENGTH_MM = 100.0
_FINE = 8  # outlines are drawn to an eighth of a texel


@dataclass(frozen=True)
class Foreign:
    """`size_mm` is a piece's or a crumb's length, or a strip's width. Without a place it lies anywhere."""

    material: str
    shape: Shape = "piece"
    size_mm: float = 20.0
    count: int = 1
    place_mm: tuple[float, float] | None = None  # from the middle of the box
    brightness: float = 1.0  # as a share of its material's

    def outlines_mm(self, inside_mm: tuple[float, float], rng: np.random.Generator) -> list[Floats]:
        """A polygon (n, 2) for each bit. One that would lie in a wall is pushed against it."""
        half_mm = np.array(inside_mm) / 2
        outlines = []
        for _ in range(self.count):
            outline = _strip(self.size_mm, rng) if self.shape == "strip" else _chip(self.size_mm, rng)
            turned = outline * np.exp(1j * rng.uniform(0, 2 * np.pi))
            points = np.column_stack([turned.real, turned.imag])
            place = rng.uniform(-half_mm, half_mm) if self.place_mm is None else self.place_mm
            points += np.clip(place, -half_mm - points.min(axis=0), half_mm - points.max(axis=0))
            outlines.append(points.astype(np.float32))
        return outlines


def any_foreign(rng: np.random.Generator) -> Foreign:
    """What a bad day might drop in a box."""
    kinds = [Foreign(plastic, "piece", rng.uniform(15, 30)) for plastic in PLASTICS]
    kinds += [Foreign("blue plastic", "strip", rng.uniform(2, 3)), Foreign("blue plastic", "crumbs", 5, count=10)]
    return kinds[rng.integers(len(kinds))]


def footprint(outline_texels: Floats, shape: tuple[int, int]) -> np.typing.NDArray[np.bool_]:
    """The texels whose middle lies inside a polygon."""
    left, top = np.floor(outline_texels.min(axis=0)).astype(int).clip(0)
    right, bottom = np.minimum(np.ceil(outline_texels.max(axis=0)).astype(int) + 1, shape[::-1])
    fine = np.zeros((_FINE * (bottom - top), _FINE * (right - left)), np.uint8)
    cv2.fillPoly(fine, [np.rint(_FINE * (outline_texels - (left, top))).astype(np.int32)], (1,))
    covered = np.zeros(shape, bool)
    covered[top:bottom, left:right] = fine[::_FINE, ::_FINE]
    return covered


def _chip(length_mm: float, rng: np.random.Generator) -> np.typing.NDArray[np.complex128]:
    """A blunt, ragged oblong, a fifth narrower than it is long."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    radii = rng.normal(1, 0.05, len(angles)) / np.cbrt(np.abs(np.cos(angles)) ** 3 + np.abs(np.sin(angles)) ** 3)
    return np.asarray(length_mm / 2 * radii * (np.cos(angles) + 0.8j * np.sin(angles)))


def _strip(width_mm: float, rng: np.random.Generator) -> np.typing.NDArray[np.complex128]:
    """A ribbon with a slight bend."""
    steps = 20
    headings = np.exp(1j * rng.normal(0, 0.5) * np.linspace(-1, 1, steps + 1))
    middle = np.cumsum(headings) * STRIP_LENGTH_MM / steps
    middle -= middle.mean()
    aside = 1j * headings * width_mm / 2
    return np.concatenate([middle + aside, (middle - aside)[::-1]])
