"""Cross-validates every candidate of every method, and keeps the best, or the sparsest of the best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from scipy.special import stdtrit

from models.core.errors import ModelError
from models.core.folds import tuning_folds
from models.estimation.forms import Array, Form, chunks, evenly, is_classes
from models.estimation.grouping import by_value
from models.estimation.methods import CLASSIFICATION, PAIRWISE_ROWS, REGRESSION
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
        z = self.standardiser(scaled)
        output = np.concatenate([self.form.predict(z[rows]) for rows in chunks(len(z), PAIRWISE_ROWS)])
        return output, self.novelty.unlike(scaled)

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
    clusters: Array  # a number for each of those rows, shared by one class in one group, since those err together
    doubt: float  # the share that the true classes did not get, which breaks ties between equal error counts
    usual: bool

    @property
    def loss(self) -> float:
        return float(self.losses.mean())

    def rank(self) -> tuple[float, float]:
        return self.loss, self.doubt

    def described(self) -> str:
        return self.parameters if self.scaling == "none" else f"{self.parameters}, after {self.scaling}"


def choose(
    settings: EstimateSettings, names: list[str], values: Array, y: Array, groups: Array, seed: int
) -> tuple[Predictor, list[dict[str, Any]]]:
    """The predictor, and one row of comparison a method."""
    classes = y if is_classes(y) else np.zeros(len(y), int)
    folds = novelty_folds = tuning_folds(groups, classes, seed)
    if (value_groups := by_value(y)) is not None:
        groups, folds = value_groups, tuning_folds(value_groups, classes, seed)
    elif not is_classes(y) and all(np.ptp(y[~held]) == 0 for held in folds):  # two values, each a group of its own
        folds = tuning_folds(groups, np.unique(y, return_inverse=True)[1], seed)
    trials = [trial for scaling in settings.scalings for trial in _trials(settings, scaling, values, y, groups, folds)]
    # Among thousands of features, a search can miss a few plain ones that only work together.
    shortlist = np.flatnonzero([fnmatchcase(name, settings.shortlist) for name in names])
    if len(shortlist):
        trials += [
            replace(trial, parameters=f"{trial.parameters}, on {settings.shortlist}", columns=shortlist[trial.columns])
            for trial in _trials(settings, "none", values[:, shortlist], y, groups, folds)
        ]
    if not trials:
        raise ModelError(f"{len(y)} examples are too few, or too alike, to tune a method on")
    winner = _sparsest_of_best if settings.prefer == "sparse" else _most_accurate
    best = winner(trials)

    rows = []
    for method in dict.fromkeys(trial.method for trial in trials):
        of_method = [trial for trial in trials if trial.method == method]
        shown = best if method == best.method else winner(of_method)
        error = 100 * shown.loss if is_classes(y) else shown.loss**0.5  # % wrong, or the RMSE
        row = {"name": method, "parameters": shown.described(), "features": len(shown.columns), "error": error}
        rows.append(row | {"chosen": shown is best})

    if best.scaling == "none":
        inputs = best.columns
        columns = np.arange(len(best.columns))
    else:  # scaling a spectrum takes all of it
        inputs = np.arange(len(names))
        columns = best.columns
    scaled = scale_rows(values[:, inputs], best.scaling)
    predictor = Predictor(
        method=f"{best.method} ({best.described()})",
        inputs=[names[column] for column in inputs],
        scaling=best.scaling,
        standardiser=Standardiser.fit(scaled, columns),
        form=best.form,
        novelty=Novelty.fit(scaled, varying(scaled), classes, novelty_folds, settings.max_novelty),
        half_width=0.0 if is_classes(y) else _half_width(np.sqrt(best.losses), settings.coverage),
    )
    return predictor, rows


def _trials(
    settings: EstimateSettings, scaling: Scaling, values: Array, y: Array, groups: Array, folds: list[Array]
) -> Iterator[Trial]:
    """Each candidate, fitted to all rows, with its losses on the folds."""
    values = scale_rows(values, scaling)
    folds = [held for held in folds if np.ptp(y[~held]) > 0 and len(varying(values[~held]))]
    if not folds:
        return
    rows = np.concatenate([np.flatnonzero(held) for held in folds])
    if is_classes(y):
        group_and_class = groups * (y.max() + 1) + y
        _, clusters = np.unique(group_and_class[rows], return_inverse=True)
    else:
        clusters = np.arange(len(rows))
    scores: dict[tuple[str, str], list[Array]] = {}  # by method and parameters: a fold's losses and doubts (2, rows)
    for held in folds:
        standardiser = Standardiser.fit(values[~held], np.arange(values.shape[1]))
        z = standardiser(values[held])
        truth = y[held]
        known = np.unique(y[~held])
        for key, columns, form, _ in _candidates(settings, values[~held], y[~held]):
            output = np.concatenate([form.predict(z[rows][:, columns]) for rows in chunks(len(z), PAIRWISE_ROWS)])
            if is_classes(y):
                losses = known[output.argmax(1)] != truth
                is_true_class = truth[:, None] == known
                doubts = 1 - (output * is_true_class).sum(1)
            else:
                losses = (output - truth) ** 2
                doubts = np.zeros(len(truth))
            scores.setdefault(key, []).append(np.array([losses, doubts]))
    for key, columns, form, usual in _candidates(settings, values, y):
        if len(scores.get(key, [])) == len(folds):  # a path may end sooner in some folds
            losses, doubts = np.hstack(scores[key])
            yield Trial(*key, scaling, columns, form, losses, clusters, float(doubts.mean()), usual)


def _candidates(
    settings: EstimateSettings, values: Array, y: Array
) -> Iterator[tuple[tuple[str, str], Array, Form, bool]]:
    """Each candidate's method and parameters, its columns of `values`, its form, and whether it is `usual`."""
    columns = varying(values)
    z = Standardiser.fit(values, columns)(values)
    most = settings.max_features or len(columns)
    relevant = np.sort(np.argsort(-_explained(z, y), kind="stable")[:most])
    methods = CLASSIFICATION if is_classes(y) else REGRESSION
    names = settings.classification if is_classes(y) else settings.regression
    if not is_classes(y) and (distinct := len(np.unique(y))) <= len(y) / 2:
        names = [name for name in names if methods[name].least_values <= distinct] or names
    for name in names:
        method = methods[name]
        offered = slice(None) if method.selects else relevant
        rows = evenly(np.argsort(y, kind="stable"), method.most_rows) if len(y) > method.most_rows else slice(None)
        for candidate in method.path(np.ascontiguousarray(z[rows][:, offered]), y[rows], most):
            yield (name, candidate.parameters), columns[offered][candidate.columns], candidate.form, candidate.usual


