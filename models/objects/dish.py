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
MAD_TO_SIGMA = 1.4826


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
    points = np.argwhere(cv2.Canny(image, 25, 50)) @ np.array([1j, 1]) - complex(x, y)
    points = points[np.abs(np.abs(points) / radius - 1) < 0.25]
    points = points[np.argsort(-np.abs(points))]
    points = points[np.unique(np.angle(points, deg=True).round(), return_index=True)[1]] + complex(x, y)
    if len(points) >= LEAST_DEGREES:
        fit, on_rim = ransac(np.column_stack([points.real, points.imag]), CircleModel, 3, 2, max_trials=100, rng=0)
        if fit and on_rim.sum() >= LEAST_DEGREES:
            return Circle(*(float(each) / scale for each in (*fit.center, fit.radius)))
    raise UnmeasurableError("no dish was found")


def spread(deviations: Floats) -> float:
    """A standard deviation about zero that colonies hardly affect."""
    return MAD_TO_SIGMA * float(np.median(np.abs(deviations)))


def unlike_agar(cube: Floats, area: Circle) -> Floats:
    """Each band less a smooth surface through the agar, which is whatever most of the area's edge shows."""
    y, x = (np.indices(cube.shape[1:]) / area.radius - 1).astype(np.float32)
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    places = np.flatnonzero(area.mask(x.shape))
    places = places[:: max(1, len(places) // 5000)]
    known, pixels = terms.reshape(len(terms), -1)[:, places].T, cube.reshape(len(cube), -1)[:, places].T
    edge = known[:, 3] + known[:, 5] > 0.8
    fitted = np.median(pixels[edge], axis=0)
    for _ in range(5):
        distance = np.linalg.norm(pixels - fitted, axis=1)
        agar = distance <= 3 * spread(distance[edge])
        weights = np.linalg.lstsq(known[agar], pixels[agar])[0]
        fitted = known @ weights
    return np.asarray(cube - np.tensordot(weights.T, terms, 1), np.float32)
