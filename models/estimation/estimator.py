"""Fits an estimator to a table of features, and validates the whole of that fitting on held-out groups."""

from collections import defaultdict
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from models.core.errors import ModelError
from models.core.folds import group_folds, repeats, tuning_folds
from models.core.training_set import Progress
from models.estimation.examples import Examples
from models.estimation.figures import classification_figures, regression_figures
from models.estimation.forms import Array
from models.estimation.novelty import Novelty
from models.estimation.scaling import varying
from models.estimation.selection import Predictor, choose
from models.estimation.settings import EstimateSettings

OUTER_FOLDS = 5
FEW_GROUPS = 10


@dataclass(frozen=True)
class Predictions:
    """One entry a row, in the fields that apply. A row with a missing number gets NaN, no label, and is `unlike`."""

    unlike: Array
    value: Array = field(default_factory=lambda: np.empty(0))
    low: Array = field(default_factory=lambda: np.empty(0))
    high: Array = field(default_factory=lambda: np.empty(0))
    label: list[str] = field(default_factory=list)
    confidence: Array = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Estimator:
    """A classifier, one regressor, or a classifier that picks one regressor a label."""

    features: list[str]
    method: str
    contributions: list[tuple[str, float]]
    comparison: list[dict[str, Any]]
    labels: list[str]
    classifier: Predictor | None
    regressors: list[Predictor]
    # A material can be unlike all examples in features that the answer does not need.
    watched: list[str] = field(default_factory=list)
    novelty: Novelty | None = None  # in the watched features
    is_never_negative: bool = False

    @property
    def inputs(self) -> list[str]:
        """The features that `predict` takes, in their order."""
        return self.watched or self.features

    @property
    def classes(self) -> list[str]:
        return [] if self.regressors else self.labels

    def predict(self, values: Array) -> Predictions:
        values = np.asarray(values, np.float64)
        usable = np.asarray((np.abs(values) < 1e100).all(1))
        values = np.where(usable[:, None], values, 0)
        is_unlike = ~usable | (self.novelty.unlike(values) if self.novelty else False)
        answer = Predictions(is_unlike)
        picks = np.zeros(len(values), int)  # each row's label, and so its regressor
        if self.classifier:
            scores, unlike = self.classifier.predict(values, self.inputs)
            picks = scores.argmax(1)
            label = [self.labels[pick] if known else "" for pick, known in zip(picks, usable, strict=True)]
            answer = Predictions(unlike | is_unlike, label=label, confidence=scores.max(1) * usable)
        if not self.regressors:
            return answer
        value, width = np.full((2, len(values)), np.nan)
        for pick in np.unique(picks[usable]):
            rows = usable & (picks == pick)
            regressor = self.regressors[pick]
            value[rows], unlike = regressor.predict(values[rows], self.inputs)
            width[rows] = regressor.half_width
            answer.unlike[rows] |= unlike
        low, high = value - width, value + width
        if self.is_never_negative:
            answer.unlike[high < 0] = True
            value, low, high = np.maximum([value, low, high], 0)
        return replace(answer, value=value, low=low, high=high)


@dataclass(frozen=True)
class Validation:
    predictions: Predictions
    figures: dict[str, Any]


def fit(settings: EstimateSettings, examples: Examples, seed: int) -> Estimator:
    _check(settings, examples)
    return _fit(settings, examples, seed)


def validate(settings: EstimateSettings, examples: Examples, seed: int, progress: Progress) -> Validation:
    """Repeats all of `fit` without each fold, so that nothing about a row has shaped its own prediction."""
    _check(settings, examples)
    groups = examples.group_numbers()
    targets = np.asarray(examples.targets)
    folds = _outer_folds(settings, examples, seed)
    place = {name: index for index, name in enumerate(examples.names)}
    parts = []
    for held in progress(folds, "Cross-validating"):
        try:
            estimator = _fit(settings, examples.rows(~held), seed)
        except ModelError as error:
            raise ModelError(f"too little is left when validation holds some examples out: {error}") from error
        parts.append(estimator.predict(examples.values[held][:, [place[name] for name in estimator.inputs]]))
    found = _in_row_order(parts, folds)
    if examples.has_classes:
        figures = classification_figures(targets, np.array(found.label), groups)
    else:
        figures = regression_figures(targets, found.value, found.low, found.high, folds, groups)
    return Validation(found, {"folds": len(folds), **figures, "manual_pct": float(100 * found.unlike.mean())})


