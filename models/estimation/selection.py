"""Cross-validates every candidate of every method, and keeps the best, or the sparsest of the best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from scipy.special import stdtrit

from models.core.errors import ModelError
from models.estimation.folds import tuning_folds
from models.estimation.forms import Array, Form, is_classes
from models.estimation.methods import CLASSIFICATION, REGRESSION
from models.estimation.novelty import Novelty
from models.estimation.scaling import Scaling, Standardiser, class_means, scale_rows, varying
from models.estimation.settings import EstimateSettings


@dataclass(frozen=True)
class Predictor:
    """The chosen candidate, with all that stands between a row of features and its answer."""

    method: str
    inputs: list[str]
    scaling: Scaling
    standardiser: Standardiser
    form: Form
    novelty: Novelty
    half_width: float  # of the prediction interval; zero for classes

    def predict(self, values: Array, names: list[str]) -> tuple[Array, Array]:
        """The form's output, and which rows are unlike the training set."""
        place = {name: index for index, name in enumerate(names)}
        scaled = scale_rows(values[:, [place[name] for name in self.inputs]], self.scaling)
        return self.form.predict(self.standardiser(scaled)), self.novelty.unlike(scaled)

    def shares(self) -> dict[str, float]:
        importance = self.form.importance()
        shares = (importance / (importance.sum() or 1)).tolist()
        return {self.inputs[column]: share for column, share in zip(self.standardiser.columns, shares, strict=True)}


@dataclass(frozen=True)
class Trial:
    method: str
    parameters: str
    scaling: Scaling
    columns: Array
    form: Form
    losses: Array  # of held-out rows: the squared error, or 1 for a wrong class
    clusters: Array  # of those rows; those of one class in one group err together
    doubt: float  # the share that the true classes did not get, which breaks ties between equal error counts
    usual: bool

    def rank(self) -> tuple[float, float]:
        return float(self.losses.mean()), self.doubt

    def described(self) -> str:
        return self.parameters if self.scaling == "none" else f"{self.parameters}, after {self.scaling}"


def choose(
    settings: EstimateSettings, names: list[str], values: Array, y: Array, groups: Array, seed: int
) -> tuple[Predictor, list[dict[str, Any]]]:
    """The predictor, and one row of comparison a method."""
    classes = y if is_classes(y) else np.zeros(len(y), int)
    folds = tuning_folds(groups, classes, seed)
    trials = [trial for scaling in settings.scalings for trial in _trials(settings, scaling, values, y, groups, folds)]
    # Among thousands of features, a search can miss a few plain ones that only work together.
    if len(few := np.flatnonzero([fnmatchcase(name, settings.shortlist) for name in names])):
        trials += [
            replace(trial, parameters=f"{trial.parameters}, on {settings.shortlist}", columns=few[trial.columns])
            for trial in _trials(settings, "none", values[:, few], y, groups, folds)
        ]
    if not trials:
        raise ModelError(f"{len(y)} examples are too few, or too alike, to tune a method on")
    winner = _sparsest_of_best if settings.prefer == "sparse" else _most_accurate
    best = winner(trials)

    rows = []
    for method in dict.fromkeys(trial.method for trial in trials):
        shown = best if method == best.method else winner([t for t in trials if t.method == method])
        loss = shown.rank()[0]
        error = 100 * loss if is_classes(y) else loss**0.5
        row = {"name": method, "parameters": shown.described(), "features": len(shown.columns), "error": error}
        rows.append(row | {"chosen": shown is best})

    if best.scaling == "none":
        inputs, columns = best.columns, np.arange(len(best.columns))
    else:  # scaling a spectrum takes all of it
        inputs, columns = np.arange(len(names)), best.columns
    scaled = scale_rows(values[:, inputs], best.scaling)
    return Predictor(
        f"{best.method} ({best.described()})",
        [names[each] for each in inputs],
        best.scaling,
        Standardiser.fit(scaled, columns),
        best.form,
        Novelty.fit(scaled, varying(scaled), classes, folds, settings.max_novelty),
        0.0 if is_classes(y) else _half_width(np.sqrt(best.losses), settings.coverage),
    ), rows


