"""Whether a shape is a patch, a speck or a strip, and how much it counts."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.core.arrays import Bytes, Floats
from models.pixels.foreign.percentiles import percentile
from models.pixels.foreign.shapes import Shape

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


def patch(shape: Shape, certain: Bytes, no_glint: Bytes) -> Find:
    """Cells that are `certain` count twice. The cells of an uneven patch count less, unless they are in `no_glint`."""
    unevenness = _unevenness(shape.spectra_in(shape.inside))
    is_even = unevenness <= EVEN
    discount = 1.0 if is_even else max((EVEN / unevenness) ** 2, UNEVEN_WEIGHT)
    for_certainty = np.where(certain[shape.window][shape.inside], CERTAIN_WEIGHT, 1)
    for_evenness = np.where(no_glint[shape.window][shape.inside], 1, discount)
    weights = for_certainty * for_evenness
    return Find(shape, shape.area * float(weights.mean()), is_even)


def speck(shape: Shape, recognised: Bytes) -> Find | None:
    """A speck is darker in some band than nearly all cells around it.

    A glint only adds light, and a fringe's colour lies between those of its two sides, so neither passes this test.
    What is `recognised` as a painted contaminant need not.
    """
    if shape.area >= SMALLEST_SPECK_MM2 and (shape.share_of(recognised) > 1 / 2 or _is_darker_than_around(shape)):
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


def _unevenness(logs: Floats) -> float:
    """The RMS distance from their median within which a third of the log spectra (band, n) lie.

    Only a third count, so that glints beside a piece do not make the piece look uneven.
    """
    logs = np.fmin(logs, INVALID_LOG).clip(-INVALID_LOG)  # fmin turns NaN into INVALID_LOG
    distances = np.sqrt(np.square(logs - percentile(logs, 50)[:, None]).mean(axis=0))
    return float(percentile(distances, 33))
