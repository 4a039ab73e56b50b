"""Groups for examples that come without any, so that validation never scores a row against its own near-copy."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from models.estimation.forms import Array, is_classes, nearest_rows, squared_distances
from models.estimation.scaling import Standardiser, varying, within_classes

FEW_VALUES = 10
LEAST_DAYS = 3
BLOCKS = 5
LEAST_SERIES = 30  # rows
SERIAL = 0.8  # the correlation between neighbouring rows
NEAR_COPY = 0.05  # of the usual distance between two rows
LEAST_GROUPS = 10
SAMPLED_ROWS = 500


def by_value(y: Array) -> Array | None:
    """For a target that takes only a few values, such as the sizes of sieved sands: a group for each.

    A method can do well on such a target by repeating the values that it has seen. Only holding out a whole value
    shows how it does between them.
    """
    if is_classes(y):
        return None
    distinct, groups = np.unique(y, return_inverse=True)
    return groups if 3 <= len(distinct) <= min(FEW_VALUES, len(y) / 2) else None


def likely_groups(values: Array, y: Array, days: list[str] | None) -> tuple[Array, str] | None:
    """A group for each row of `values` (rows, features), and what they are in words. None if all rows stand alone."""
    if (groups := by_value(y)) is not None:
        return groups, "rows with the same target value"
    if days and len(set(days)) >= LEAST_DAYS and (not is_classes(y) or _every_class_spans(np.array(days), y)):
        return np.unique(days, return_inverse=True)[1], "rows of the same day"
    z = Standardiser.fit(values, varying(values))(values)
    if _is_a_series(z, y):
        return _blocks(y), "blocks of consecutive rows, because neighbouring rows are nearly alike"
    groups = _near_copies(z, y)
    sizes = np.bincount(groups)
    if LEAST_GROUPS <= len(sizes) < len(y) and sizes.max() <= len(y) / 3:
        return groups, "rows that are near-copies of each other"
    return None


def _every_class_spans(days: Array, classes: Array) -> bool:
    """A class of a single day could never be named when that day is held out."""
    return all(len(np.unique(days[classes == label])) > 1 for label in np.unique(classes))


def _is_a_series(z: Array, y: Array) -> bool:
    """Whether neighbours are alike in more than their target, by which the table may be sorted."""
    if len(y) < LEAST_SERIES:
        return False
    if is_classes(y):
        rest = within_classes(z, y)
    else:
        trend = np.vander((y - y.mean()) / y.std(), 4)
        rest = z - trend @ np.linalg.lstsq(trend, z)[0]
    return bool((rest[1:] * rest[:-1]).sum() > SERIAL * np.square(rest).sum())


def _blocks(y: Array) -> Array:
    """Of equal size within each class."""
    strata = y if is_classes(y) else np.zeros(len(y), int)
    blocks = np.zeros(len(y), int)
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        blocks[rows] = np.arange(len(rows)) * BLOCKS // len(rows)
    return blocks


def _near_copies(z: Array, y: Array) -> Array:
    """Each row joins its nearest other one, if that is very near or has exactly its value, as a replicate has."""
    sample = z[:: max(1, len(z) // SAMPLED_ROWS)]
    usual = np.median(squared_distances(sample, sample))
    nearest, squares = nearest_rows(z, z, skip_own=True)
    is_linked = squares < NEAR_COPY**2 * usual
    partners = [(np.flatnonzero(is_linked), nearest[is_linked])]
    if not is_classes(y) and len(np.unique(y)) >= LEAST_GROUPS:
        _, first_rows, of_each_row = np.unique(y, return_index=True, return_inverse=True)
        partners.append((np.arange(len(y)), first_rows[of_each_row]))
    one, other = np.hstack(partners)
    links = coo_array((np.ones(len(one)), (one, other)), shape=(len(z), len(z)))
    return np.asarray(connected_components(links, directed=False)[1])