def _trials(
    settings: EstimateSettings, scaling: Scaling, values: Array, y: Array, groups: Array, folds: list[Array]
) -> Iterator[Trial]:
    values = scale_rows(values, scaling)
    folds = [held for held in folds if np.ptp(y[~held]) > 0 and len(varying(values[~held]))]
    if not folds:
        return
    rows = np.concatenate([np.flatnonzero(held) for held in folds])
    clusters = (
        np.unique((groups * (y.max() + 1) + y)[rows], return_inverse=True)[1] if is_classes(y) else np.arange(len(rows))
    )
    scores: dict[tuple[str, str], list[Array]] = {}
    for held in folds:
        standardiser = Standardiser.fit(values[~held], np.arange(values.shape[1]))
        z, truth = standardiser(values[held]), y[held]
        known = np.unique(y[~held])
        for key, columns, form, _ in _candidates(settings, values[~held], y[~held]):
            output = form.predict(z[:, columns])
            if is_classes(y):
                score = [known[output.argmax(1)] != truth, 1 - (output * (truth[:, None] == known)).sum(1)]
            else:
                score = [(output - truth) ** 2, np.zeros(len(truth))]
            scores.setdefault(key, []).append(np.array(score))
    for key, columns, form, usual in _candidates(settings, values, y):
        if len(scores.get(key, [])) == len(folds):  # a path may end sooner in some folds
            losses, doubts = np.hstack(scores[key])
            yield Trial(*key, scaling, columns, form, losses, clusters, float(doubts.mean()), usual)


def _candidates(
    settings: EstimateSettings, values: Array, y: Array
) -> Iterator[tuple[tuple[str, str], Array, Form, bool]]:
    columns = varying(values)
    z = Standardiser.fit(values, columns)(values)
    most = settings.max_features or len(columns)
    relevant = np.sort(np.argsort(-_explained(z, y), kind="stable")[:most])
    table, names = (CLASSIFICATION, settings.classification) if is_classes(y) else (REGRESSION, settings.regression)
    for name in names:
        offered = slice(None) if table[name].selects else relevant
        for each in table[name].path(np.ascontiguousarray(z[:, offered]), y, most):
            yield (name, each.parameters), columns[offered][each.columns], each.form, each.usual


def _explained(z: Array, y: Array) -> Array:
    """Ranks the columns by how much of each the target explains."""
    if is_classes(y):
        return np.asarray(np.unique(y, return_counts=True)[1] @ class_means(z, y) ** 2)
    return np.asarray(np.abs((y - y.mean()) @ z))


def _most_accurate(trials: list[Trial]) -> Trial:
    return min(trials, key=Trial.rank)


def _sparsest_of_best(trials: list[Trial]) -> Trial:
    best = _most_accurate(trials)
    standard_error = np.linalg.norm(np.bincount(best.clusters, best.losses - best.losses.mean())) / len(best.losses)
    bar = best.losses.mean() + standard_error
    return min(
        (each for each in trials if each.rank()[0] <= bar),
        key=lambda each: (len(each.columns), not each.usual, each.rank()),
    )


def _half_width(errors: Array, coverage: float) -> float:
    """The conformal quantile of held-out errors. With too few of them to reach it, Student's t extends the largest."""
    # These errors chose the method, so they flatter it: half a standard error more makes up for that.
    rank = int(np.ceil((len(errors) + 1) * coverage + np.sqrt(len(errors) * coverage * (1 - coverage)) / 2))
    if rank <= len(errors):
        return float(np.sort(errors)[rank - 1])
    return float(max(errors.max(), stdtrit(len(errors), (1 + coverage) / 2) * np.sqrt(np.mean(errors**2))))