def _explained(z: Array, y: Array) -> Array:
    """A score (columns,) that grows with how much of each column's variance the target explains."""
    if is_classes(y):
        return np.asarray(np.unique(y, return_counts=True)[1] @ class_means(z, y) ** 2)
    return np.asarray(np.abs((y - y.mean()) @ z))


def _most_accurate(trials: list[Trial]) -> Trial:
    return min(trials, key=Trial.rank)


def _sparsest_of_best(trials: list[Trial]) -> Trial:
    """The trial with the fewest columns among those within one standard error of the most accurate."""
    best = _most_accurate(trials)
    cluster_sums = np.bincount(best.clusters, best.losses - best.losses.mean())
    standard_error = np.linalg.norm(cluster_sums) / len(best.losses)
    bar = best.losses.mean() + standard_error
    good_enough = [trial for trial in trials if trial.loss <= bar]
    return min(good_enough, key=lambda trial: (len(trial.columns), not trial.usual, trial.rank()))


def _half_width(errors: Array, coverage: float) -> float:
    """The conformal quantile of held-out errors. With too few of them to reach it, Student's t extends the largest."""
    # These errors chose the method, so they flatter it: half a standard error more makes up for that.
    count = len(errors)
    standard_error = np.sqrt(count * coverage * (1 - coverage))  # of the quantile's rank
    rank = int(np.ceil((count + 1) * coverage + standard_error / 2))
    if rank <= count:
        return float(np.sort(errors)[rank - 1])
    rmse = np.sqrt(np.mean(errors**2))
    return float(max(errors.max(), stdtrit(count, (1 + coverage) / 2) * rmse))
