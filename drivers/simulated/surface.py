"""Where a camera's rays meet an uneven surface, with what stands in front hiding what lies behind."""

from dataclasses import dataclass

import cv2
import numpy as np

from drivers.simulated.optics import CAMERA_HEIGHT_MM, Floats, Rays

STEP_PX = 2  # between the places at which the surface is sampled


@dataclass(frozen=True)
class Surface:
    """Heights (y, x) above the belt, centred on a thing's origin. Its edge goes on for ever."""

    heights_mm: Floats
    texel_mm: float

    def hit_by(self, rays: Rays) -> Floats:
        """The height (y, x) at which each ray first meets the surface.

        A ray stays above one spoke from the point under the camera. Along a spoke, a place is visible if it is
        seen at a wider angle than every place nearer the hub.
        """
        steepness, bearing = cv2.cartToPolar(rays.along, rays.across)
        reach_mm = float(steepness.max()) * CAMERA_HEIGHT_MM
        step_mm = STEP_PX * rays.mm_per_px
        radii_mm = np.arange(0, reach_mm + 2 * step_mm, step_mm, dtype=np.float32)
        spokes = 4 * len(radii_mm)
        heights_mm = self._along_spokes(rays.camera_mm, radii_mm, spokes)

        # Each place, as the radius at which its ray would meet the belt.
        seen_at_mm = np.maximum.accumulate(radii_mm * CAMERA_HEIGHT_MM / (CAMERA_HEIGHT_MM - heights_mm), axis=1)
        # With the spokes laid end to end, one interpolation serves them all.
        starts_mm = np.arange(spokes + 1)[:, None] * (float(seen_at_mm.max()) + 1)
        hits_mm = np.interp(starts_mm + radii_mm, (starts_mm + seen_at_mm).ravel(), heights_mm.ravel())

        column = steepness * np.float32(CAMERA_HEIGHT_MM / step_mm)
        row = bearing * np.float32(spokes / (2 * np.pi))
        return np.asarray(
            cv2.remap(hits_mm.astype(np.float32), column, row, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        )

    def _along_spokes(self, hub_mm: tuple[float, float], radii_mm: Floats, spokes: int) -> Floats:
        """Heights (spoke, radius). The first spoke comes again at the end, to close the circle."""
        angles = np.linspace(0, 2 * np.pi, spokes + 1, dtype=np.float32)[:, None]
        x_mm, y_mm = hub_mm[0] + np.cos(angles) * radii_mm, hub_mm[1] + np.sin(angles) * radii_mm
        return sample(self.heights_mm, self.texel_mm, (x_mm, y_mm))


def sample(
    texture: Floats, texel_mm: float, places_mm: tuple[Floats, Floats], interpolation: int = cv2.INTER_LINEAR
) -> Floats:
    """A texture (rows, columns[, channels]) that is centred on the origin, at places (x, y)."""
    rows, columns = texture.shape[:2]
    column, row = (
        cv2.addWeighted(place_mm, 1 / texel_mm, place_mm, 0, (side - 1) / 2)  # one pass, where NumPy takes two
        for place_mm, side in zip(places_mm, (columns, rows), strict=True)
    )
    return np.asarray(cv2.remap(texture, column, row, interpolation, borderMode=cv2.BORDER_REPLICATE))
