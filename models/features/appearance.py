"""A wide description of an object against a clear background, whichever way it is turned."""

from collections.abc import Collection, Iterator
from typing import Any, ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.morphology import skeletonize

from models.core.describer import Describer
from models.core.findings import Region

Plane = NDArray[Any]
Features = Iterator[tuple[str, Any]]

PAD_PX = 4
TINY = 1e-4
PIXEL_VARIANCE = 1 / 12  # of the places within one pixel, along one axis


class Appearance(Describer):
    """Takes transmittance, where the background is 1. Sizes and energies are logarithms, as they span decades."""

    needs_scale: ClassVar[bool] = True

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        mask = np.pad(region.mask, PAD_PX)
        shade = np.pad(1 - np.nan_to_num(region.planes.mean(axis=0), nan=1), PAD_PX).astype(np.float32)
        mass = (np.abs(shade) + TINY) * mask  # above 0 on the whole object, and 0 outside it
        groups = _colour(region), _silhouettes(mass), _profiles(shade, mass), _grains(mass), _texture(shade, mask)
        return {f"appearance_{name}": float(value) for group in groups for name, value in group}


def _spread(name: str, values: Plane, percents: tuple[int, ...]) -> Features:
    ranks = np.array(percents) * (values.size - 1) // 100
    for percent, value in zip(percents, np.sort(values)[ranks], strict=True):
        yield f"{name}_p{percent:02}", value
    yield f"{name}_std", values.std()


def _colour(region: Region) -> Features:
    pixels = region.planes[:, region.mask]
    grey = pixels.mean(axis=0)
    yield from _spread("grey", grey, (0, 10, 25, 50, 75, 90, 100))
    if len(pixels) > 1:
        for band, values in zip(region.bands, pixels, strict=True):
            tint = (values - grey).round(5)  # or grey saved as colour would give features of rounding errors
            yield from _spread(f"tint_{band}", tint, (5, 50, 95))


def _silhouettes(mass: Plane) -> Features:
    """The shape of the whole, of the body and of the densest core."""
    for name, share in (("whole", 0), ("body", 0.3), ("core", 0.65)):
        mask = (mass > share * mass.max()).astype(np.uint8)
        area = np.count_nonzero(mask)
        contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        hull = cv2.convexHull(np.concatenate(contours))
        hull_area = cv2.contourArea(hull) + cv2.arcLength(hull, closed=True) / 2 + 1
        perimeter = sum(cv2.arcLength(contour, closed=True) + np.pi for contour in contours)
        moments = cv2.moments(mask, binaryImage=True)
        covariance = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / area
        width, length = np.sqrt(np.linalg.eigvalsh(covariance) + PIXEL_VARIANCE)
        depth = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE).max()
        sizes = {
            "area": area,
            "length": length,
            "width": width,
            "elongation": length / width,
            "depth": depth,
            "roughness": perimeter**2 / area,
            "contours": len(contours),
        }
        for key, value in sizes.items():
            yield f"{name}_{key}", np.log(value)
        yield f"{name}_solidity", area / hull_area
        yield f"{name}_share", area / np.count_nonzero(mass)
        if name != "core":
            skeleton = skeletonize(mask).astype(np.uint8)
            neighbours = cv2.boxFilter(skeleton, -1, (3, 3), normalize=False)[skeleton > 0] - 1
            yield f"{name}_skeleton", neighbours.size / area
            yield f"{name}_tips", np.log1p(np.sum(neighbours == 1))
            yield f"{name}_forks", np.log1p(np.sum(neighbours > 2))


def _profiles(shade: Plane, mass: Plane) -> Features:
    """How the matter lies around its centre, and along its longest axis."""
    rows, columns = np.nonzero(mass)
    weights = mass[rows, columns] / mass.sum()
    places = columns + 1j * rows  # x + iy, so that turning is a multiplication
    centre = (weights * places).sum()
    places -= centre
    radii = np.abs(places)
    gyration = np.sqrt((weights * radii**2).sum() + 2 * PIXEL_VARIANCE)
    yield "mass", np.log(mass.sum())
    yield "reach", np.log(radii.max() / gyration + 1)
    yield "off_centre", np.abs(places.mean()) / gyration
    rings = np.minimum(radii / gyration * 2.5, 5).astype(int)
    for ring_number, share in enumerate(np.bincount(rings, weights, minlength=6)):
        yield f"ring_{ring_number}", np.sqrt(share)
    for k in range(1, 7):
        turns = (places / (radii + TINY)) ** k
        yield f"harmonic_{k}", np.abs((weights * turns).sum())
        yield f"outer_harmonic_{k}", np.abs((radii * turns).sum()) / (radii.sum() + TINY)
    axis_angle = np.angle((weights * places**2).sum()) / 2
    upright = places * np.exp(-1j * axis_angle)
    along = upright.real / np.sqrt((weights * upright.real**2).sum() + PIXEL_VARIANCE)
    across = upright.imag / np.sqrt((weights * upright.imag**2).sum() + PIXEL_VARIANCE)
    for a, b in ((3, 0), (4, 0), (0, 3), (0, 4), (2, 1), (1, 2), (2, 2)):
        yield f"moment_{a}{b}", np.log1p(np.abs((weights * along**a * across**b).sum()))
    y, x = np.indices(shade.shape)
    distances = np.hypot(x - centre.real, y - centre.imag)
    for radius in (1, 3, 5, 8):
        ring = np.exp(-np.minimum((distances - radius) ** 2, 50))
        yield f"shade_at_{radius}", (ring * shade).sum() / ring.sum()


def _grains(mass: Plane) -> Features:
    """The matter that openings of growing size leave, and that closings add."""
    for radius in (1, 2, 3, 5):
        y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
        disc = (np.hypot(y, x) <= radius + 0.3).astype(np.uint8)
        yield f"opened_{radius}", cv2.morphologyEx(mass, cv2.MORPH_OPEN, disc).sum() / mass.sum()
        yield f"closed_{radius}", np.log(cv2.morphologyEx(mass, cv2.MORPH_CLOSE, disc).sum() / mass.sum())


def _texture(shade: Plane, mask: Plane) -> Features:
    """Edges, ridges and spots at three scales."""
    contrast = np.abs(shade[mask]).max() + TINY
    for scale, sigma in (("fine", 0.6), ("medium", 1.2), ("coarse", 2.4)):
        smooth = cv2.GaussianBlur(shade, (0, 0), sigma)
        orders = (1, 0), (0, 1), (2, 0), (0, 2), (1, 1)
        x, y, xx, yy, xy = (cv2.Sobel(smooth, -1, dx, dy)[mask] / contrast for dx, dy in orders)
        slope = np.hypot(x, y)
        bend = xx + yy  # the sum of the Hessian's eigenvalues
        ridge = np.hypot(xx - yy, 2 * xy)  # their difference
        energies = {
            "slope": slope.mean(),
            "steepest": slope.max(),
            "bend": bend.std(),
            "ridge": ridge.mean(),
            "dark_spot": np.maximum(-bend - ridge, 0).mean(),
            "light_spot": np.maximum(bend - ridge, 0).mean(),
        }
        for name, value in energies.items():
            yield f"{scale}_{name}", np.log(value + 0.01)
        yield f"{scale}_coherence", np.abs(((x + 1j * y) ** 2).sum()) / ((slope**2).sum() + TINY)
