"""One camera's radial distortion, fitted together with its views of a flat board."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from calibration.corners import Points

# With less of the frame covered, further terms fit the board and go wild outside it.
FULL_MODEL_COVERAGE = 0.3


@dataclass(frozen=True)
class Lens:
    """pixel = centre + d * (1 + k1 r^2 + k2 r^4), where d = ideal - centre and r = |d| / radius."""

    centre_x_px: float
    centre_y_px: float
    radius_px: float  # half the frame's diagonal
    k1: float = 0.0
    k2: float = 0.0

    @cached_property
    def _turning_r2(self) -> float:
        """The r² past which the polynomial turns back, and far things would reappear inside the frame."""
        roots = np.roots([5 * self.k2, 3 * self.k1, 1])
        positive = [float(root.real) for root in roots if root.imag == 0 and root.real > 0]
        return min(positive, default=np.inf)

    def distort(self, ideal: Points) -> Points:
        x, y = ideal[..., 0] - self.centre_x_px, ideal[..., 1] - self.centre_y_px
        r2 = np.minimum((x * x + y * y) / self.radius_px**2, self._turning_r2)
        scale = 1 + r2 * (self.k1 + r2 * self.k2)
        return np.moveaxis(np.array([self.centre_x_px + x * scale, self.centre_y_px + y * scale]), 0, -1)


def transform(homography: Points, points: Points) -> Points:
    """Apply a 3 x 3 homography to (..., 2) points; those behind the camera end up far outside its frame."""
    return cartesian(homogeneous(homography, points)).reshape(points.shape)


def homogeneous(homographies: Points, points: Points) -> Points:
    """Homographies (..., 3, 3) times the points, as (..., 3, n). NumPy is far quicker at long rows than at pairs."""
    homographies = homographies.astype(np.result_type(points, np.float32))  # so that single precision stays single
    return homographies[..., :2] @ points.reshape(-1, 2).T + homographies[..., 2:]


def cartesian(projected: Points) -> Points:
    """The points (n, 2) that homogeneous coordinates (3, n) stand for."""
    return np.asarray(projected[:2] / np.maximum(projected[2], 1e-9)).T


@dataclass(frozen=True)
class LensFit:
    lens: Lens
    homographies: list[Points]  # one a view: board millimetres to ideal pixels
    residual_px: float  # root mean square distance of the corners from the model
    corners: Points  # of the first view
    coverage: float  # share of the frame inside the hull of all corners


def fit_lens(board_mm: Points, views: list[Points], shape: tuple[int, int]) -> LensFit:
    """Fit to the board's corners (n, 2) in millimetres, and to the pixels (n, 2) where each view shows them."""
    from scipy.optimize import least_squares

    height, width = shape
    hull = cv2.convexHull(np.concatenate(views).astype(np.float32))
    coverage = cv2.contourArea(hull) / (width * height)
    radius = float(np.hypot(width, height) / 2)
    terms = 4 if coverage >= FULL_MODEL_COVERAGE else 1

    def unpack(parameters: Points) -> tuple[Lens, list[Points]]:
        """The lens's `terms` come first, then eight entries of each view's homography, whose ninth is 1."""
        k1, k2, shift_x, shift_y = np.pad(parameters[:terms], (0, 4 - terms)).tolist()
        lens = Lens((width - 1) / 2 + shift_x * radius, (height - 1) / 2 + shift_y * radius, radius, k1, k2)
        return lens, [np.append(eight, 1).reshape(3, 3) for eight in parameters[terms:].reshape(-1, 8)]

    def errors(parameters: Points) -> Points:
        lens, homographies = unpack(parameters)
        pairs = zip(homographies, views, strict=True)
        misses = [(lens.distort(transform(homography, board_mm)) - view).ravel() for homography, view in pairs]
        # A weak pull towards a perfect lens settles what the corners leave open.
        return np.concatenate([*misses, parameters[:terms]])

    start = [np.zeros(terms), *(cv2.findHomography(board_mm, view)[0].ravel()[:8] for view in views)]
    solution = least_squares(errors, np.concatenate(start), x_scale="jac")
    residual_px = float(np.sqrt(2 * np.mean(solution.fun[:-terms] ** 2)))
    lens, homographies = unpack(solution.x)
    return LensFit(lens, homographies, residual_px, views[0], coverage)
