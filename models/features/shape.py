"""Features of an object's outline."""

import math
from collections.abc import Collection
from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from models.core.describer import Describer
from models.core.findings import Region

SMOOTHING_PX = 2.0  # hides the pixels' staircase
LEAST_POINTS = 64
ENLARGEMENT = 3


class Shape(Describer):
    """Size, curvature and Fourier components. The boundary is that of the largest piece."""

    needs_scale: ClassVar[bool] = True

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        points, spacing = _boundary(region.mask)
        sigma = min(SMOOTHING_PX / spacing, len(points) / 16)  # in points
        smooth = ndimage.gaussian_filter1d(points, sigma, mode="wrap")
        steps = np.roll(smooth, -1) - smooth
        length = np.abs(steps).sum()
        area = region.mask.sum()
        turns = np.angle(steps * np.roll(steps, 1).conj())  # from each step to the next
        curvature = turns * len(steps) / length  # in radians a pixel; positive where convex
        circularity = length / math.sqrt(4 * math.pi * area)
        features = {
            "area": area,
            "boundary_length": length,
            "circularity": circularity,
            "circularity_squared": circularity**2,
            "curvature_mean": curvature.mean(),
            "curvature_min": curvature.min(),
            "curvature_max": curvature.max(),
            "curvature_std": curvature.std(),
            "convex_points": np.mean(curvature > 0) * length,
        }
        # The frequencies k and -k make one component. Dividing by the first takes the object's size out.
        spectrum = np.abs(np.fft.fft(points))
        for k in range(2, 16):
            features[f"fourier_{k:02}"] = math.hypot(spectrum[k], spectrum[-k]) / math.hypot(spectrum[1], spectrum[-1])
        return {f"shape_{name}": float(value) for name, value in features.items()}


def _boundary(mask: NDArray[np.bool_]) -> tuple[NDArray[np.complex128], float]:
    """Evenly spaced points as x + iy, and their spacing."""
    # Contours run through pixel centres; enlarging brings them near the true edge, and gives one pixel an outline.
    large = mask.astype(np.uint8).repeat(ENLARGEMENT, axis=0).repeat(ENLARGEMENT, axis=1)
    contours, _ = cv2.findContours(large, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(contours, key=cv2.contourArea)
    corners = largest[::-1, 0] @ np.array([1, 1j]) / ENLARGEMENT
    corners = np.append(corners, corners[0])
    along = np.append(0, np.abs(np.diff(corners)).cumsum())
    count = max(2 * int(along[-1]), LEAST_POINTS)
    places, spacing = np.linspace(0, along[-1], count, endpoint=False, retstep=True)
    return np.asarray(np.interp(places, along, corners), np.complex128), float(spacing)
