"""What lies in a box: pieces of tissue, heaped at random."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from drivers.simulated import spectra
from drivers.simulated.optics import Floats

TEXEL_MM = 0.75
MATERIALS = ("meat", "fat", "white bone", "red bone", "cartilage", "rind", "liver", "glove")
MEAT, FAT = MATERIALS.index("meat"), MATERIALS.index("fat")

# How a tissue's colour spread divides between boxes, pieces and spots in a piece; the squares sum to one.
BOX_SPREAD, PIECE_SPREAD, SPOT_SPREAD = 0.3, 0.55, 0.78


@dataclass(frozen=True)
class Cut:
    """A kind of piece: a core, and caps of other tissues along its long side, outermost last."""

    core: str
    caps: tuple[tuple[str, float], ...] = ()  # tissue, and its share of the piece's width
    length_mm: float = 85.0
    width_mm: float = 55.0


@dataclass(frozen=True)
class Product:
    cuts: tuple[Cut, ...]  # laid in turn
    fatness: tuple[float, float]  # range, from box to box, of the share of meat that is seamed with fat


_TRIM = Cut("meat")
_RIB = Cut("meat", (("red bone", 0.35), ("cartilage", 0.15)), 130, 50)
_LEG_BONE = Cut("white bone", (("cartilage", 0.15), ("meat", 0.25)), 150, 50)
PRODUCTS = {
    "lean trim": Product((_TRIM,), (0.06, 0.20)),
    "fat trim": Product((_TRIM,), (0.33, 0.47)),
    "belly": Product((Cut("meat", (("fat", 0.25), ("rind", 0.3)), 140, 60),), (0.1, 0.2)),
    "ribs": Product((_RIB,), (0.05, 0.15)),
    "leg bones": Product((_LEG_BONE,), (0.1, 0.25)),
}
# Kept out of training, to test what the station does with a product that it has never seen.
STRANGERS = {
    "liver": Product((Cut("liver", length_mm=120, width_mm=80),), (0, 0)),
    "back fat": Product((Cut("fat", (("meat", 0.1),), 120, 60),), (0.2, 0.3)),
    "rind strips": Product((Cut("rind", (("fat", 0.3),), 150, 40),), (0, 0)),
    "mixed bones": Product((_RIB, _LEG_BONE), (0.05, 0.2)),
}


@cache
def _smooth_noise(along_texels: float, across_texels: float) -> Floats:
    """A large field of unit variance, from which each use cuts a window."""
    white = np.random.default_rng(0).standard_normal((1000, 1000), dtype=np.float32)
    field = cv2.GaussianBlur(white, (0, 0), sigmaX=along_texels, sigmaY=across_texels)
    return np.asarray((field - field.mean()) / field.std(), dtype=np.float32)


class Contents:
    """The top layer of a box, as rasters of `TEXEL_MM`."""

    def __init__(self, size_mm: tuple[float, float], product: Product, rng: np.random.Generator) -> None:
        self._rng = rng
        self.shape = (round(size_mm[1] / TEXEL_MM), round(size_mm[0] / TEXEL_MM))
        self.material = np.zeros(self.shape, np.uint8)
        self.fat = np.zeros(self.shape, np.float32)  # the share of each texel that is a seam of fat
        self._shade = np.ones(self.shape, np.float32)
        self._tint = np.zeros((*self.shape, 3), np.float32)
        self._fatness = rng.uniform(*product.fatness)

        # A sheet that covers the floor, then pieces on a jittered grid so that little of it shows.
        self._lay(product.cuts[0], 0, 0, 0, scale=30)
        self._shade *= 0.7
        step_mm = 0.62 * np.sqrt(product.cuts[0].length_mm * product.cuts[0].width_mm)
        xs, ys = (np.linspace(-side / 2, side / 2, round(side / step_mm) + 1) for side in size_mm)
        places = rng.permutation(np.dstack(np.meshgrid(xs, ys)).reshape(-1, 2))
        for number, (x_mm, y_mm) in enumerate(places + rng.normal(0, step_mm / 5, places.shape)):
            cut = product.cuts[number % len(product.cuts)]
            self._lay(cut, x_mm, y_mm, rng.uniform(0, 2 * np.pi), scale=rng.uniform(0.75, 1.25))

        spots = np.dstack([self._noise(scale, scale, self.shape) for scale in (2.0, 3.0, 1.5)])
        self._tint += SPOT_SPREAD * spots + BOX_SPREAD * rng.standard_normal(3, dtype=np.float32)
        wet = self._noise(9, 9, self.shape) + 1.3 * self._noise(2.0, 1.2, self.shape)
        self._glint = (wet - rng.uniform(4.0, 4.6)).clip(0, 2) * self._shade

    def drop(self, material: str, size_mm: float, x_mm: float, y_mm: float) -> None:
        """Put a piece of foreign matter on top, `size_mm` long and a little narrower."""
        self._lay(Cut(material, (), size_mm, 0.8 * size_mm), x_mm, y_mm, self._rng.uniform(0, np.pi), scale=1)

    def reflectance(self, wavelength_nm: float) -> Floats:
        means = np.array([spectra.reflectance(name, wavelength_nm) for name in MATERIALS], np.float32)
        modes = np.array([spectra.modes(name, wavelength_nm) for name in MATERIALS], np.float32)
        tint = np.einsum("yxk,yxk->yx", self._tint, modes.take(self.material, axis=0))
        own = means.take(self.material) * np.exp(tint)
        seam = means[FAT] * np.exp(self._tint @ modes[FAT])
        mixed = cv2.GaussianBlur((own + self.fat * (seam - own)) * self._shade, (3, 3), 0.5)
        return np.asarray(mixed + self._glint, dtype=np.float32)

    def true_shares_pct(self) -> dict[str, float]:
        areas = np.bincount(self.material.ravel(), 1.0 - self.fat.ravel(), len(MATERIALS))
        areas[FAT] += self.fat.sum()
        return {name: float(100 * area / areas.sum()) for name, area in zip(MATERIALS, areas, strict=True) if area}

    def clear_material(self) -> NDArray[np.int16]:
        """The material of each texel that a person could name with confidence, else -1."""
        material = np.where(self.fat > 0.95, FAT, self.material).astype(np.int16)
        return np.where((self.fat > 0.05) & (self.fat <= 0.95), np.int16(-1), material)

    def _noise(self, along: float, across: float, shape: tuple[int, ...]) -> Floats:
        field = _smooth_noise(along, across)
        top, left = (self._rng.integers(whole - part) for whole, part in zip(field.shape, shape, strict=True))
        return field[top : top + shape[0], left : left + shape[1]]

    def _lay(self, cut: Cut, x_mm: float, y_mm: float, angle: float, scale: float) -> None:
        half_length, half_width = (scale * side / 2 / TEXEL_MM for side in (cut.length_mm, cut.width_mm))
        centre_y, centre_x = np.array(self.shape) / 2 + np.array([y_mm, x_mm]) / TEXEL_MM
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        reach_x = 1.5 * np.hypot(half_length * cos, half_width * sin)
        reach_y = 1.5 * np.hypot(half_length * sin, half_width * cos)
        rows = slice(max(0, int(centre_y - reach_y)), min(self.shape[0], int(centre_y + reach_y)))
        columns = slice(max(0, int(centre_x - reach_x)), min(self.shape[1], int(centre_x + reach_x)))
        if rows.stop <= rows.start or columns.stop <= columns.start:
            return
        y = (np.arange(rows.start, rows.stop) - centre_y).astype(np.float32)[:, None]
        x = (np.arange(columns.start, columns.stop) - centre_x).astype(np.float32)[None, :]
        along, across = x * cos + y * sin, y * cos - x * sin

        def grain(along_texels: float, across_texels: float) -> Floats:
            """Noise that runs with the piece's fibres."""
            field = _smooth_noise(along_texels, across_texels)
            left, top = self._rng.uniform(200, 800, 2).tolist()
            return np.asarray(
                cv2.remap(field, along + left, across + top, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            )

        ragged = grain(12, 12)
        u, v = along / float(half_length), across / float(half_width)
        edge = np.cbrt(np.abs(u * u * u) + np.abs(v * v * v)) + 0.07 * ragged  # 1 on the outline
        inside = edge < 1

        material = np.full(edge.shape, MATERIALS.index(cut.core), np.uint8)
        start = 1 - 2 * sum(share for _, share in cut.caps)
        for tissue, share in cut.caps:
            material[v + 0.1 * ragged > start] = MATERIALS.index(tissue)
            start += 2 * share

        # Thick fat where a coarse field is high, and thin seams along the zero lines of another.
        fatness = float(np.clip(self._fatness * self._rng.normal(1, 0.25), 0.001, 0.9))
        level = 0.59 * np.log((1 - 0.85 * fatness) / (0.85 * fatness))  # close to the normal quantile
        thick = (grain(22, 8) - float(level)) * 5 + 0.5
        seams = 0.4 + 2 * fatness - 9 * np.abs(grain(30, 9)) - 0.5 * np.abs(ragged)
        fat = np.maximum(thick, seams).clip(0, 1) * (material == MEAT)

        dome = 1 - 0.3 * np.square(np.square(np.square(edge.clip(0, 1))))
        shade = dome * (1 + 0.04 * v + 0.025 * grain(7, 1.2)) * self._rng.uniform(0.92, 1.03)
        shadow = 1 - 0.4 * np.square((1 - (edge - 1) / 0.3).clip(0, 1))
        self._shade[rows, columns] = np.where(inside, shade, np.maximum(self._shade[rows, columns] * shadow, 0.4))
        np.copyto(self.material[rows, columns], material, where=inside)
        np.copyto(self.fat[rows, columns], fat, where=inside)
        self._tint[rows, columns][inside] = PIECE_SPREAD * self._rng.standard_normal(3)
