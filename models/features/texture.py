"""Features of the grain: how the contrast is spread over scales. Images are never rescaled."""

import math
from collections.abc import Collection
from typing import Annotated, ClassVar, Literal

import cv2
import numpy as np
from pydantic import Field

from models.core.arrays import Floats
from models.core.describer import Describer
from models.core.errors import UnmeasurableError
from models.core.findings import Region
from models.features.curvelets import magnitudes_by_scale
from models.features.moments import moments
from models.features.window import Window, box_sums

B3_SPLINE = np.array([1, 4, 6, 4, 1], np.float32) / 16
FAINTEST = 1e-5  # contrast below this is rounding
MIN_SIDE = 64
RIM = 2  # pixels this near the outline are partly dish
MIN_KNOWN_SHARE = 0.75  # of a tile; the rest is filled pinholes


class ScaleSpace(Describer):
    """Mean and spread of each band's gradient magnitude and absolute Laplacian, after Gaussian blurs."""

    needs_scale: ClassVar[bool] = True

    sigmas: tuple[Annotated[int, Field(ge=1, le=16)], ...] = Field((1, 2, 4), min_length=1, max_length=8)
    window: int = Field(384, ge=128, le=4096)

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        jobs = [
            (index, sigma)
            for index, band in enumerate(region.bands)
            for sigma in self.sigmas
            if _asked(wanted, f"gradient_{band}_sigma{sigma}_", f"laplacian_{band}_sigma{sigma}_")
        ]
        if not jobs:
            return {}
        window = Window.of(region, self.window)
        cores = {sigma: window.core(3 * sigma + 1, least=256) for sigma in {sigma for _, sigma in jobs}}
        features: dict[str, float] = {}
        plane_index = None
        for index, sigma in jobs:
            if index != plane_index:
                plane = window.contrast(index)
                plane_index = index
            blurred = cv2.GaussianBlur(plane, (6 * sigma + 1, 6 * sigma + 1), sigma)
            dx = cv2.Sobel(blurred, cv2.CV_32F, 1, 0, ksize=1, scale=sigma / 2)
            dy = cv2.Sobel(blurred, cv2.CV_32F, 0, 1, ksize=1, scale=sigma / 2)
            laplacian = cv2.Laplacian(blurred, cv2.CV_32F, scale=sigma**2)
            gradient = np.sqrt(dx * dx + dy * dy)  # unlike `cv2.magnitude`, the same to the last bit on every run
            for kind, response in (("gradient", gradient), ("laplacian", np.abs(laplacian))):
                values = response[cores[sigma]]
                stem = f"{kind}_{region.bands[index]}_sigma{sigma}"
                features |= {f"{stem}_mean": float(values.mean()), f"{stem}_std": float(values.std())}
        return features


class Wavelets(Describer):
    """Moments of five scales of the B3-spline à trous transform; scale 1 is the finest."""

    needs_scale: ClassVar[bool] = True

    window: int = Field(768, ge=128, le=4096)

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        if not _asked(wanted, "wavelet_"):
            return {}
        window = Window.of(region, self.window)
        core = window.core(RIM, least=(MIN_SIDE - 2 * RIM) ** 2 * 9 // 10)
        if min(region.mask.shape) < MIN_SIDE:
            raise UnmeasurableError("too narrow an area to measure texture")
        smooth = window.contrast()
        weights = window.inside.astype(np.float32)
        features: dict[str, float] = {}
        for scale in range(1, 6):
            # Dividing by the smoothed mask averages over the inside alone, so that the outline is no edge.
            shares = np.maximum(_b3_smooth(weights, scale), FAINTEST)
            smoother = np.asarray(_b3_smooth(smooth, scale) / shares * weights, np.float32)
            features |= _scale_moments(f"wavelet_{scale}", (smooth - smoother)[core])
            smooth = smoother
        return features


class Curvelets(Describer):
    """Moments of four curvelet scales, each pooled over all directions and tiles; scale 1 is the finest."""

    needs_scale: ClassVar[bool] = True

    tile: Literal[64, 128, 256] = 128
    max_tiles: int = Field(12, ge=1, le=256)
    window: int = Field(768, ge=256, le=4096)

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        if not _asked(wanted, "curvelet_"):
            return {}
        window = Window.of(region, self.window)
        corners = self._corners(window)
        plane = window.contrast()
        side = self.tile
        tiles = np.array([plane[y : y + side, x : x + side] for y, x in corners])
        features: dict[str, float] = {}
        for scale, magnitudes in enumerate(magnitudes_by_scale(tiles), 1):
            features |= _scale_moments(f"curvelet_{scale}", magnitudes)
        return features

    def _corners(self, window: Window) -> list[tuple[int, int]]:
        """The top left corners (y, x) of tiles wholly inside the outline, each as far as can be from those before."""
        side = self.tile
        whole = box_sums(window.inside, side, side) == side**2
        mostly_known = box_sums(window.known, side, side) >= MIN_KNOWN_SHARE * side**2
        is_free = whole & mostly_known
        if not is_free.any():
            raise UnmeasurableError(f"no clear area of {side} x {side} pixels to measure texture")
        rows, columns = np.indices(is_free.shape, np.int16, sparse=True)
        corners: list[tuple[int, int]] = []
        # From each free corner to the nearest one taken, in 16 bits for speed. No gap is wider than the window.
        gaps = is_free * np.int16(self.window)
        while len(corners) < self.max_tiles and gaps.max() >= side // 4:
            y, x = divmod(int(gaps.argmax()), gaps.shape[1])
            corners.append((y, x))
            np.minimum(gaps, np.maximum(np.abs(rows - y), np.abs(columns - x)), out=gaps)
        return corners


def _asked(wanted: Collection[str] | None, *prefixes: str) -> bool:
    return wanted is None or any(name.startswith(prefixes) for name in wanted)


def _scale_moments(stem: str, coefficients: Floats) -> dict[str, float]:
    """Variance and kurtosis span orders of magnitude, so distances between them are taken in logarithms."""
    _, std, skewness, kurtosis = moments(coefficients, noise=FAINTEST)
    return {
        f"{stem}_log_variance": 2 * math.log(max(std, FAINTEST)),
        f"{stem}_skewness": skewness,
        f"{stem}_log_kurtosis": math.log(kurtosis),
    }


def _b3_smooth(plane: Floats, scale: int) -> Floats:
    step = 2 ** (scale - 1)
    kernel = np.zeros(4 * step + 1, np.float32)
    kernel[::step] = B3_SPLINE
    # Unlike `sepFilter2D`, this skips the kernel's zeros.
    along = cv2.filter2D(plane, -1, kernel[None, :], borderType=cv2.BORDER_CONSTANT)
    return np.asarray(cv2.filter2D(along, -1, kernel[:, None], borderType=cv2.BORDER_CONSTANT), np.float32)
