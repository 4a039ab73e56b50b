"""Where each camera sees each point of a common grid in millimetres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.board_checks import how_it_differs
from calibration.corners import Board, Points, find_corners
from calibration.errors import CalibrationError
from calibration.lens import Lens, LensFit, cartesian, fit_lens, homogeneous, transform

MAX_RESIDUAL_PX = 1.0
MAX_GRID_PIXELS = 50_000_000
NODES_ALONG = 160  # a frame's longer side

Heights = float | NDArray[np.floating]  # one for all points, or one for each


@dataclass(frozen=True)
class BoardView:
    name: str  # for messages
    frames: NDArray[Any]  # (band, y, x)
    height_mm: float | None = None


@dataclass(frozen=True)
class Grid:
    left_mm: float  # the centre of the first pixel
    top_mm: float
    mm_per_px: float
    rows: int
    columns: int


@dataclass(frozen=True)
class Geometry:
    frame_shape: tuple[int, int]
    lenses: tuple[Lens, ...]
    heights_mm: tuple[float, ...]  # the first is the plane of the first board
    homographies: Points  # (height, band, 3, 3): grid millimetres to ideal pixels
    grid: Grid

    @property
    def node_step_px(self) -> int:
        """The spacing of the nodes: the grid's pixels at which smooth things, such as maps and heights, are found."""
        return max(1, max(self.frame_shape) // NODES_ALONG)

    @cached_property
    def nodes_mm(self) -> Points:
        """(y, x, 2). They reach just beyond the grid."""
        grid = self.grid
        step = self.node_step_px
        x, y = (np.arange(side // step + 2) * step * grid.mm_per_px for side in (grid.columns, grid.rows))
        return np.dstack(np.meshgrid(x + grid.left_mm, y + grid.top_mm))

    def pixels(self, points_mm: Points, height_mm: Heights | None = None) -> Points:
        """Where each camera sees points (..., 2) at one height, or each at its own: (band, ..., 2)."""
        return np.stack(self.pixels_by_band(len(self.lenses) * [points_mm], height_mm))

    def pixels_by_band(self, points_mm: Sequence[Points], height_mm: Heights | None = None) -> list[Points]:
        """Like `pixels`, but each band has points of its own, as when the part moves between exposures.

        A pinhole's homography H = K [r1, r2, t + z r3] is linear in the height z.
        """
        if height_mm is None or len(self.heights_mm) == 1:
            ideal = list(map(transform, self.homographies[0], points_mm))
        else:
            weights = height_weights(self.heights_mm, np.ravel(height_mm))
            ideal = list(map(partial(_between_planes, weights), self.homographies.swapaxes(0, 1), points_mm))
        return [lens.distort(points) for lens, points in zip(self.lenses, ideal, strict=True)]

    def sightlines(self, points_mm: Points, height_mm: float) -> Points:
        """How far (..., 2) the cameras' mean line of sight through each point moves as it rises a millimetre."""
        weights = height_weights(self.heights_mm, np.array([height_mm, height_mm + 1]))
        here, higher = np.tensordot(weights.T, self.homographies, axes=1)
        rises = np.linalg.solve(higher, here)
        return transform((rises / rises[:, 2:, 2:]).mean(axis=0), points_mm) - points_mm


def _between_planes(weights: Points, homographies: Points, points_mm: Points) -> Points:
    """Apply to points (..., 2) the blend of one camera's homographies (height, 3, 3) that `weights` gives for each."""
    on_planes = homogeneous(homographies, points_mm)
    blended = (weights.astype(on_planes.dtype, copy=False)[:, None] * on_planes).sum(axis=0)
    return cartesian(blended).reshape(points_mm.shape)


def height_weights(calibrated_mm: Sequence[float], heights_mm: NDArray[np.floating]) -> Points:
    """Weights (calibrated, ...) that interpolate between the two nearest, and extrapolate beyond the ends."""
    order = np.argsort(calibrated_mm)
    rising_mm = np.take(calibrated_mm, order).tolist()
    # How much of each step between two calibrated heights lies below. The first and last steps go on for ever.
    climbed = [(heights_mm - low) / (high - low) for low, high in pairwise(rising_mm)]
    for step in range(1, len(climbed)):
        climbed[step - 1] = np.minimum(climbed[step - 1], 1)
        climbed[step] = np.maximum(climbed[step], 0)
    ends = [np.ones_like(climbed[0]), *climbed, np.zeros_like(climbed[0])]
    rising_weights = np.array([step_below - step_above for step_below, step_above in pairwise(ends)])
    return rising_weights[np.argsort(order)]


def fit_geometry(
    views: Sequence[BoardView], board: Board, mm_per_px: float | None = None
) -> tuple[Geometry, list[LensFit]]:
    """The first view and those with a height each define a plane; the others only refine the lenses."""
    planes = _planes(views)
    bands, rows, columns = views[0].frames.shape
    shape = (rows, columns)
    corners = [_corners(view, board, views[0]) for view in views]
    fits = [fit_lens(board.corners_mm(), [view[band] for view in corners], shape) for band in range(bands)]
    for band, fit in enumerate(fits, 1):
        if fit.residual_px > MAX_RESIDUAL_PX:
            raise CalibrationError(
                f"in band {band} the corners lie {fit.residual_px:.1f} px from the best lens model; "
                "check that the board is flat, still and in focus, and that the corner count is right"
            )
    homographies = np.array([[fit.homographies[view] for fit in fits] for view in planes.values()])
    homographies[0] = homographies[0] @ _upright(homographies[0, 0])
    for plane in homographies[1:]:
        plane[:] = _onto_first_plane(plane, homographies[0], shape)
    # Linearised at the board, where the homography is known best.
    own_mm_per_px = float(np.mean([_mm_per_px(homography) for homography in homographies.reshape(-1, 3, 3)]))
    unsized = Grid(0, 0, own_mm_per_px, 0, 0)
    geometry = Geometry(shape, tuple(fit.lens for fit in fits), tuple(planes), homographies, unsized)
    return replace(geometry, grid=_common_view(geometry, mm_per_px or own_mm_per_px)), fits


def _planes(views: Sequence[BoardView]) -> dict[float, int]:
    """Which view defines each height."""
    if views[0].height_mm is None and any(view.height_mm is not None for view in views):
        raise CalibrationError(f"{views[0].name}: other boards have a height, so give the first one too")
    planes = {views[0].height_mm or 0.0: 0}
    for index, view in enumerate(views):
        if view.height_mm is not None:
            planes.setdefault(view.height_mm, index)
    return planes


def _corners(view: BoardView, board: Board, first: BoardView) -> list[Points]:
    if view.frames.shape != first.frames.shape:
        raise CalibrationError(
            f"{view.name} has (bands, rows, columns) {view.frames.shape}, but {first.name} has {first.frames.shape}"
        )
    corners: list[Points] = []
    for band, frame in enumerate(view.frames, 1):
        found = find_corners(frame, board, like=corners[0] if corners else None)
        if found is None:
            raise CalibrationError(
                f"{view.name}: band {band} shows no board with {board.columns} x {board.rows} inner corners; "
                "count the corners where four squares meet, and keep the whole board in view"
            )
        corners.append(found)
    _check_same_scene(view, board, corners)
    return corners


def _check_same_scene(view: BoardView, board: Board, corners: list[Points]) -> None:
    first, *others = (points.reshape(board.rows, board.columns, 2) for points in corners)
    for band, (frame, grid) in enumerate(zip(view.frames[1:], others, strict=True), 2):
        if how := how_it_differs(frame, grid, view.frames[0], first):
            raise CalibrationError(
                f"{view.name}: around the board, band {band} shows the scene of band 1 {how}; use a board with one "
                "odd and one even count of corners, and let no camera mirror its picture"
            )


def _mm_per_px(homography: Points) -> float:
    origin, right, down = transform(homography, np.array([[0.0, 0], [1, 0], [0, 1]]))
    return float(abs(np.linalg.det([right - origin, down - origin])) ** -0.5)


def _rigid(angle: float, shift: Points) -> Points:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, shift[0]], [sin, cos, shift[1]], [0, 0, 1]])


