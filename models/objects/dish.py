"""Finds a Petri dish."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.measure import CircleModel, ransac

from models.core.arrays import Floats
from models.core.errors import UnmeasurableError

Mask = NDArray[np.bool_]
Labels = NDArray[np.int32]  # 0 for the agar, then a number for each colony

SEARCH_PX = 400  # the shorter side of the image in which the rim is sought
SMALLEST_RADIUS = 0.25  # of that side
LEAST_DEGREES = 120  # of the rim that must be seen
MAD_TO_SIGMA = 1.4826  # a normal distribution's standard deviation over its median absolute deviation


@dataclass(frozen=True)
class Circle:
    x: float
    y: float
    radius: float

    def mask(self, shape: tuple[int, ...]) -> Mask:
        y, x = np.ogrid[: shape[0], : shape[1]]
        return np.asarray((x - self.x) ** 2 + (y - self.y) ** 2 <= self.radius**2)


def find_dish(cube: Floats) -> Circle:
    """The largest circle in a finite cube."""
    scale = SEARCH_PX / min(cube.shape[1:])
    gray = cv2.resize(cube.mean(axis=0), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    # The root lifts the edge of a dim dish beside bright colonies.
    gray = cv2.GaussianBlur(np.sqrt(gray - gray.min()), (0, 0), 1)
    image = cv2.normalize(gray, gray, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    least = round(SMALLEST_RADIUS * SEARCH_PX / 2)
    rough = cv2.HoughCircles(
        cv2.pyrDown(image), cv2.HOUGH_GRADIENT_ALT, 1.5, 1, param1=200, param2=0.8, minRadius=least
    )
    if rough is None:
        raise UnmeasurableError("no dish was found")
    # A rim is several rings, which the transform mixes up. So fit to the outermost edge at each degree.
    x, y, radius = max(2 * rough[0], key=lambda circle: circle[2])
    centre = complex(x, y)
    edges = np.argwhere(cv2.Canny(image, 25, 50)) @ np.array([1j, 1]) - centre  # as x + iy
    near_the_rim = edges[np.abs(np.abs(edges) / radius - 1) < 0.25]
    outermost_first = near_the_rim[np.argsort(-np.abs(near_the_rim))]
    _, first_at_each_degree = np.unique(np.angle(outermost_first, deg=True).round(), return_index=True)
    points = outermost_first[first_at_each_degree] + centre
    if len(points) >= LEAST_DEGREES:
        xy = np.column_stack([points.real, points.imag])
        fit, on_rim = ransac(xy, CircleModel, min_samples=3, residual_threshold=2, max_trials=100, rng=0)
        if fit and on_rim.sum() >= LEAST_DEGREES:
            return Circle(*(float(length) / scale for length in (*fit.center, fit.radius)))
    raise UnmeasurableError("no dish was found")


def spread(deviations: Floats) -> float:
    """A standard deviation about zero that colonies hardly affect."""
    return MAD_TO_SIGMA * float(np.median(np.abs(deviations)))


def unlike_agar(cube: Floats, area: Circle) -> Floats:
    """(band, y, x): each band less a quadratic surface fitted to the agar.

    The agar is whatever most of the area's edge shows. Each pass fits the pixels that are like the last fit.
    """
    y, x = (np.indices(cube.shape[1:]) / area.radius - 1).astype(np.float32)
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    places = np.flatnonzero(area.mask(x.shape))
    places = places[:: max(1, len(places) // 5000)]
    sampled_terms = terms.reshape(len(terms), -1)[:, places].T
    pixels = cube.reshape(len(cube), -1)[:, places].T
    squared_radii = sampled_terms[:, 3] + sampled_terms[:, 5]  # x * x + y * y
    edge = squared_radii > 0.8
    fitted = np.median(pixels[edge], axis=0)
    for _ in range(5):
        distance = np.linalg.norm(pixels - fitted, axis=1)
        agar = distance <= 3 * spread(distance[edge])
        weights = np.linalg.lstsq(sampled_terms[agar], pixels[agar])[0]
        fitted = sampled_terms @ weights
    return np.asarray(cube - np.tensordot(weights.T, terms, 1), np.float32)
