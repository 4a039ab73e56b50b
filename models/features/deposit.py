"""How a dried drop's crystals are laid out, and how they look. No feature depends on which way is up."""

from collections.abc import Collection
from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from models.core.arrays import Floats
from models.core.describer import Describer
from models.core.findings import Region
from models.features.skeleton import depth_of

RINGS = 4
SIGMAS_PX = (1, 2, 4, 8)
GRAIN_SIGMAS_PX = (2, 6)
FAINTEST = 1e-4  # keeps logarithms and ratios finite


class Deposit(Describer):
    """Sizes and counts are logarithms, because drops of one salt differ by factors."""

    needs_scale: ClassVar[bool] = True

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        if wanted is not None and not any(name.startswith("deposit_") for name in wanted):
            return {}
        mask = region.mask
        hull = _hull(mask)
        grey = np.where(mask, region.planes, 0).mean(axis=0, dtype=np.float32)
        level = max(float(grey[mask].mean()), FAINTEST)
        grey /= level
        features = _layout(mask, hull) | _rings(grey, mask, hull) | _texture(grey, mask)
        features |= _grain(grey, mask) | {"log_brightness": np.log(level)}
        for band, plane in zip(region.bands, region.planes, strict=True):
            features[f"tint_{band}"] = float(plane[mask].mean()) / level
        return {f"deposit_{name}": float(value) for name, value in features.items()}


def _hull(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    corners = cv2.convexHull(np.argwhere(mask)[:, ::-1].astype(np.int32))
    return np.asarray(cv2.fillConvexPoly(mask.astype(np.uint8, order="C"), corners, 1) > 0)


def _layout(mask: NDArray[np.bool_], hull: NDArray[np.bool_]) -> dict[str, float]:
    area = mask.sum()
    filled = ndimage.binary_fill_holes(mask)
    depth = depth_of(mask)[mask]
    piece_labels, _ = ndimage.label(mask, np.ones((3, 3)))
    hole_labels, _ = ndimage.label(filled & ~mask)
    piece_areas = np.bincount(piece_labels.ravel())[1:]
    hole_areas = np.bincount(hole_labels.ravel())[1:]
    narrow, wide = np.linalg.eigvalsh(np.cov(np.nonzero(hull), bias=True)) + 1 / 12  # a pixel's own variance
    return {
        "log_area": np.log(area),
        "log_hull_area": np.log(hull.sum()),
        "solidity": filled.sum() / hull.sum(),
        "roundness": np.sqrt(narrow / wide),
        "log_depth": np.log(depth.mean()),
        "log_raggedness": np.log((depth_of(filled) == 1).sum() / (depth_of(hull) == 1).sum()),
        "log_pieces": np.log(len(piece_areas)),
        "largest_piece": piece_areas.max() / area,
        "log_holes": np.log1p(len(hole_areas)),
        "hole_share": hole_areas.sum() / filled.sum(),
    }


def _rings(grey: Floats, mask: NDArray[np.bool_], hull: NDArray[np.bool_]) -> dict[str, float]:
    """Rings of equal width follow the hull, from its rim (1) inwards."""
    depth = depth_of(hull)
    rings = np.ceil(RINGS * depth / depth.max())
    features = {}
    for number in range(1, RINGS + 1):
        ring = rings == number
        crystal = grey[ring & mask]
        features[f"ring{number}_fill"] = crystal.size / max(int(ring.sum()), 1)
        features[f"ring{number}_brightness"] = float(crystal.mean()) if crystal.size else 1.0
    return features


def _texture(grey: Floats, mask: NDArray[np.bool_]) -> dict[str, float]:
    """Percentiles of the brightness, and the detail that each wider blur removes.

    Unlike wavelet moments, this needs no solid patch, so it also serves for thin needles.
    """
    features = {f"p{share}": float(np.percentile(grey[mask], share)) for share in (10, 50, 90)}
    finer = grey[mask]
    weights = mask.astype(np.float32)
    for sigma in SIGMAS_PX:
        # Dividing by the blurred mask averages over crystal alone, so that the outline is no edge.
        total = cv2.GaussianBlur(grey, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
        share = cv2.GaussianBlur(weights, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
        coarser = np.asarray(total[mask] / share[mask], np.float32)
        detail = np.abs(finer - coarser) + FAINTEST
        features[f"sigma{sigma}_log_contrast"] = float(np.log(detail.mean()))
        features[f"sigma{sigma}_evenness"] = float(np.median(detail) / detail.mean())
        finer = coarser
    return features


def _grain(grey: Floats, mask: NDArray[np.bool_]) -> dict[str, float]:
    """The structure tensor's coherence: 1 where edges run side by side, as in needles, and near 0 in a crust."""
    slope = cv2.Scharr(grey, cv2.CV_32F, 1, 0) + 1j * cv2.Scharr(grey, cv2.CV_32F, 0, 1)
    doubled = np.asarray(slope**2)  # squaring doubles the angle, so that opposite slopes add up
    tensor = np.dstack([doubled.real, doubled.imag, np.abs(doubled)]).astype(np.float32)
    features = {}
    for sigma in GRAIN_SIGMAS_PX:
        along, across, energy = cv2.GaussianBlur(tensor, (0, 0), sigma)[mask].T
        features[f"sigma{sigma}_coherence"] = float(np.mean(np.hypot(along, across) / (energy + FAINTEST)))
    return features
