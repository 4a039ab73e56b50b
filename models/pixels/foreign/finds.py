"""Whether a shape is a patch, a speck or a strip, and how much it counts."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.pixels.foreign.cells import Cells
from models.pixels.foreign.percentiles import percentile, percentile_by_group
from models.pixels.foreign.shapes import Shape, Shapes

EVEN = 0.15  # RMS, in log units: a patch whose cells differ by more is likely a cluster of glints
UNEVEN_WEIGHT = 1 / 6  # the least that such a patch counts for
CERTAIN_WEIGHT = 2
SPECK_WEIGHT = 2
SMALLEST_SPECK_MM2 = 6.0
DARKER_THAN_AROUND = 0.55  # in log units, in some band
DARK_PERCENTILE = 20  # at which a speck and the cells around it are compared
INVALID_LOG = 10.0  # unlike any valid value


@dataclass(frozen=True)
class Find:
    shape: Shape
    weight: float  # the area that it counts as
    is_even: bool = False


@dataclass(frozen=True)
class Candidates:
    """Shapes that may be finds of one kind. The most that each can come to tells which are worth examining."""

    shapes: Shapes
    most_areas: NDArray[np.floating]  # by rank, less what is put down to glints
    most_weights: NDArray[np.floating]
    examine: Callable[[int], Find | None]  # by rank


def patches(cells: Cells, solid: Bytes, certain: Bytes, no_glint: Bytes) -> Candidates:
    """Cells that are `certain` count twice. The cells of an uneven patch count less, unless they are in `no_glint`.

    A wet part can have thousands of patches that count for little, so all are weighed at once.
    """
    shapes = Shapes.of(cells, solid)
    places, ranks = shapes.members()
    unevenness = _unevenness(cells.spectra_at(places), ranks)
    discounts = np.square(EVEN / unevenness.clip(EVEN)).clip(UNEVEN_WEIGHT)
    for_certainty = np.where(certain.take(places), CERTAIN_WEIGHT, 1)
    for_evenness = np.where(no_glint.take(places), 1, discounts.take(ranks))
    areas = cells.side_mm**2 * np.bincount(ranks)
    weights = cells.side_mm**2 * np.bincount(ranks, for_certainty * for_evenness)

    def examine(rank: int) -> Find:
        return Find(shapes.shape(rank), float(weights[rank]), is_even=bool(unevenness[rank] <= EVEN))

    return Candidates(shapes, np.minimum(areas, weights), weights, examine)


def specks(cells: Cells, glaring: Bytes, known_by_colour: Bytes) -> Candidates:
    shapes = Shapes.of(cells, glaring, least_mm2=SMALLEST_SPECK_MM2)
    areas = shapes.most_areas
    return Candidates(shapes, areas, SPECK_WEIGHT * areas, lambda rank: speck(shapes.shape(rank), known_by_colour))


def strips(cells: Cells, strange: Bytes, shortest_mm: float) -> Candidates:
    shapes = Shapes.of(cells, strange, shortest_mm=shortest_mm)
    areas = shapes.most_areas
    return Candidates(shapes, areas, areas, lambda rank: strip(shapes.shape(rank), shortest_mm))


def speck(shape: Shape, known_by_colour: Bytes) -> Find | None:
    """A speck is darker in some band than nearly all cells around it.

    A glint only adds light, and a fringe's colour lies between those of its two sides, so neither passes this test.
    What is `known_by_colour` need not: a painted contaminant, or a crumb among dice, around which a dark belt may show.
    """
    if shape.area < SMALLEST_SPECK_MM2:
        return None
    if shape.share_of(known_by_colour) > 1 / 2 or _is_darker_than_around(shape):
        return Find(shape, SPECK_WEIGHT * shape.area)
    return None


def strip(shape: Shape, shortest_mm: float) -> Find | None:
    """A strip is at least so long, however thin."""
    _, radius = cv2.minEnclosingCircle(shape.outline)
    return Find(shape, shape.area) if 2 * radius * shape.cells.side_mm >= shortest_mm else None


def _is_darker_than_around(shape: Shape) -> bool:
    around = shape.spectra_in(shape.ring(2))
    is_valid = np.isfinite(around).all(axis=0)
    if not is_valid.any():
        return False
    level_around = percentile(around[:, is_valid], DARK_PERCENTILE)
    level_inside = percentile(shape.spectra_in(shape.inside), DARK_PERCENTILE)
    return bool((level_around - level_inside).max() > DARKER_THAN_AROUND)


def _unevenness(logs: Floats, ranks: NDArray[np.intp]) -> Floats:
    """For each shape, the RMS distance from their median within which a third of its log spectra (band, n) lie.

    Only a third count, so that glints beside a piece do not make the piece look uneven.
    """
    if not ranks.size:
        return np.empty(0, np.float32)
    logs = np.fmin(logs, INVALID_LOG).clip(-INVALID_LOG)  # fmin turns NaN into INVALID_LOG
    medians = np.array([percentile_by_group(band, ranks, 50) for band in logs])
    distances = np.sqrt(np.square(logs - medians.take(ranks, axis=1)).mean(axis=0))
    return percentile_by_group(distances, ranks, 33)
