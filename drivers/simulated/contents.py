"""What lies in a box: pieces of tissue, heaped at random."""

import cv2
import numpy as np
from numpy.typing import NDArray

from drivers.simulated import spectra
from drivers.simulated.foreign import Foreign, footprint
from drivers.simulated.noise import smooth_field, smooth_noise
from drivers.simulated.optics import Floats
from drivers.simulated.products import Cut, Product
from drivers.simulated.relief import Relief, relief_mm

TEXEL_MM = 0.75
TISSUES = ("meat", "fat", "white bone", "red bone", "cartilage", "rind", "liver")
MATERIALS = (*TISSUES, "blue plastic", "black plastic", "white plastic", "white box", "blue box")
MEAT, FAT = MATERIALS.index("meat"), MATERIALS.index("fat")

# How a tissue's colour spread divides between boxes, pieces and spots in a piece; the squares sum to one.
BOX_SPREAD, PIECE_SPREAD, SPOT_SPREAD = 0.3, 0.55, 0.78

THICKNESS_MM = (10, 40)  # of a piece
HIGHEST_BED_MM = 125.0  # under the top layer, which may then stand a little above the rim
THINNEST_BED_MM = 5.0  # with less under the top layer, its gaps show the floor
FOREIGN_THICKNESS_MM = 2.0


