"""Searches for the columns that tell classes apart. Each takes standardised columns and class numbers."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from models.estimation.forms import Array
from models.estimation.scaling import class_means, within_classes

POOLING = 0.1  # the share of a class's covariance that is borrowed from all classes
RIDGE = 0.003
MOST_EXHAUSTIVE = 8  # columns


def _squares(z: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", z, z))


def _without(z: Array, column: int) -> Array:
    """What is left of every column after regression on one of them."""
    return np.asarray(z - np.outer(z[:, column], z[:, column] @ z / max(z[:, column] @ z[:, column], 1e-12)))


def by_wilks(z: Array, y: Array, most: int) -> Iterator[Array]:
    """Adds the column that lowers det(W) / det(T) most: by the ratio of what is left of it in each."""
    within, chosen = within_classes(z, y), list[int]()
    while len(chosen) < most and len(free := np.flatnonzero((total := _squares(z)) > 1e-8 * len(z))):
        chosen.append(int(free[(_squares(within)[free] / total[free]).argmin()]))
        z, within = _without(z, chosen[-1]), _without(within, chosen[-1])
        yield np.array(chosen)


def by_trace(z: Array, y: Array, most: int) -> Iterator[Array]:
    """The subset of each size with the largest tr(T⁻¹B): of all subsets if they are few, else by forward selection."""
    members = y == np.unique(y)[:, None]
    members = members / np.sqrt(members.sum(1, keepdims=True))
    if z.shape[1] <= MOST_EXHAUSTIVE:
        total, between = z.T @ z + 1e-8 * np.eye(z.shape[1]), (members @ z).T @ (members @ z)
        for size in range(1, min(most, z.shape[1]) + 1):
            subsets = np.array(list(combinations(range(z.shape[1]), size)))
            cells = subsets[:, :, None], subsets[:, None]
            yield subsets[np.einsum("sii->s", np.linalg.solve(total[cells], between[cells])).argmax()]
        return
    chosen: list[int] = []
    while len(chosen) < most and len(free := np.flatnonzero((left := _squares(z)) > 1e-8 * len(z))):
        chosen.append(int(free[(_squares(members @ z)[free] / left[free]).argmax()]))
        z = _without(z, chosen[-1])
        yield np.array(chosen)


class ClassCovariances:
    """One regularised covariance a class, formed a few rows at a time."""

    def __init__(self, z: Array, y: Array) -> None:
        within = within_classes(z, y)
        self.parts = [within[y == each] / np.sqrt(max((y == each).sum() - 1, 1)) for each in np.unique(y)]
        self.variances = self._pooled([_squares(part) for part in self.parts]) + RIDGE

    @staticmethod
    def _pooled(each: list[Array]) -> Array:
        return np.asarray((1 - POOLING) * np.array(each) + POOLING * np.mean(each, axis=0))

    def rows(self, columns: Array) -> Array:
        rows = self._pooled([part[:, columns].T @ part for part in self.parts])
        rows[:, np.arange(len(columns)), columns] += RIDGE
        return rows


def add_two_drop_one(z: Array, y: Array, most: int) -> Iterator[Array]:
    """Lowers the Bhattacharyya bound on the quadratic classifier's error, summed over the pairs of classes."""
    covariances, means, counts = ClassCovariances(z, y), class_means(z, y), np.unique(y, return_counts=True)[1]
    a, b = np.triu_indices(len(means), 1)
    gaps, variances = means[a] - means[b], (covariances.variances[a] + covariances.variances[b]) / 2

    def best_change(chosen: Array, adding: bool) -> int:
        """Scores every column at once, by how it alters each pair's distance and each covariance's determinant."""
        own = covariances.rows(chosen)
        rows = np.concatenate([(own[a] + own[b]) / 2, own])  # each pair's, then each class's
        inverse = np.linalg.inv(rows[:, :, chosen])
        pull = np.einsum("pij,pj->pi", inverse[: len(a)], gaps[:, chosen])
        if adding:
            left = np.vstack([variances, covariances.variances]) - np.einsum("pij,pij->pj", rows, inverse @ rows)
            factor = np.maximum(left, RIDGE)
            gain = (gaps - np.einsum("pi,pij->pj", pull, rows[: len(a)])) ** 2 / factor[: len(a)]
        else:
            factor = np.einsum("pii->pi", inverse)
            gain = -(pull**2) / factor[: len(a)]
        joint, single = np.split(np.log(factor) - np.linalg.slogdet(inverse)[1][:, None], [len(a)])
        distance = ((pull * gaps[:, chosen]).sum(1)[:, None] + gain) / 8 + joint / 2 - (single[a] + single[b]) / 4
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
