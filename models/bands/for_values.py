"""How well sets of bands predict a value, by ridge regression with or without squares and products."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from models.estimation.forms import Array, evenly

MOST_ROWS = 600
CURVED_AXES = 4  # the principal axes whose squares and products are terms too
CURVATURE = 0.2  # the scale of those terms, which the penalty therefore holds back more
PENALTIES = (1e-2, 1e-4, 1e-6, 1e-8)  # for each row
LEAST_BANDS_FOR_SNV = 3
BEYOND_THE_RANGE = 0.1  # of the values learned: a station would not trust an estimate further out


class _Fit(NamedTuple):
    snv: bool  # each spectrum is scaled to its own mean and deviation first
    is_curved: bool
    penalty: float


class ValueJudge:
    def __init__(self, values: Array, y: Array, folds: list[Array]) -> None:
        rows = evenly(np.argsort(y), MOST_ROWS)
        self._values, self._y = values[rows], y[rows]
        self._folds = [held[rows] for held in folds if 0 < held[rows].sum() < len(rows)]

    def losses(self, sets: Array) -> Array:
        """The squared error on the folds, of the best fit to each set (set, place)."""
        return np.asarray(np.min([losses for _, losses in self._trials(sets)], axis=0))

    def predict(self, values: Array, bands: list[int]) -> Array:
        sets, learned = np.array([bands]), len(self._y)
        fit, _ = min(self._trials(sets), key=lambda trial: trial[1][0])
        terms = _terms(np.vstack([self._values, values]), sets, learned, fit.snv)
        terms = terms if fit.is_curved else terms[:, :, : 1 + len(bands)]
        known = terms[:, :learned]
        weights = _ridge(known.mT @ known, self._y @ known, fit.penalty * learned)
        return _within((terms[:, learned:] @ weights)[0, :, 0], self._y)

    def _trials(self, sets: Array) -> Iterator[tuple[_Fit, Array]]:
        count, rows = sets.shape[1], len(self._y)
        for snv in (False, True) if count >= LEAST_BANDS_FOR_SNV else (False,):
            terms = _terms(self._values, sets, rows, snv)
            held_terms = [terms[:, held] for held in self._folds]
            held_y = [self._y[held] for held in self._folds]
            # What a fold is fitted to is the whole, less its own part.
            grams = terms.mT @ terms - np.array([own.mT @ own for own in held_terms])
            moments = self._y @ terms - np.array([y @ own for own, y in zip(held_terms, held_y, strict=True)])
            for is_curved, used in ((False, slice(1 + count)), (True, slice(None))):
                for penalty in PENALTIES:
                    weights = _ridge(grams[..., used, used], moments[..., used], penalty * rows)
                    errors = np.hstack(
                        [
                            _within((own[..., used] @ fitted)[..., 0], self._y[~held]) - self._y[held]
                            for own, fitted, held in zip(held_terms, weights, self._folds, strict=True)
                        ]
                    )
                    yield _Fit(snv, is_curved, penalty), np.square(errors).mean(axis=1)


def _within(estimates: Array, learned: Array) -> Array:
    """On spectra unlike those that it learned, a curved fit runs wild, and a few rows would decide everything."""
    margin = BEYOND_THE_RANGE * np.ptp(learned)
    return np.asarray(estimates.clip(learned.min() - margin, learned.max() + margin))


def _terms(values: Array, sets: Array, learned: int, snv: bool) -> Array:
    """(set, row, term): a constant, the principal axes, and their products. The first `learned` rows shape them."""
    seen = values.T[sets].mT
    if snv:
        seen = (seen - seen.mean(axis=2, keepdims=True)) / np.maximum(seen.std(axis=2, keepdims=True), 1e-12)
    known = seen[:, :learned]
    z = (seen - known.mean(axis=1, keepdims=True)) / np.maximum(known.std(axis=1, keepdims=True), 1e-12)
    axes = np.linalg.eigh(z[:, :learned].mT @ z[:, :learned]).eigenvectors[..., ::-1]
    along = z @ axes / np.sqrt(sets.shape[1])
    first, second = np.triu_indices(min(sets.shape[1], CURVED_AXES))
    constant = np.ones((*along.shape[:2], 1))
    return np.concatenate([constant, along, CURVATURE * along[..., first] * along[..., second]], axis=2)


def _ridge(grams: Array, moments: Array, penalty: float) -> Array:
    """The weights (..., term, 1). The constant has no penalty."""
    penalties = np.diag([0.0] + (moments.shape[-1] - 1) * [penalty])
    return np.asarray(np.linalg.solve(grams + penalties, moments[..., None]))
