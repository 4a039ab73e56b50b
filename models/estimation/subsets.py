"""Searches for the columns that tell classes apart.

Each takes standardised columns `z` (rows, columns) and class numbers `y` (rows,), and yields a subset of each size
up to `most`. W, B and T are the scatter matrices within the classes, between them, and in total.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from models.estimation.forms import Array
from models.estimation.scaling import class_means, within_classes

POOLING = 0.1  # the share of a class's covariance that is borrowed from all classes
RIDGE = 0.003
MOST_EXHAUSTIVE = 8  # columns
NEGLIGIBLE_VARIANCE = 1e-8  # a column with no more left is explained by the chosen ones


def _squares(z: Array) -> Array:
    """The sum of squares of each column."""
    return np.asarray(np.einsum("ij,ij->j", z, z))


def _without(z: Array, column: int) -> Array:
    """What is left of every column after regression on one of them."""
    regressor = z[:, column]
    slopes = regressor @ z / max(regressor @ regressor, 1e-12)
    return np.asarray(z - np.outer(regressor, slopes))


def by_wilks(z: Array, y: Array, most: int) -> Iterator[Array]:
    """Forward selection by Wilks' lambda, det(W) / det(T).

    A column multiplies it by the ratio of its sums of squares in W and in T, after regression on the chosen ones.
    """
    within = within_classes(z, y)
    chosen: list[int] = []
    while len(chosen) < most:
        total = _squares(z)
        free = np.flatnonzero(total > NEGLIGIBLE_VARIANCE * len(z))
        if not len(free):
            return
        best = int(free[(_squares(within)[free] / total[free]).argmin()])
        chosen.append(best)
        z = _without(z, best)
        within = _without(within, best)
        yield np.array(chosen)


def by_trace(z: Array, y: Array, most: int) -> Iterator[Array]:
    """The subset of each size with the largest tr(T⁻¹B): of all subsets if they are few, else by forward selection."""
    members = y == np.unique(y)[:, None]
    members = members / np.sqrt(members.sum(1, keepdims=True))
    if z.shape[1] <= MOST_EXHAUSTIVE:
        total = z.T @ z + 1e-8 * np.eye(z.shape[1])
        between = (members @ z).T @ (members @ z)
        for size in range(1, min(most, z.shape[1]) + 1):
            subsets = np.array(list(combinations(range(z.shape[1]), size)))
            cells = subsets[:, :, None], subsets[:, None]
            traces = np.einsum("sii->s", np.linalg.solve(total[cells], between[cells]))
            yield subsets[traces.argmax()]
        return
    chosen: list[int] = []
    while len(chosen) < most:
        left = _squares(z)
        free = np.flatnonzero(left > NEGLIGIBLE_VARIANCE * len(z))
        if not len(free):
            return
        best = int(free[(_squares(members @ z)[free] / left[free]).argmax()])
        chosen.append(best)
        z = _without(z, best)
        yield np.array(chosen)


class ClassCovariances:
    """One regularised covariance a class, formed a few rows at a time."""

    def __init__(self, z: Array, y: Array) -> None:
        within = within_classes(z, y)
        by_class = [within[y == label] for label in np.unique(y)]
        # Scaled so that part.T @ part is the class's covariance.
        self.parts = [rows / np.sqrt(max(len(rows) - 1, 1)) for rows in by_class]
        self.variances = self._pooled([_squares(part) for part in self.parts]) + RIDGE

    @staticmethod
    def _pooled(by_class: list[Array]) -> Array:
        return np.asarray((1 - POOLING) * np.array(by_class) + POOLING * np.mean(by_class, axis=0))

    def rows(self, columns: Array) -> Array:
        """(class, len(columns), all columns): those rows of each class's covariance."""
        rows = self._pooled([part[:, columns].T @ part for part in self.parts])
        rows[:, np.arange(len(columns)), columns] += RIDGE
        return rows


def add_two_drop_one(z: Array, y: Array, most: int) -> Iterator[Array]:
    """Lowers the Bhattacharyya bound on the quadratic classifier's error, summed over the pairs of classes."""
    covariances = ClassCovariances(z, y)
    means = class_means(z, y)
    counts = np.unique(y, return_counts=True)[1]
    a, b = np.triu_indices(len(means), 1)  # the two classes of each pair
    pairs = len(a)
    gaps = means[a] - means[b]
    variances = (covariances.variances[a] + covariances.variances[b]) / 2

    def best_change(chosen: Array, adding: bool) -> int:
        """The best column to add, or the place in `chosen` of the best one to drop.

        All are scored at once, by how they alter each pair's Bhattacharyya distance:
        gap' C⁻¹ gap / 8 + log det(C) / 2 - (log det(Ca) + log det(Cb)) / 4, where C = (Ca + Cb) / 2.
        """
        own = covariances.rows(chosen)
        rows = np.concatenate([(own[a] + own[b]) / 2, own])  # each pair's, then each class's
        inverse = np.linalg.inv(rows[:, :, chosen])
        pull = np.einsum("pij,pj->pi", inverse[:pairs], gaps[:, chosen])  # C⁻¹ gap
        # A change multiplies each determinant by `factor`, and adds `gain` to gap' C⁻¹ gap.
        if adding:
            left = np.vstack([variances, covariances.variances]) - np.einsum("pij,pij->pj", rows, inverse @ rows)
            factor = np.maximum(left, RIDGE)
            gain = (gaps - np.einsum("pi,pij->pj", pull, rows[:pairs])) ** 2 / factor[:pairs]
        else:
            factor = np.einsum("pii->pi", inverse)
            gain = -(pull**2) / factor[:pairs]
        log_dets = np.log(factor) - np.linalg.slogdet(inverse).logabsdet[:, None]
        of_pairs, of_classes = np.split(log_dets, [pairs])
        mahalanobis = (pull * gaps[:, chosen]).sum(1)[:, None] + gain
        distance = mahalanobis / 8 + of_pairs / 2 - (of_classes[a] + of_classes[b]) / 4
        bound = np.sqrt(counts[a] * counts[b]) @ np.exp(distance.min() - distance)
        if adding:
            bound[chosen] = np.inf
        return int(bound.argmin())

    chosen = np.empty(0, int)
    for size in range(1, min(most, z.shape[1]) + 1):
        while len(chosen) < min(size + 1, z.shape[1]):
            chosen = np.append(chosen, best_change(chosen, adding=True))
        if len(chosen) > size:
            chosen = np.delete(chosen, best_change(chosen, adding=False))
        yield chosen
