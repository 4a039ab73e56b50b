"""Tells a sample that is unlike every training example."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.estimation.forms import Array, evenly, nearest_rows
from models.estimation.scaling import Spread, Standardiser

SHRINKAGE = 0.05
MOST_KEPT_ROWS = 3000
# In standard deviations, for the plain and the whitened distance.
# Many examples in few columns lie so close together that any gap between them would look novel.
LEAST_LIMITS = np.array([0.75, 1.0])


@dataclass(frozen=True)
class Novelty:
    """Limits on two distances to the nearest example.

    The plain one sees a sample far along the usual variation, and the whitened one a sample that breaks its pattern.
    """

    standardiser: Standardiser
    spread: Spread
    examples: Array
    limits: Array

    @classmethod
    def fit(cls, values: Array, columns: Array, classes: Array, folds: list[Array], margin: float) -> "Novelty":
        """The limits are `margin` times the distances that 99 % of held-out rows of `values` stay within."""

        def fitted_to(rows: Array | slice) -> "Novelty":
            standardiser = Standardiser.fit(values[rows], columns)
            z = standardiser(values[rows])
            kept = evenly(np.arange(len(z)), MOST_KEPT_ROWS)
            return cls(standardiser, Spread.fit(z, classes[rows]), z[kept], LEAST_LIMITS)

        by_fold = []
        for held in folds:
            # A class that a fold holds out entirely really is novel there, and must not widen the limits.
            of_a_known_class = np.isin(classes, classes[~held])
            by_fold.append(fitted_to(~held).distances(values[held & of_a_known_class]))
        held_out = np.vstack(by_fold)
        usual = LEAST_LIMITS
        if len(held_out):
            p90, p99 = np.quantile(held_out, [0.9, 0.99], axis=0)
            capped = np.minimum(p99, 3 * p90)  # so that one wild example does not widen the limits
            usual = np.maximum(usual, capped)
        return replace(fitted_to(slice(None)), limits=margin * usual)

    def distances(self, values: Array) -> Array:
        """(rows, 2): each row's plain (RMS over the columns) and whitened distance to the nearest example."""
        z = self.standardiser(values)
        _, plain = nearest_rows(z, self.examples)
        _, whitened = nearest_rows(self.spread.whiten(z, SHRINKAGE), self._whitened_examples)
        return np.asarray(np.sqrt(np.column_stack([plain / z.shape[1], whitened])))

    @cached_property
    def _whitened_examples(self) -> Array:
        return self.spread.whiten(self.examples, SHRINKAGE)

    def unlike(self, values: Array) -> Array:
        return np.asarray(~(self.distances(values) <= self.limits).all(1))
