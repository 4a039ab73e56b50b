"""Groups for examples that come without any, so that validation never scores a row against its own near-copy."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import scipy  # loads its parts when they are first used, which spares a station time at its start

from models.estimation.forms import Array, chunks, evenly, is_classes, squared_distances
from models.estimation.scaling import Standardiser, varying, within_classes

Grouping = tuple[Array, str]  # a group's number for each row, and what the groups are, in words

FEW_VALUES = 10
NEARLY_EQUAL = 0.1  # of the distance to the next of a few values
LEAST_GROUPS = 3
LARGEST_SHARE = 0.6  # of all rows, in one group
BLOCKS = 5
LEAST_SERIES = 30  # rows
SERIAL = 0.8  # the correlation between neighbouring rows
NEAR_COPY = 0.05  # of the usual distance between two rows
NEIGHBOURS = 12  # the most replicates that are found by the gap around them
MOST_REPLICATES = 100  # so many are found if their targets are nearly equal too
GAP = 2  # the next row is so many times as far away as a row's replicates
SAMPLED_ROWS = 500


def by_value(y: Array) -> Array | None:
    """For a target that takes only a few values, such as the sizes of sieved sands: a group for each.

    A method can do well on such a target by repeating the values that it has seen. Only holding out a whole value
    shows how it does between them.
    """
    if is_classes(y):
        return None
    distinct, groups = np.unique(y, return_inverse=True)
    most = min(FEW_VALUES, len(y) // 2)
    if len(distinct) <= most:
        return groups if len(distinct) >= LEAST_GROUPS else None
    # Each sample may have its own measured value, close to one of a few nominal ones.
    gaps = np.diff(distinct)
    for narrowest_gap in np.sort(gaps)[::-1][LEAST_GROUPS - 2 : most - 1]:
        starts = distinct[1:][gaps >= narrowest_gap]
        groups = np.searchsorted(starts, y, side="right")
        widest = max(np.ptp(y[groups == group]) for group in np.unique(groups))
        if widest < NEARLY_EQUAL * narrowest_gap and len(starts) < most and _can_be_held_out(groups, y):
            return np.asarray(groups)
    return None


def likely_groups(values: Array, y: Array, batches: Mapping[str, Sequence[str]]) -> Grouping | None:
    """Of the ways to group the rows of `values` (rows, features), the one under which copying helps least.

    `batches` has each row's day, batch or sample, by the name of its column. None if all rows stand alone.
    """
    if (groups := by_value(y)) is not None:
        return groups, "rows with the same target value"
    z = Standardiser.fit(values, varying(values))(values)
    usable = [grouping for grouping in _candidates(z, y, batches) if _can_be_held_out(grouping[0], y)]
    return max(usable, key=lambda grouping: _error_of_copying(z, y, grouping[0]), default=None)


def _candidates(z: Array, y: Array, batches: Mapping[str, Sequence[str]]) -> Iterator[Grouping]:
    copies = _near_copies(z, NEIGHBOURS)
    if not is_classes(y) and _share_a_target(replicates := _near_copies(z, MOST_REPLICATES), y):
        copies = replicates
    yield copies, "rows that are near-copies of each other"
    others = [(_numbered(cells), f"rows with the same `{column}`") for column, cells in batches.items()]
    if _is_a_series(z, y):
        others.append((_blocks(y), "blocks of consecutive rows, because neighbouring rows are nearly alike"))
    if not is_classes(y) and len(np.unique(y)) > FEW_VALUES:
        others.append((np.unique(y, return_inverse=True)[1], "rows with exactly the same target value"))
    for groups, words in others:
        yield groups, words
        yield _joined(groups, copies), f"{words}, and their near-copies"


def _share_a_target(groups: Array, y: Array) -> bool:
    """Whether the groups' rows have nearly one value each. Otherwise they may be kinds of material."""
    means = np.bincount(groups, y) / np.bincount(groups)
    return bool((y - means[groups]).std() < NEARLY_EQUAL * y.std())


def _can_be_held_out(groups: Array, y: Array) -> bool:
    """A class of a single group could never be named when that group is held out."""
    sizes = np.bincount(groups)
    if not LEAST_GROUPS <= len(sizes) < len(y) or sizes.max() > LARGEST_SHARE * len(y):
        return False
    return not is_classes(y) or all(len(np.unique(groups[y == label])) > 1 for label in np.unique(y))


def _error_of_copying(z: Array, y: Array, groups: Array) -> float:
    """Of answering each row with the target of the nearest row in another group."""
    sample = evenly(np.arange(len(z)), SAMPLED_ROWS)
    errors = []
    for chunk in chunks(len(sample), len(z)):
        rows = sample[chunk]
        distances = np.where(groups[rows, None] == groups, np.inf, squared_distances(z[rows], z))
        copied = y[distances.argmin(1)]
        errors.append(copied != y[rows] if is_classes(y) else np.abs(copied - y[rows]))
    return float(np.concatenate(errors).mean())


def _numbered(cells: Sequence[str]) -> Array:
    """A blank cell is a group of its own."""
    return np.unique([cell or f" {row}" for row, cell in enumerate(cells)], return_inverse=True)[1]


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


def _near_copies(z: Array, neighbours: int) -> Array:
    """A row joins its nearest one if that is very near, and all before a wide gap in the distances to its nearest."""
    sample = z[evenly(np.arange(len(z)), SAMPLED_ROWS)]
    very_near = NEAR_COPY**2 * np.median(squared_distances(sample, sample))
    count = min(neighbours, len(z) // LEAST_GROUPS) + 1
    links = []
    for rows in chunks(len(z), len(z)):
        distances = squared_distances(z[rows], z)
        distances[np.arange(len(rows)), rows] = np.inf
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        nearest = np.take_along_axis(nearest, np.take_along_axis(distances, nearest, 1).argsort(1), 1)
        squares = np.take_along_axis(distances, nearest, 1)
        has_a_gap_after = squares[:, 1:] > GAP**2 * squares[:, :-1]
        is_a_copy = np.logical_or.accumulate(has_a_gap_after[:, ::-1], axis=1)[:, ::-1]
        is_a_copy[:, 0] |= squares[:, 0] < very_near
        row, place = np.nonzero(is_a_copy)
        links.append((rows[row], nearest[row, place]))
    one, other = np.hstack(links)
    return _components(one, other, len(z))


def _joined(groups: Array, other_groups: Array) -> Array:
    """Rows that share a group of either kind are in one."""
    first_rows = [np.unique(kind, return_index=True)[1][kind] for kind in (groups, other_groups)]
    return _components(np.tile(np.arange(len(groups)), 2), np.concatenate(first_rows), len(groups))


def _components(one: Array, other: Array, rows: int) -> Array:
    links = scipy.sparse.coo_array((np.ones(len(one)), (one, other)), shape=(rows, rows))
    return np.asarray(scipy.sparse.csgraph.connected_components(links, directed=False)[1])
