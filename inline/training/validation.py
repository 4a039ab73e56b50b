"""How well training does on samples that it has not seen."""

from collections.abc import Callable, Sequence

import numpy as np

from inline.training.dataset import Dataset
from inline.training.scoring import Figures, Score, score, summary
from models.core.errors import ModelError
from models.core.findings import band_names
from models.core.folds import group_folds
from models.core.model import Model
from models.core.sources import Inputs
from models.core.training_set import Progress, TrainingSet
from models.estimation.estimator import validate
from models.estimation.separation import separation
from models.estimation.settings import EstimateSettings
from models.estimation.step import Estimate, examples_for

MOST_FOLDS = 5
SHOWN_CONTRIBUTIONS = 10


def validate_all_steps(
    train_on: Callable[[Sequence[int]], Model], dataset: Dataset, seed: int, progress: Progress
) -> Figures:
    """Train the whole recipe again without each fold, and score it on that fold."""
    truths = dataset.folder.truths.rows
    groups = np.array([truth.group or f"row {row}" for row, truth in enumerate(truths)])
    folds = group_folds(groups, np.array([truth.label or "" for truth in truths]), MOST_FOLDS, seed)
    if len(folds) < 2:
        return {"validation": None, "not_validated": "there is only one group, so none can be left out"}
    scores: dict[int, Score] = {}
    for held_out in progress(folds, "Validating"):
        try:
            model = train_on(np.flatnonzero(~held_out).tolist())
        except ModelError as error:
            return {"validation": None, "not_validated": f"with one fold left out, {error}"}
        scores |= {index: score(model, dataset, index) for index in np.flatnonzero(held_out).tolist()}
    return {"validation": {"folds": len(folds)} | summary([scores[index] for index in sorted(scores)])}


def validate_estimate(estimate: Estimate, settings: EstimateSettings, training: TrainingSet) -> Figures:
    """Train the estimate again without each fold. The features before it are computed only once."""
    examples, sources = examples_for(settings, training)
    held_out = validate(settings, examples, training.seed, training.progress)
    predicted = held_out.predictions
    scores = []
    for row, source in enumerate(sources):
        manual = "unlike the training set" if predicted.unlike[row] else None
        if examples.has_classes:
            scores.append(Score(source, examples.targets[row], str(predicted.label[row]), manual))
        else:
            value, low, high = (float(column[row]) for column in (predicted.value, predicted.low, predicted.high))
            scores.append(Score(source, float(examples.targets[row]), value, manual, low, high))

    validation = summary(scores) | held_out.figures
    if training.unmeasurable:  # those samples would be manual, and are not labelled right
        measured_share = 1 - len(training.unmeasurable) / len(training.samples)
        if examples.has_classes:
            validation["accuracy_pct"] *= measured_share
        validation["manual_pct"] = 100 - measured_share * (100 - validation["manual_pct"])

    estimator = estimate.estimator
    shows_separation = settings.separation and examples.has_classes
    return {
        "samples": len(sources),
        "without_target": len(training.feature_table.sources) - len(sources) or None,
        "grouped_by": examples.grouped_by,
        "method": estimator.method,
        "feature_count": f"{len(estimator.features)} of {len(examples.names)}",
        "features": estimator.features,
        "contributions": dict(estimator.contributions[:SHOWN_CONTRIBUTIONS]),
        "band_weights": _band_weights(estimate, training.inputs),
        "comparison": estimator.comparison,
        "separation": separation(examples, estimator.features) if shows_separation else [],
        "validation": validation,
    }


def _band_weights(estimate: Estimate, inputs: Inputs | None) -> list[float]:
    """Each band's share in the answer. A feature's weight is divided among the bands that it is made of."""
    contributions = dict(estimate.estimator.contributions)
    if estimate.spectrum:
        return [contributions.get(column, 0.0) for column in estimate.spectrum]
    if inputs is None:
        return []
    names = band_names(inputs.wavelengths_nm, inputs.bands)
    weights = np.zeros(inputs.bands)
    for feature, share in contributions.items():
        is_in_it = np.array([f"_{name}_" in feature for name in names])
        weights += share * is_in_it / max(is_in_it.sum(), 1)
    return weights.tolist() if weights.any() else []