class Contents:
    """The top layer of a box, as rasters of `TEXEL_MM`."""

    def __init__(
        self, size_mm: tuple[float, float], product: Product, fill_mm: float, relief: Relief, rng: np.random.Generator
    ) -> None:
        self._rng = rng
        self._size_mm = size_mm
        self.shape = (round(size_mm[1] / TEXEL_MM), round(size_mm[0] / TEXEL_MM))
        self.material = np.zeros(self.shape, np.uint8)
        self.fat = np.zeros(self.shape, np.float32)  # the share of each texel that is a seam of fat
        self.heights_mm = np.full(self.shape, -1, np.float32)
        self._shade = np.ones(self.shape, np.float32)
        self._tint = np.zeros((3, *self.shape), np.float32)
        self._fatness = rng.uniform(*product.fatness)

        self._lay_top_layer(product)
        self.heights_mm *= min(1.0, fill_mm / float(self.heights_mm.mean()))
        bed_mm = self._bed_mm(fill_mm - float(self.heights_mm.mean()), relief)
        self.bare_floor = (self.heights_mm == 0) & (bed_mm < THINNEST_BED_MM)
        self.heights_mm += np.where(self.bare_floor, 0, bed_mm)

        spots = np.stack([smooth_noise(rng, scale, scale, self.shape) for scale in (2.0, 3.0, 1.5)])
        self._tint += SPOT_SPREAD * spots + BOX_SPREAD * rng.standard_normal((3, 1, 1), dtype=np.float32)
        self._gloss = smooth_noise(rng, 9, 9, self.shape) + 1.2 * smooth_noise(rng, 2.0, 1.2, self.shape)
        self._gloss -= rng.uniform(3.8, 4.6)
        self._glint_seed = int(rng.integers(2**31))

    def drop(self, foreign: Foreign, room: Floats) -> None:
        """Lay foreign matter on top. It bridges the hollows under it, and bends over what stands higher."""
        middle = (np.array(self.shape[::-1]) - 1) / 2
        for outline_mm in foreign.outlines_mm(self._size_mm, self._rng):
            outline = outline_mm / TEXEL_MM
            covered = footprint(outline + middle, self.shape)
            while room[covered].min() < 0.5:  # nothing gets behind the liner, so move it inwards
                outline -= np.sign(outline.mean(axis=0))
                covered = footprint(outline + middle, self.shape)
            under_mm = self.heights_mm[covered]
            self.heights_mm[covered] = np.maximum(under_mm, under_mm.mean()) + FOREIGN_THICKNESS_MM
            self.material[covered] = MATERIALS.index(foreign.material)
            self.fat[covered] = 0
            self._shade[covered] = foreign.brightness
            self.bare_floor[covered] = False

    def reflectance(self, wavelength_nm: float) -> Floats:
        means = np.array([spectra.reflectance(name, wavelength_nm) for name in MATERIALS], np.float32)
        modes = np.array([spectra.modes(name, wavelength_nm) for name in MATERIALS], np.float32)
        tint = sum(self._by_material(mode) * plane for mode, plane in zip(modes.T, self._tint, strict=True))
        own = self._by_material(means) * np.exp(tint)
        seam = means[FAT] * np.exp(np.tensordot(modes[FAT], self._tint, axes=1))
        mixed = cv2.GaussianBlur((own + self.fat * (seam - own)) * self._shade, (3, 3), 0.5)
        # Each band has its own camera and LEDs, so its glints lie a little elsewhere.
        own_facets = smooth_noise(np.random.default_rng([self._glint_seed, round(wavelength_nm)]), 2.0, 1.2, self.shape)
        return np.asarray(mixed + (self._gloss + 0.5 * own_facets).clip(0, 2), dtype=np.float32)

    def true_shares_pct(self, room: Floats) -> dict[str, float]:
        """Of the tissues as seen from straight above. `room` is the share of each texel that no liner covers."""
        seen = room * ~self.bare_floor
        areas = np.bincount(self.material.ravel(), (seen * (1 - self.fat)).ravel(), len(MATERIALS))[: len(TISSUES)]
        areas[FAT] += (seen * self.fat).sum()
        return {name: float(100 * area / areas.sum()) for name, area in zip(TISSUES, areas, strict=True) if area}

    def clear_material(self) -> NDArray[np.int16]:
        """The material of each texel that a person could name with confidence, else -1."""
        material = np.where(self.fat > 0.95, FAT, self.material).astype(np.int16)
        mixed = (self.fat > 0.05) & (self.fat <= 0.95)
        return np.where(mixed, np.int16(-1), material)

    def _by_material(self, values: Floats) -> Floats:
        return np.asarray(cv2.LUT(self.material, np.resize(values, 256)))

    def _bed_mm(self, mean_mm: float, relief: Relief) -> Floats:
        """What lies under the top layer. In a nearly full box there is less room for slopes and heaps."""
        rise_mm = relief_mm(relief, self.shape, self._rng)
        room = np.clip((HIGHEST_BED_MM - mean_mm) / max(float(rise_mm.max()), 1), 0, 1)
        return np.asarray((mean_mm + room * rise_mm).clip(0), np.float32)

    def _lay_top_layer(self, product: Product) -> None:
        """A flat sheet for the layer below, then pieces on a jittered grid so that little of it shows."""
        rng = self._rng
        first = product.cuts[0]
        self._lay(first, x_mm=0, y_mm=0, angle=0, scale=30, thickness_mm=0)
        step_mm = 0.62 * np.sqrt(first.length_mm * first.width_mm)
        xs, ys = (np.linspace(-side / 2, side / 2, round(side / step_mm) + 1) for side in self._size_mm)
        places = rng.permutation(np.dstack(np.meshgrid(xs, ys)).reshape(-1, 2))
        for number, (x_mm, y_mm) in enumerate(places + rng.normal(0, step_mm / 5, places.shape)):
            cut = product.cuts[number % len(product.cuts)]
            angle = rng.uniform(0, 2 * np.pi)
            scale = rng.uniform(0.75, 1.25)
            thickness_mm = rng.uniform(*THICKNESS_MM)
            self._lay(cut, x_mm, y_mm, angle, scale, thickness_mm)

    def _lay(self, cut: Cut, x_mm: float, y_mm: float, angle: float, scale: float, thickness_mm: float) -> None:
        """A piece shows wherever it stands higher than what is there already."""
        half_length, half_width = (scale * side / 2 / TEXEL_MM for side in (cut.length_mm, cut.width_mm))
        centre_y, centre_x = np.array(self.shape) / 2 + np.array([y_mm, x_mm]) / TEXEL_MM
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        reach_x = 1.25 * np.hypot(half_length * cos, half_width * sin)
        reach_y = 1.25 * np.hypot(half_length * sin, half_width * cos)
        rows = slice(max(0, int(centre_y - reach_y)), min(self.shape[0], int(centre_y + reach_y)))
        columns = slice(max(0, int(centre_x - reach_x)), min(self.shape[1], int(centre_x + reach_x)))
        if rows.stop <= rows.start or columns.stop <= columns.start:
            return
        y = (np.arange(rows.start, rows.stop) - centre_y).astype(np.float32)[:, None]
        x = (np.arange(columns.start, columns.stop) - centre_x).astype(np.float32)[None, :]
        along, across = x * cos + y * sin, y * cos - x * sin

        def grain(along_texels: float, across_texels: float) -> Floats:
            """Noise that runs with the piece's fibres."""
            field = smooth_field(along_texels, across_texels)
            left, top = self._rng.uniform(200, 800, 2).tolist()
            return np.asarray(
                cv2.remap(field, along + left, across + top, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            )

        ragged = grain(12, 12)
        u, v = along / float(half_length), across / float(half_width)
        edge = np.cbrt(np.abs(u * u * u) + np.abs(v * v * v)) + 0.07 * ragged  # 1 on the outline
        # A pillow, with a steep side below its rounded shoulder.
        top_mm = thickness_mm * (0.5 + 0.5 * np.sqrt(1 - np.square(np.square(edge.clip(0, 1)))))
        shows = (edge < 1) & (top_mm > self.heights_mm[rows, columns])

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

        shoulder = 1 - 0.3 * np.square(np.square(np.square(edge.clip(0, 1))))  # turns away from the light
        shade = shoulder * (1 + 0.04 * v.clip(-1, 1) + 0.025 * grain(7, 1.2)) * self._rng.uniform(0.92, 1.03)
        tint = PIECE_SPREAD * self._rng.standard_normal((3, 1, 1), dtype=np.float32)
        np.copyto(self.heights_mm[rows, columns], top_mm, where=shows)
        np.copyto(self._shade[rows, columns], shade, where=shows)
        np.copyto(self.material[rows, columns], material, where=shows)
        np.copyto(self.fat[rows, columns], fat, where=shows)
        np.copyto(self._tint[:, rows, columns], tint, where=shows)
