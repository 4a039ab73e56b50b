"""Holds the corners that were found against the image. A wrong grid can fit a lens model as well as the right one."""

from collections.abc import Callable
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.float64]  # (row, column, 2): a board's inner corners, in pixels

WITHIN_A_SQUARE = (0.25, 0.5, 0.75)  # where it is sampled, clear of blurred edges
LEAST_SQUARES_RIGHT = 0.9  # glints and dirt may spoil the others
LEAST_CONTRAST = 0.3  # between neighbouring squares, as a share of the usual

SAMPLES_A_SQUARE = 4  # of the surroundings
SURROUNDINGS_REACH = 1.5  # times the board's longer side, from its middle
PARALLAX_SAMPLES = SAMPLES_A_SQUARE
FAINTEST_EDGE = 0.03  # of the brightness, from sample to sample. A lens darkens towards its rim more gently.
LEAST_SAMPLES = 200
SAME_SCENE = 0.5  # as a correlation
CLEARLY_BETTER = 0.25

# The other ways to lay a grid on the same corners.
OTHER_WAYS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "turned half round": lambda plane: plane[::-1, ::-1],
    "turned a quarter round": np.rot90,
    "turned a quarter round the other way": lambda plane: np.rot90(plane, -1),
    "mirrored": np.fliplr,
    "mirrored top to bottom": np.flipud,
}


def is_a_whole_board(frame: NDArray[Any], grid: Grid) -> bool:
    """Whether the corners are neighbours, with one square between each four, and the board ends where they do.

    Asked for too few corners, a detector skips some, or picks a part of the board that differs from camera to camera.
    """
    # Two further rings of squares: the board's outermost, and what lies beyond that.
    wider = np.pad(grid, ((2, 2), (2, 2), (0, 0)), "reflect", reflect_type="odd")
    levels = _levels_in_squares(frame, wider)
    colour = 1 - 2 * (np.indices(levels.shape[:2]).sum(axis=0) % 2)
    inner = np.s_[2:-2, 2:-2]
    # Each square against the next along its row, so that uneven light does not matter.
    steps = (levels * colour[..., None])[:, :-1] + (levels * colour[..., None])[:, 1:]
    inner_steps = steps[inner]
    usual = float(np.nanmedian(inner_steps))
    if usual == 0 or np.mean((inner_steps / usual > LEAST_CONTRAST).all(axis=2)) < LEAST_SQUARES_RIGHT:
        return False
    # Beyond the board, the samples nearest to it, since the outermost squares of a larger one may be cut short.
    signed = (levels * colour[..., None] / usual).reshape(*colour.shape, 3, 3)
    above, below = signed[0, 2:-2, -1, 1], signed[-1, 2:-2, 0, 1]  # (row, column, down the square, along it)
    left, right = signed[2:-2, 0, 1, -1], signed[2:-2, -1, 1, 0]
    beyond = (above, below, left, right)
    return not any(np.mean(side[:-1] + side[1:] > LEAST_CONTRAST) > LEAST_SQUARES_RIGHT for side in beyond)


def how_it_differs(frame: NDArray[Any], grid: Grid, other_frame: NDArray[Any], other_grid: Grid) -> str | None:
    """How `frame` would have to be turned or mirrored to show the same surroundings as the other, if it would.

    The board itself looks the same either way. Featureless surroundings tell nothing, and give None.
    """
    edges, other_edges = _edges_around(frame, grid), _edges_around(other_frame, other_grid)
    scores = {way: _correlation(turn(edges), other_edges) for way, turn in OTHER_WAYS.items()}
    best = max(scores, key=scores.__getitem__)
    # What lies below the board shifts from one camera to the next. Between two belt edges, that looks like a mirror.
    shifts = product(range(-PARALLAX_SAMPLES, PARALLAX_SAMPLES + 1), repeat=2)
    as_it_is = max(_correlation(np.roll(edges, shift, axis=(0, 1)), other_edges) for shift in shifts)
    return best if scores[best] > max(SAME_SCENE, as_it_is + CLEARLY_BETTER) else None


def shows_its_way_round(frame: NDArray[Any], grid: Grid) -> bool:
    """Whether the surroundings would give away a camera that sees them turned or mirrored."""
    edges = _edges_around(frame, grid)
    likeness = max(_correlation(turn(edges), edges) for turn in OTHER_WAYS.values())
    return _correlation(edges, edges) - likeness > CLEARLY_BETTER


def _levels_in_squares(frame: NDArray[Any], grid: Grid) -> NDArray[np.float32]:
    """(row, column, sample). NaN outside the frame."""
    places = []
    for down in WITHIN_A_SQUARE:
        rows = (1 - down) * grid[:-1] + down * grid[1:]
        places += [(1 - along) * rows[:, :-1] + along * rows[:, 1:] for along in WITHIN_A_SQUARE]
    return np.dstack([_sampled(frame, place) for place in places])


def _edges_around(frame: NDArray[Any], grid: Grid) -> NDArray[np.float32]:
    """The strength of edges in a square of the board's plane about its middle. NaN on the board and out of view.

    Edges, because a thing can be bright in one band and dark in another.
    """
    rows, columns = grid.shape[:2]
    y, x = np.indices((rows, columns), dtype=np.float64)
    squares = np.column_stack([(x - x.mean()).ravel(), (y - y.mean()).ravel()])
    homography, _ = cv2.findHomography(squares, grid.reshape(-1, 2))
    reach = round(SURROUNDINGS_REACH * max(rows, columns) * SAMPLES_A_SQUARE)
    places = np.dstack(np.meshgrid(*2 * [np.arange(-reach, reach + 1) / SAMPLES_A_SQUARE]))
    square_px = float(np.linalg.norm(np.diff(grid, axis=1), axis=2).mean())
    smooth = cv2.GaussianBlur(frame.astype(np.float32), (0, 0), square_px / SAMPLES_A_SQUARE)
    levels = _sampled(smooth, cv2.perspectiveTransform(places, homography))
    slopes = np.hypot(*np.gradient(levels))
    edges = np.maximum(slopes - FAINTEST_EDGE * np.nanmedian(levels), 0)
    edges[(np.abs(places) < (columns / 2 + 1.5, rows / 2 + 1.5)).all(axis=2)] = np.nan
    return np.asarray(edges, np.float32)


def _sampled(frame: NDArray[Any], places: NDArray[Any]) -> NDArray[np.float32]:
    source, positions = frame.astype(np.float32, copy=False), places.astype(np.float32)
    return np.asarray(cv2.remap(source, positions[..., 0], positions[..., 1], cv2.INTER_LINEAR, borderValue=(np.nan,)))


def _correlation(one: NDArray[np.float32], other: NDArray[np.float32]) -> float:
    both = np.isfinite(one) & np.isfinite(other)
    if both.sum() < LEAST_SAMPLES or not (np.ptp(one[both]) and np.ptp(other[both])):
        return 0.0
    return float(np.corrcoef(one[both], other[both])[0, 1])