def _check(settings: EstimateSettings, examples: Examples) -> None:
    examples.check()
    if (examples.has_classes or settings.per_label) and not settings.classification:
        raise ModelError("the recipe lists no classification method, so it cannot learn labels")
    if not examples.has_classes and not settings.regression:
        raise ModelError("the recipe lists no regression method, so it cannot learn values")
    if settings.per_label and not examples.has_classes and not (examples.labels and all(examples.labels)):
        raise ModelError("per_label needs a label for every example")


def _fit(settings: EstimateSettings, examples: Examples, seed: int) -> Estimator:
    if not examples.spectra:
        settings = settings.model_copy(update={"scalings": ["none"]})
    comparison: list[dict[str, Any]] = []
    methods: list[str] = []

    def learn(part: Examples, label: str = "") -> Predictor:
        try:
            part.check_variety()
            predictor, rows = choose(settings, part.names, part.values, part.y, part.group_numbers(), seed)
        except ModelError as error:
            raise ModelError(f"for '{label}', {error}" if label else str(error)) from error
        prefix = f"{label}: " if label else ""
        comparison.extend(row | {"name": prefix + row["name"]} for row in rows)
        methods.append(prefix + predictor.method)
        return predictor

    classifier, regressors, labels = None, [], []
    if examples.has_classes:
        labels = np.unique(examples.targets).tolist()
        classifier = learn(examples)
    elif settings.per_label and examples.labels and len(set(examples.labels)) > 1:
        labels = np.unique(examples.labels).tolist()
        classifier = learn(replace(examples, targets=examples.labels))
        regressors = [learn(examples.rows(np.array(examples.labels) == label), label) for label in labels]
    else:
        regressors = [learn(examples)]

    needed = {name for predictor in (classifier, *regressors) if predictor for name in predictor.inputs}
    shares: defaultdict[str, float] = defaultdict(float)
    answering = regressors or ([classifier] if classifier else [])
    for predictor in answering:
        for name, share in predictor.shares().items():
            shares[name] += share / len(answering)
    features = [name for name in examples.names if name in needed]
    contributions = sorted(shares.items(), key=lambda name_and_share: -name_and_share[1])
    estimator = Estimator(features, "; ".join(methods), contributions, comparison, labels, classifier, regressors)
    if len(features) < len(examples.names):
        estimator = replace(estimator, watched=examples.names, novelty=_novelty_in_all(settings, examples, seed))
    return replace(estimator, is_never_negative=bool(regressors) and bool(examples.y.min() >= 0))


def _novelty_in_all(settings: EstimateSettings, examples: Examples, seed: int) -> Novelty:
    classes = examples.y if examples.has_classes else np.zeros(len(examples.values), int)
    folds = tuning_folds(examples.group_numbers(), classes, seed)
    return Novelty.fit(examples.values, varying(examples.values), classes, folds, settings.max_novelty)


def _outer_folds(settings: EstimateSettings, examples: Examples, seed: int) -> list[Array]:
    groups = examples.group_numbers()
    count = int(groups.max()) + 1
    if count < 2:
        raise ModelError("validation needs at least two groups, and all the examples are in one")
    kinds = examples.targets if examples.has_classes else examples.labels
    strata = np.zeros(len(groups)) if kinds is None else np.asarray(kinds)
    if examples.has_classes and not repeats(groups, strata):
        raise ModelError("each class lies in a single group, so no group can be held out: add a second for each")
    if settings.folds == "each":
        return group_folds(groups, strata, count, seed)
    few = examples.groups is not None and count <= FEW_GROUPS
    return group_folds(groups, strata, settings.folds or (count if few else OUTER_FOLDS), seed)


def _in_row_order(parts: list[Predictions], folds: list[Array]) -> Predictions:
    order = np.argsort(np.concatenate([np.flatnonzero(held) for held in folds]))
    joined: dict[str, Any] = {}
    for name in (entry.name for entry in fields(Predictions)):
        column = np.concatenate([getattr(part, name) for part in parts])
        if len(column) == len(order):
            joined[name] = column[order].tolist() if name == "label" else column[order]
    return Predictions(**joined)
