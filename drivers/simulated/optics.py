"""One simulated camera: where its pixels look, and how its sensor turns light into counts.

World axes are in millimetres: x along the belt, y across it, heights up from it.
"""

from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Protocol, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Height = TypeVar("Height", float, Floats)

CAMERA_HEIGHT_MM = 1300.0
CAMERA_PITCH_MM = 35.0
LIGHT_HEIGHT_MM = 900.0
FOCAL_LENGTH_IN_WIDTHS = 1.25
BLUR_PX = 0.55
WHITE_COUNTS = 155.0  # above dark, for a perfect white on the belt, mid-frame, at nominal exposure and light
COUNTS_PER_ELECTRON = 0.025
READ_NOISE_COUNTS = 0.4


@dataclass(frozen=True)
class Pose:
    """Where the centre of a flat thing lies."""

    x_mm: float = 0.0
    y_mm: float = 0.0
    angle_deg: float = 0.0


@dataclass(frozen=True)
class Rays:
    """Some of a camera's rays, in the axes of a thing that it looks at."""

    camera_mm: tuple[float, float]
    along: Floats  # (y, x): millimetres along the thing for each millimetre down
    across: Floats
    mm_per_px: float  # on the belt

    def at(self, height_mm: Floats | float) -> tuple[Floats, Floats]:
        """Where (x, y) they are at a height, which may differ from ray to ray."""
        depth_mm = np.subtract(CAMERA_HEIGHT_MM, height_mm, dtype=np.float32)
        return self.along * depth_mm + self.camera_mm[0], self.across * depth_mm + self.camera_mm[1]


class Scene(Protocol):
    def radiance(self, optics: "Optics", wavelength_nm: float) -> Floats:
        """Light that reaches each pixel, (y, x); 1 is a perfect white lying on the belt."""


def irradiance(height_mm: Height) -> Height:
    """Light on a surface relative to the belt, by the inverse square law."""
    return (LIGHT_HEIGHT_MM / (LIGHT_HEIGHT_MM - height_mm)) ** 2


@cache
def _noise_pool(size: int) -> Floats:
    # Slicing one long pool is ten times as fast as drawing a frame of normals.
    return np.random.default_rng(0).standard_normal(2 * size, dtype=np.float32)


class Optics:
    """The camera in place `index` of a 2 x 3 array, with flaws drawn from `seed`."""

    def __init__(self, index: int, width_px: int = 1280, seed: int = 0, upside_down: bool = False) -> None:
        rng = np.random.default_rng([seed, index])
        self.shape = (width_px * 3 // 4, width_px)
        self._position_mm = CAMERA_PITCH_MM * np.array([index % 3 - 1, index // 3 - 0.5])

        y, x = np.indices(self.shape, dtype=np.float32)
        focal_px = FOCAL_LENGTH_IN_WIDTHS * width_px * rng.normal(1, 0.004)
        x = (x - self.shape[1] * rng.normal(0.5, 0.003)) / focal_px
        y = (y - self.shape[0] * rng.normal(0.5, 0.003)) / focal_px
        r2 = x * x + y * y
        barrel = 1 + rng.normal(0.10, 0.015) * r2 + rng.normal(0.02, 0.01) * r2 * r2
        tilt = cv2.Rodrigues(np.radians(rng.normal(0, [0.3, 0.3, 0.6])))[0]
        slopes = cv2.perspectiveTransform(np.dstack([x * barrel, y * barrel]), tilt)
        self._slopes = np.ascontiguousarray(slopes[::-1, ::-1] if upside_down else slopes, np.float32)

        vignetting = (1 + r2) ** -rng.uniform(1.6, 2.2)
        uneven_light = 1 + rng.normal(0, 0.06) * x + rng.normal(0, 0.06) * y
        self._response = (WHITE_COUNTS * vignetting * uneven_light).astype(np.float32)
        self._response *= 1 + 0.01 * rng.standard_normal(self.shape, dtype=np.float32)
        self._dark = rng.uniform(4, 8) + 0.3 * rng.standard_normal(self.shape, dtype=np.float32)
        hot, dead = rng.choice(self._dark.size, (2, self._dark.size // 40_000), replace=False)
        self._dark.flat[hot] = rng.uniform(40, 255, hot.size)
        self._response.flat[dead] = 0

    def moved(self, along_mm: float) -> "Optics":
        """The same camera further along the belt, which sees what this one would if the belt ran back."""
        other = copy(self)
        other._position_mm = self._position_mm + np.array([along_mm, 0])
        return other

    def sees_mm(self, height_mm: Floats | float) -> Floats:
        """The world position (y, x, 2) at which each pixel's ray meets a height, which may be one a pixel."""
        return np.dstack(self.rays(Pose()).at(height_mm))

    def rays(self, pose: Pose, window: tuple[slice, slice] = np.s_[:, :]) -> Rays:
        """Those of a window of the frame, in the axes of a thing that lies at `pose`."""
        angle = np.radians(pose.angle_deg)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        x_mm, y_mm = (turn @ (self._position_mm - (pose.x_mm, pose.y_mm))).tolist()
        turned = cv2.transform(self._slopes[window], turn)
        along, across = (np.asarray(slopes, np.float32) for slopes in cv2.split(turned))
        return Rays((x_mm, y_mm), along, across, CAMERA_HEIGHT_MM / (FOCAL_LENGTH_IN_WIDTHS * self.shape[1]))

    def window(self, pose: Pose, size_mm: tuple[float, float], height_mm: float) -> tuple[slice, slice] | None:
        """The part of the frame that shows a rectangle at a height, if any does."""
        stride = 8
        x_mm, y_mm = self.rays(pose, np.s_[::stride, ::stride]).at(height_mm)
        rows, columns = np.nonzero((np.abs(x_mm) < size_mm[0] / 2) & (np.abs(y_mm) < size_mm[1] / 2))
        if not rows.size:
            return None
        down, along = (slice(stride * max(hits.min() - 1, 0), stride * (hits.max() + 1)) for hits in (rows, columns))
        return down, along

    def project(self, texture: Floats, texel_mm: float, pose: Pose, height_mm: float) -> Floats:
        """What each pixel sees of a flat texture (rows, columns[, channels]) whose edge goes on for ever."""
        angle = np.radians(pose.angle_deg)
        to_texels = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) / texel_mm
        centre = (np.array(texture.shape[1::-1]) - 1) / 2
        offset = to_texels @ (self._position_mm - (pose.x_mm, pose.y_mm)) + centre
        affine = np.column_stack([to_texels * (CAMERA_HEIGHT_MM - height_mm), offset])
        texels = cv2.transform(self._slopes, affine)
        seen = cv2.remap(texture, texels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(seen)

    def expose(self, radiance: Floats, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Counts = dark + response * blurred radiance + shot and read noise, in 8 bits."""
        signal = cv2.GaussianBlur(radiance, (3, 3), BLUR_PX) * self._response
        start = rng.integers(signal.size)
        noise = _noise_pool(signal.size)[start : start + signal.size].reshape(self.shape)
        counts = np.sqrt(COUNTS_PER_ELECTRON * signal + READ_NOISE_COUNTS**2) * noise + signal + self._dark
        return np.asarray(np.rint(counts.clip(0, 255)), dtype=np.uint8)