def _upright(homography: Points) -> Points:
    """The quarter turns after which the grid lies the way that the first camera sees it."""
    origin, right = transform(homography, np.array([[0.0, 0], [1, 0]]))
    dx, dy = right - origin
    angle = np.arctan2(dy, dx)
    return _rigid(-np.round(angle / (np.pi / 2)) * np.pi / 2, np.zeros(2))


def _onto_first_plane(plane: Points, first: Points, shape: tuple[int, int]) -> Points:
    """Undo the shift and turn of a board that was laid down anew, and match the homographies' scale."""
    y, x = np.meshgrid(*(np.linspace(0.25, 0.75, 3) * side for side in shape))
    pixels = np.column_stack([x.ravel(), y.ravel()])

    def on_the_board(homographies: Points) -> NDArray[np.complex128]:
        """Where each camera's `pixels` lie on a board, in millimetres as x + iy."""
        places = [cv2.perspectiveTransform(pixels[None], np.linalg.inv(homography))[0] for homography in homographies]
        return np.asarray(np.concatenate(places) @ np.array([1, 1j]))

    here = on_the_board(plane)
    there = on_the_board(first)
    angle = np.angle(np.vdot(there - there.mean(), here - here.mean()))
    shift = here.mean() - there.mean() * np.exp(1j * angle)
    moved = plane @ _rigid(angle, np.array([shift.real, shift.imag]))
    scale = np.linalg.norm(first[:, :2, :2], axis=(1, 2)) / np.linalg.norm(moved[:, :2, :2], axis=(1, 2))
    return np.asarray(moved * scale[:, None, None])


def _common_view(geometry: Geometry, mm_per_px: float) -> Grid:
    """The smallest grid around all that every camera sees, within a frame's diagonal of the board."""
    rows, columns = geometry.frame_shape
    reach_mm = np.hypot(rows, columns) * geometry.grid.mm_per_px
    steps_mm = np.linspace(-reach_mm, reach_mm, 801)
    points = np.dstack(np.meshgrid(steps_mm, steps_mm))
    pixels = geometry.pixels(points, min(geometry.heights_mm))
    in_frame = (pixels >= 0) & (pixels <= (columns - 1, rows - 1))
    seen = points[in_frame.all(axis=(0, -1))]
    width, height = np.ceil(np.ptp(seen, axis=0) / mm_per_px).astype(int).tolist()
    if not 16 * 16 <= width * height <= MAX_GRID_PIXELS:
        raise CalibrationError(
            f"{mm_per_px:g} mm per pixel would make a grid of {width} x {height}; "
            f"the cameras' own resolution is {geometry.grid.mm_per_px:.3g} mm per pixel"
        )
    left_mm, top_mm = seen.min(axis=0).tolist()
    return Grid(left_mm, top_mm, mm_per_px, height, width)
