"""The lie of a box's contents as a whole, beneath the single pieces."""

from typing import Literal

import cv2
import numpy as np

from drivers.simulated.optics import Floats

Relief = Literal["level", "lumpy", "sloping", "heaped"]
UNEVEN: tuple[Relief, ...] = ("lumpy", "sloping", "heaped")

LUMPS_RMS_MM = 12.0
LUMPS = (6, 11)  # across and along the box
SLOPE_MM = (40, 90)  # from the lowest corner to the highest
HEAP_MM = (50, 100)  # from foot to top


def relief_mm(relief: Relief, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
    """Heights (y, x) around a mean of zero."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in shape), indexing="ij")
    if relief == "lumpy":
        lumps = cv2.resize(rng.standard_normal(LUMPS, dtype=np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)
        heights_mm = lumps * (LUMPS_RMS_MM / lumps.std())
    elif relief == "sloping":
        bearing = rng.uniform(0, 2 * np.pi)
        ramp = x * np.cos(bearing) + y * np.sin(bearing) / 2
        heights_mm = ramp * (rng.uniform(*SLOPE_MM) / np.ptp(ramp))
    elif relief == "heaped":
        top_x, top_y = rng.uniform(-0.35, 0.35, 2)
        heights_mm = rng.uniform(*HEAP_MM) * np.exp(-np.square((x - top_x) / 0.55) - np.square((y - top_y) / 0.8))
    else:
        heights_mm = np.zeros(shape)
    return np.asarray(heights_mm - heights_mm.mean(), np.float32)
