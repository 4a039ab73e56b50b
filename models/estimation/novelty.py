"""Tells a sample that is unlike every training example."""

from dataclasses import dataclass, replace

import numpy as np

from models.estimation.forms import Array, squared_distances
from models.estimation.scaling import Spread, Standardiser

SHRINKAGE = 0.05
# In deviations. Many examples in few columns lie so close together that any gap between them would look novel.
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
        def around(rows: Array | slice) -> "Novelty":
            standardiser = Standardiser.fit(values[rows], columns)
            z = standardiser(values[rows])
            return cls(standardiser, Spread.fit(z, classes[rows]), z, LEAST_LIMITS)

        # A class that a fold holds out entirely really is novel there, and must not widen the limits.
        held_out = np.vstack(
            [around(~held).distances(values[held & np.isin(classes, classes[~held])]) for held in folds]
        )
        usual = LEAST_LIMITS
        if len(held_out):
            # Nor may one wild example.
            most, nearly_all = np.quantile(held_out, [0.9, 0.99], axis=0)
            usual = np.maximum(usual, np.minimum(nearly_all, 3 * most))
        return replace(around(slice(None)), limits=margin * usual)

    def distances(self, values: Array) -> Array:
        z = self.standardiser(values)
        plain = squared_distances(z, self.examples) / z.shape[1]
        whitened = squared_distances(self.spread.whiten(z, SHRINKAGE), self.spread.whiten(self.examples, SHRINKAGE))
        return np.asarray(np.sqrt(np.column_stack([plain.min(1), whitened.min(1)])))

    def unlike(self, values: Array) -> Array:
        return np.asarray(~(self.distances(values) <= self.limits).all(1))
