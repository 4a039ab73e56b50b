"""Finds a checkerboard's inner corners, in an order that all cameras share."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.board_checks import is_a_whole_board

Points = NDArray[np.float64]


@dataclass(frozen=True)
class Board:
    columns: int  # inner corners
    rows: int
    square_mm: float

    @property
    def symmetric(self) -> bool:
        """Whether the board looks the same after half a turn."""
        return (self.columns + self.rows) % 2 == 0

    def corners_mm(self) -> Points:
        """(rows * columns, 2), row by row, about the board's centre."""
        y, x = np.indices((self.rows, self.columns), dtype=np.float64)
        return np.asarray(np.column_stack([x.ravel() - x.mean(), y.ravel() - y.mean()]) * self.square_mm)


def find_corners(frame: NDArray[Any], board: Board, like: Points | None = None) -> Points | None:
    """Pixel positions (rows * columns, 2) in the order of `Board.corners_mm`, or None without just that board.

    The colour of the first square fixes which end of the board comes first, whichever way up the camera is.
    A symmetric board has no such mark. Its rows run most nearly as they do in `like`, the corners in another camera,
    or else from left to right.
    """
    smooth = cv2.medianBlur(frame.astype(np.float32), 3)  # hot and dead pixels would set the contrast
    grey = np.asarray(255 * (smooth - smooth.min()) / max(np.ptp(smooth), 1e-9), dtype=np.uint8)
    grid = _detect(grey, board)
    if grid is None:
        return None
    grid = _refine(frame, grid)
    along = grid[0, -1] - grid[0, 0]
    down = grid[-1, 0] - grid[0, 0]
    is_mirrored = along[0] * down[1] < along[1] * down[0]
    if is_mirrored:
        grid = grid[::-1]
    quarter_turns = (0, 1, 2, 3) if board.rows == board.columns else (0, 2)
    turns = [np.rot90(grid, quarters) for quarters in quarter_turns]
    if board.symmetric:
        heading = np.array([1.0, 0]) if like is None else like[board.columns - 1] - like[0]
        best = max(turns, key=lambda turn: (turn[:, -1] - turn[:, 0]).mean(axis=0) @ heading)
    else:
        best = min(turns, key=lambda turn: _even_squares_level(grey, turn))
    return best.reshape(-1, 2)


def _detect(grey: NDArray[np.uint8], board: Board) -> Points | None:
    """(rows, columns, 2), by the quick detector or else by the thorough one."""
    for detector in (cv2.findChessboardCorners, partial(cv2.findChessboardCornersSB, flags=cv2.CALIB_CB_EXHAUSTIVE)):
        found, corners = detector(grey, (board.columns, board.rows))
        if found and is_a_whole_board(grey, grid := np.reshape(corners, (board.rows, board.columns, 2)).astype(float)):
            return grid
    return None


def _refine(frame: NDArray[Any], grid: NDArray[Any]) -> Points:
    """Move each corner c to where I(c + d) = I(c - d), by Gauss-Newton.

    A corner keeps that symmetry when blur and saturation make its white squares grow, and its edges do not.
    """
    from scipy.ndimage import map_coordinates

    spacing_px = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
    reach = int(np.clip(0.3 * spacing_px, 2, 10))
    smooth = cv2.GaussianBlur(frame.astype(np.float32), (0, 0), 1.0)
    planes = (smooth, *np.gradient(smooth))
    side = 2 * reach + 1
    offsets = np.indices((side, side)).reshape(2, 1, -1) - reach
    corners = grid.reshape(-1, 2).T[::-1, :, None].astype(np.float64)  # (y and x, corner, 1)
    for _ in range(6):
        around = np.array([map_coordinates(plane, corners + offsets, order=1, mode="nearest") for plane in planes])
        miss, *slopes = around - around[..., ::-1]  # reversed, the offsets d become -d
        step = np.linalg.pinv(np.stack(slopes, axis=-1)) @ miss[..., None]
        corners -= step.transpose(1, 0, 2).clip(-1, 1)
    return np.asarray(corners[::-1, :, 0].T.reshape(grid.shape))


def _even_squares_level(grey: NDArray[np.uint8], grid: Points) -> float:
    """The mean grey at the middles of the squares that have the first square's colour."""
    x, y = np.rint((grid[:-1, :-1] + grid[1:, 1:]) / 2).astype(int).transpose(2, 0, 1)
    is_even = np.indices(x.shape).sum(axis=0) % 2 == 0
    return float(grey[y, x][is_even].mean())
