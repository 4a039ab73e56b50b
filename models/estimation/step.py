"""The step `estimate`: from features to a value with its interval, or to a label."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from models.core.errors import ModelError, NothingToLearnError, UnmeasurableError
from models.core.findings import Doubt, Findings, PartObject, measurement_name
from models.core.step import Step
from models.core.training_set import TrainingSet
from models.estimation.estimator import Estimator, fit
from models.estimation.examples import Examples
from models.estimation.prediction_map import PixelSpectra, PredictionMap
from models.estimation.settings import EstimateSettings

NEGLIGIBLE = 0.25  # of an interval's half width


@dataclass(frozen=True)
class Estimate(Step):
    """After a finder it classifies each object, and the largest gives the part its label."""

    Settings = EstimateSettings
    needs = ()
    uses = ("features", "objects")
    if_left_out = "the model counts and sizes objects, and names none"

    estimator: Estimator
    target: str  # the column that it learned
    of_objects: bool
    recipe_name: str
    is_a_guess: bool = False  # by its validation
    spectrum: list[str] = field(default_factory=list)  # of one that learned from spectra: its feature for each band

    @classmethod
    def is_optional(cls, settings: EstimateSettings) -> bool:
        return settings.optional

    @classmethod
    def fit(cls, settings: EstimateSettings, training: TrainingSet) -> Self:
        if settings.optional and not (training.columns.value or (training.columns.label and settings.classification)):
            raise NothingToLearnError("no column `value` or --target gives anything to learn")
        of_objects = training.has("objects")
        if of_objects and len({sample.truth.label for sample in training.samples} - {None}) < 2:
            raise NothingToLearnError("the samples have fewer than two labels")
        if not training.has("features"):
            raise ModelError("no step gives features to estimate from; add one, or train on a table of features")
        target, learns_value = target_of(settings, training)
        if of_objects and learns_value:
            raise ModelError("objects are classified, so they need labels and no values; leave out --target")
        examples, _ = examples_for(settings, training)
        spectrum = training.ready_features.names if training.ready_features and training.inputs else []
        return cls(fit(settings, examples, training.seed), target, of_objects, training.recipe_name, spectrum=spectrum)

    def value_names(self) -> list[str]:
        """Of a regression: the estimate and the ends of its interval."""
        return [] if self.labels() else [measurement_name(self.target, end) for end in ("", "low", "high")]

    def measurement_names(self) -> list[str]:
        if self.of_objects:
            return [*(measurement_name(label, "count") for label in self.labels()), "unclassified_count"]
        return self.value_names()

    def labels(self) -> list[str]:
        return self.estimator.classes

    def wanted_features(self) -> list[str]:
        return self.estimator.inputs

    def apply(self, findings: Findings) -> None:
        if self.spectrum and findings.source is not None:
            self._estimate_from_spectra(findings)
        elif findings.objects is None:
            self._estimate(findings)
        else:
            self._classify_objects(findings, findings.objects)
        if self.is_a_guess:
            reason = f"in validation, '{self.recipe_name}' did no better than guessing"
            findings.doubts.append(Doubt("no_better_than_guessing", reason))

    def prediction_map(self, findings: Findings) -> PredictionMap | None:
        """Only pictures and studies need one, so it is worked out on request. It takes a model of spectra."""
        if not self.spectrum or findings.source is None:
            return None
        try:
            spectra = PixelSpectra(findings.region, self.estimator, self.spectrum)
        except UnmeasurableError:
            return None
        window = findings.pixels.window if findings.pixels else np.s_[:, :]
        values = np.full(findings.cube.shape[1:], np.nan, np.float32)
        product = np.full(values.shape, findings.pixels is None)  # with its invalid pixels
        values[window] = spectra.estimates()
        product[window] |= findings.region.mask
        return PredictionMap(measurement_name(self.target, ""), values, product, self.labels(), spectra.window_px)

    def _estimate_from_spectra(self, findings: Findings) -> None:
        """Each row of its table was a whole sample, so the mean spectrum is what must be like its training."""
        spectra = PixelSpectra(findings.region, self.estimator, self.spectrum)
        findings.features |= dict(zip(self.spectrum, spectra.mean().tolist(), strict=True))
        findings.doubt_a_mean_of_the_valid_pixels()
        if findings.pixels is None and spectra.unlike_pixels_matter(NEGLIGIBLE * self._half_width):
            reason = f"part or all of the image is like nothing that '{self.recipe_name}' was trained on"
            findings.doubts.append(Doubt("unlike_training", reason))
        else:
            self._estimate(findings, None if self.labels() else spectra.mean_of_the_estimates())

    def _estimate(self, findings: Findings, mean_of_the_map: float | None = None) -> None:
        predicted = self.estimator.predict(np.array([[findings.features[name] for name in self.estimator.inputs]]))
        if self.labels():
            findings.label = str(predicted.label[0])
        else:
            findings.best_value = value = float(predicted.value[0]) if mean_of_the_map is None else mean_of_the_map
        if predicted.unlike[0]:
            reason = f"this is like nothing that '{self.recipe_name}' was trained on"
            findings.doubts.append(Doubt("unlike_training", reason))
        elif not self.labels():
            ends = [float(predicted.low[0]), float(predicted.high[0])]
            if mean_of_the_map is not None:  # on an uneven part the two ways differ, and the interval holds both
                least = 0 if self.estimator.is_never_negative else -np.inf
                ends += [max(mean_of_the_map - self._half_width, least), mean_of_the_map + self._half_width]
            findings.measurements |= dict(zip(self.value_names(), (value, min(ends), max(ends)), strict=True))

    @property
    def _half_width(self) -> float:
        return max((regressor.half_width for regressor in self.estimator.regressors), default=0)

    def _classify_objects(self, findings: Findings, objects: list[PartObject]) -> None:
        """An object that is blurred, or unlike all in training, gets no class."""
        if not objects:
            findings.measurements |= dict.fromkeys(self.measurement_names(), 0.0)
            raise UnmeasurableError("no object was found")
        # A step may also give features of the whole part, which then hold for each of its objects.
        features = [{} if found.features is None else findings.features | found.features for found in objects]
        rows = [[own.get(name, np.nan) for name in self.estimator.inputs] for own in features]
        predicted = self.estimator.predict(np.array(rows))
        for index in np.flatnonzero(~predicted.unlike):
            objects[index].label = predicted.label[index]
            objects[index].confidence = round(float(predicted.confidence[index]), 3)

        labels = [part_object.label for part_object in objects]
        counts = [float(labels.count(label)) for label in (*self.labels(), None)]
        findings.measurements |= dict(zip(self.measurement_names(), counts, strict=True))
        findings.label = predicted.label[0] or None
        if findings.label is None:
            findings.doubts.append(Doubt("not_classified", "the largest object is blurred, or too small to describe"))
        elif predicted.unlike[0]:
            findings.doubts.append(Doubt("unlike_training", "the largest object is like none in training"))


def examples_for(settings: EstimateSettings, training: TrainingSet) -> tuple[Examples, list[str]]:
    """The rows of features whose target is known, and their names."""
    _, learns_value = target_of(settings, training)
    table, columns = training.feature_table, training.columns
    all_targets: list[Any] = [truth.value if learns_value else truth.label for truth in table.truths]
    # A blank is a laboratory value that has not come back yet.
    known = [row for row, target in enumerate(all_targets) if target is not None]
    targets = [all_targets[row] for row in known]
    truths = [table.truths[row] for row in known]
    examples = Examples(
        table.names,
        table.values[known],
        np.array(targets) if learns_value else targets,
        groups=[truth.group or "" for truth in truths] if columns.group else None,
        labels=[truth.label or "" for truth in truths] if learns_value and columns.label else None,
        spectra=training.ready_features is not None,
    )
    batches: defaultdict[str, list[str]] = defaultdict(list)
    for column, cell in (batch for truth in truths for batch in truth.batches):
        batches[column].append(cell)
    sources = [table.sources[row] for row in known]
    return examples.with_likely_groups(batches), sources


def target_of(settings: EstimateSettings, training: TrainingSet) -> tuple[str, bool]:
    """The column to learn, and whether it holds values. Labels come first, unless the user named the values."""
    label = training.columns.label if settings.classification else None
    value = training.columns.value if settings.regression else None
    if value and (training.columns.value_was_named or not label):
        return value, True
    if label:
        return label, False
    methods = {"`label`": settings.classification, "`value`": settings.regression}
    wanted = " or ".join(column for column, listed in methods.items() if listed)
    raise ModelError(f"there is nothing to learn; add a column {wanted}, or name one with --target")
