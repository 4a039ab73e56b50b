"""Finds, place by place, how far the bands of a capture lie apart.

What stands nearer the cameras is displaced more, in each band along that band's own direction. So one number
a place, the parallax p, describes all bands: band b shows at x + offset_b + p * direction_b what belongs at x.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.corners import Points
from calibration.references import Floats

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # may spread work over threads
Window = tuple[slice, slice]

CELL_PX = 4  # the parallax is found for squares of this side
SWEEP_STEP_PX = 0.7  # how far the most displaced band moves from one trial to the next
WINDOW_CELLS = 1.6  # the standard deviation of the window in which the bands are compared
STRIP_PIXELS = 60_000  # a strip of all bands stays in the cache
MOST_CORRECTION_PX = 0.7  # in one refinement; beyond it the straight-line estimate means nothing
CLEAR_CORRELATION = 0.6  # between the bands' patterns; a place with less counts for less
BARE_SHARE = 0.05  # a place with less than this share of the usual pattern mostly follows its surroundings


@dataclass(frozen=True)
class Displacement:
    """How the bands can move, in pixels. The longest direction is one pixel long."""

    offsets: Points  # (band, 2)
    directions: Points  # (band, 2)
    least: float  # parallax
    most: float


@dataclass(frozen=True)
class Search:
    """A sweep over the whole range, and then refinements.

    A shift by part of a pixel blurs a pattern and weakens it, so the bands' plain product favours whole pixels.
    Their correlation does not, and starts nearer the truth.
    """

    by_correlation: bool
    refinements: int


@dataclass(frozen=True)
class Parallax:
    cells: Floats  # (y, x)
    weights: Floats  # how much pattern each cell has to go by


def find_parallax(
    patterns: Sequence[Floats], displacement: Displacement, search: Search, map_tiles: Map = map
) -> Parallax:
    """`patterns` (y, x) are alike in all bands, around zero, and have sides that are multiples of `CELL_PX`."""
    found, trust = _sweep(patterns, displacement, search.by_correlation, map_tiles)
    for _ in range(search.refinements):
        cells, weights = _refine(patterns, displacement, found.cells, map_tiles)
        weights *= trust
        found = Parallax(_filled_in(cells, weights).clip(displacement.least, displacement.most), weights)
    return found


def aligned(
    patterns: Sequence[Floats], displacement: Displacement, cells: Floats, window: Window, map_tiles: Map = map
) -> Floats:
    """The patterns (band, y, x) laid over each other, within a window."""
    own_x, own_y = (places[window] for places in _places(*patterns[0].shape))
    parallax = _enlarged(cells, window)
    moved = np.empty((len(patterns), *parallax.shape), np.float32)

    def move(band: int) -> None:
        direction_x, direction_y = displacement.directions[band].tolist()
        offset_x, offset_y = displacement.offsets[band].tolist()
        x = cv2.addWeighted(parallax, direction_x, own_x, 1, offset_x)
        y = cv2.addWeighted(parallax, direction_y, own_y, 1, offset_y)
        cv2.remap(patterns[band], x, y, cv2.INTER_LINEAR, moved[band])

    list(map_tiles(move, range(len(patterns))))
    return moved


def _enlarged(cells: Floats, window: Window) -> Floats:
    """The cells' values at the pixels of a window."""
    rows, columns = window
    first = max(rows.start // CELL_PX - 1, 0)
    around = cells[first : rows.stop // CELL_PX + 2]
    enlarged = cv2.resize(around, None, fx=CELL_PX, fy=CELL_PX, interpolation=cv2.INTER_LINEAR)
    return np.asarray(enlarged[rows.start - first * CELL_PX : rows.stop - first * CELL_PX, columns])


def _sweep(
    patterns: Sequence[Floats], displacement: Displacement, by_correlation: bool, map_tiles: Map
) -> tuple[Parallax, Floats]:
    """Try the whole range at half size, and take for each place the trial at which the bands agree best.

    Also gives each cell's trust, from 0 to 1: noise has slopes too, but other ones in each band.
    """
    count = max(3, 1 + int(np.ceil((displacement.most - displacement.least) / SWEEP_STEP_PX)))
    trials, step = np.linspace(displacement.least, displacement.most, count, retstep=True)

    farthest_px = np.abs(displacement.offsets).max() + np.abs(trials).max()
    border = int(farthest_px / 2) + 2
    halves = list(map_tiles(lambda pattern: np.pad(_shrunk(pattern, 2), border), patterns))
    shape = (patterns[0].shape[0] // 2, patterns[0].shape[1] // 2)

    def agreement(parallax: float) -> tuple[Floats, Floats]:
        """The sum over all pairs of bands of their product, and what it would be if they were all alike."""
        total = np.zeros(shape, np.float32)
        squares = np.zeros(shape, np.float32)
        shifts = (displacement.offsets + parallax * displacement.directions) / 2
        for half, shift in zip(halves, shifts, strict=True):
            moved = _shifted(half, shift, shape)
            total += moved
            cv2.accumulateSquare(moved, squares)
        square_of_sum = _windowed(_shrunk(total * total, CELL_PX // 2))
        sum_of_squares = _windowed(_shrunk(squares, CELL_PX // 2))
        return square_of_sum - sum_of_squares, (len(halves) - 1) * sum_of_squares

    scores, perfect = np.array(list(map_tiles(agreement, trials))).swapaxes(0, 1)
    correlations = scores / np.maximum(perfect, 1e-12)
    merits = correlations if by_correlation else scores
    middle = merits.argmax(axis=0).clip(1, count - 2)
    before, best, after = (np.take_along_axis(merits, middle[None] + side, axis=0)[0] for side in (-1, 0, 1))
    # The top of the parabola through those three, in steps from the middle one.
    vertex = 0.5 * (after - before) / np.maximum(2 * best - before - after, 1e-9)
    cells = (trials[middle] + step * vertex.clip(-1, 1)).astype(np.float32)
    correlation = correlations.max(axis=0).clip(0)
    trust = np.square(correlation / CLEAR_CORRELATION).clip(0, 1)
    weights = trust * np.ptp(scores, axis=0)
    return Parallax(_filled_in(cells, weights), weights), trust


def _refine(
    patterns: Sequence[Floats], displacement: Displacement, cells: Floats, map_tiles: Map
) -> tuple[Floats, Floats]:
    """One least-squares step from a nearly right parallax, after Lucas and Kanade: the cells, and their weights.

    With T the sum of the n bands, and M their sum weighted by their directions, the parallax that is left is
    (grad T . M - T div M) / 2 over grad T' C grad T, where C is the covariance of the directions. The second term
    of the numerator cancels the error that comes of one band's pattern being stronger than another's.
    """
    directions = displacement.directions - displacement.directions.mean(axis=0)
    mixing = np.vstack([np.ones(len(patterns)), directions.T]).astype(np.float32)
    (xx, xy), (_, yy) = np.cov(directions.T, bias=True).tolist()
    rows, columns = patterns[0].shape

    def pull_and_stiffness(strip: slice) -> list[Floats]:
        top, bottom = max(strip.start - 1, 0), min(strip.stop + 1, rows)  # a slope needs a row more on each side
        bands = aligned(patterns, displacement, cells, np.s_[top:bottom, 0:columns])
        total, moment_x, moment_y = np.tensordot(mixing, bands, axes=1)
        slope_x, slope_y = _slope(total, axis=1), _slope(total, axis=0)
        divergence = _slope(moment_x, axis=1) + _slope(moment_y, axis=0)
        pull = (slope_x * moment_x + slope_y * moment_y - total * divergence) / 2
        stiffness = slope_x * (xx * slope_x + 2 * xy * slope_y) + yy * slope_y * slope_y
        return [_shrunk(plane[strip.start - top : strip.stop - top], CELL_PX) for plane in (pull, stiffness)]

    pull, stiffness = np.concatenate(list(map_tiles(pull_and_stiffness, _strips(rows, columns))), axis=1)
    weights = _windowed(stiffness)
    # Each cell votes for its own parallax plus its correction, so that earlier errors are not carried along.
    voted = _windowed(stiffness * cells - pull) / np.maximum(weights, 1e-12)
    return cells + (voted - cells).clip(-MOST_CORRECTION_PX, MOST_CORRECTION_PX), weights


def _strips(rows: int, columns: int) -> list[slice]:
    """An even number of runs of whole cells."""
    count = 2 * max(1, round(rows * columns / STRIP_PIXELS / 2))
    length = CELL_PX * math.ceil(rows / (count * CELL_PX))
    return [slice(top, min(top + length, rows)) for top in range(0, rows, length)]


def _slope(plane: Floats, axis: int) -> Floats:
    return np.asarray(cv2.Sobel(plane, -1, dx=axis, dy=1 - axis, ksize=1, scale=0.5))


def _filled_in(cells: Floats, weights: Floats) -> Floats:
    """Places with little pattern take their value from ever wider surroundings."""
    usual = float(np.sum(weights * weights) / max(weights.sum(), 1e-12))
    return _spread(cells * weights, weights, max(BARE_SHARE * usual, 1e-12))


def _spread(weighted: Floats, weights: Floats, prior: float) -> Floats:
    """The weighted values, each drawn with the weight `prior` towards the same result at half the resolution."""
    wider: Floats | float = float(weighted.sum() / max(weights.sum(), 1e-12))
    if min(weights.shape) > 2:
        coarse = _spread(np.asarray(cv2.pyrDown(weighted)), np.asarray(cv2.pyrDown(weights)), prior)
        wider = np.asarray(cv2.pyrUp(coarse, dstsize=weights.shape[::-1]))
    return np.asarray((weighted + prior * wider) / (weights + prior), np.float32)


def _shrunk(plane: Floats, factor: int) -> Floats:
    return np.asarray(cv2.resize(plane, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA))


def _windowed(cells: Floats) -> Floats:
    return np.asarray(cv2.GaussianBlur(cells, (0, 0), WINDOW_CELLS))


def _shifted(bordered: NDArray[Any], shift: Points, shape: tuple[int, int]) -> Floats:
    """The middle of a plane that has a border around it, taken from `shift` (x, y) further on."""
    middle = (np.array(bordered.shape[::-1]) - 1) / 2
    return np.asarray(cv2.getRectSubPix(bordered, shape[::-1], (middle + shift).tolist()))


@lru_cache(maxsize=2)
def _places(rows: int, columns: int) -> tuple[Floats, Floats]:
    y, x = np.indices((rows, columns), dtype=np.float32)
    return x, y
