"""How well a model does on samples whose truth is known."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.calibration import AnyCalibration
from inline.domain.names import folded
from inline.errors import UserError
from inline.files.feature_tables import FeatureTable, is_feature_table, read_truths
from inline.files.reading import naming
from inline.files.tables import SUFFIXES, read_table
from inline.files.training_folders import read_training_folder
from inline.grading.cube import Cube
from inline.grading.measure import findings_of
from inline.grading.parts import Part, PartReader
from inline.training import curve_scoring
from inline.training.dataset import Dataset
from inline.training.inspector import measured_rows
from models.core.findings import UNKNOWN, Findings
from models.core.model import Model
from models.core.training_set import Progress, Truth
from models.estimation.step import Estimate
from models.pixels.class_map import best_guess, class_map
from models.sieving.analysis import points_of
from models.sieving.step import GRADING, Sieve

Figures = dict[str, Any]  # as `train --json` and `evaluate --json` print them


@dataclass(frozen=True)
class Scored:
    """A model with its figures, and the samples that they come from."""

    model: Model
    figures: Figures
    samples: Dataset | FeatureTable | None = None


@dataclass(frozen=True)
class Score:
    source: str
    truth: str | float | None
    guess: str | float | None  # the best one, however unsure
    manual: str | None = None  # why it would be
    low: float | None = None
    high: float | None = None
    pixel_accuracy_pct: float | None = None  # of painted product pixels, by the best guess
    gated_pixel_accuracy_pct: float | None = None  # the same, with unknown counted as wrong
    measurements: dict[str, float] = field(default_factory=dict)
    pixel_confusion: dict[str, dict[str, int]] = field(default_factory=dict)  # by the painted class, then the given


def evaluate(
    model: Model,
    data: Path,
    calibration: AnyCalibration | None,
    wavelengths_nm: tuple[float, ...] | None,
    progress: Progress,
    mm_per_px: float | None = None,
) -> Scored:
    reader = PartReader(model.reads, calibration, wavelengths_nm, mm_per_px)
    if model.step(Sieve) and not model.step(Estimate):
        analysed = Dataset(data, read_training_folder(data, analyses=True), reader)
        return Scored(model, _evaluate_sieve(model, analysed, progress), analysed)
    listing_file = data if data.is_file() and data.suffix.lower() in SUFFIXES else data / "samples.csv"
    columns = read_table(listing_file).columns if listing_file.exists() else []
    estimate = model.step(Estimate)
    target = estimate.target if estimate and estimate.target in columns else None
    numeric = bool(estimate and estimate.value_names())
    if is_feature_table(data):
        table, measured = measured_rows(model, data)
        rows = zip(measured, read_truths(table, target, None, numeric).rows, strict=True)
        scores = [_score_part(model, source, findings, truth) for (source, findings), truth in rows]
        return Scored(model, summary(scores))
    folder = read_training_folder(data, kind=model.reads, target=target, numeric=numeric)
    dataset = Dataset(data, folder, reader)
    scores = [score(model, dataset, index) for index in progress(range(len(dataset)), "Scoring")]
    return Scored(model, summary(scores), dataset)


def _evaluate_sieve(model: Model, dataset: Dataset, progress: Progress) -> Figures:
    if not dataset.folder.truths.columns.values:
        raise UserError(f"{dataset.path} has no sieve analysis to score by. Add a column such as `passing_500um_pct`.")
    trials = []
    for index in progress(range(len(dataset)), "Scoring"):
        image, truth = dataset.folder.samples[index].image, dataset.folder.truths.rows[index]
        findings = _measured(model, dataset.cube(index), image)
        grading, doubt = findings.extras.get(GRADING), next(iter(findings.doubts), None)
        trials.append(curve_scoring.Trial(str(image), points_of(dict(truth.values)), grading, doubt))
    return curve_scoring.summary(trials)


def _measured(model: Model, part: Part, image: Path) -> Findings:
    with naming(image):
        findings = findings_of(part, model)
    if isinstance(part, Cube):
        findings.doubts = [*part.doubts, *findings.doubts]
    return findings


def score(model: Model, dataset: Dataset, index: int) -> Score:
    part = dataset.part(index)
    mask = dataset.mask(index, part) if isinstance(part, Cube) else None
    findings = _measured(model, part, dataset.folder.samples[index].image)
    of_the_part = _score_part(model, dataset.name(index), findings, dataset.folder.truths.rows[index])
    if mask is None or model.step(Estimate):
        return of_the_part
    return _with_pixel_accuracy(of_the_part, model, dataset, findings, mask)


def _with_pixel_accuracy(
    of_the_part: Score, model: Model, dataset: Dataset, findings: Findings, mask: NDArray[np.int16]
) -> Score:
    names = list(dataset.colors)
    not_product = model.about.background + model.about.foreign
    tissues = [
        index
        for index, name in enumerate(names)
        if name not in not_product and dataset.stated_roles.get(name, "product") == "product"
    ]
    painted = np.isin(mask, tissues)
    if findings.pixels is None or not painted.any():
        return of_the_part
    # The data's classes need not be the model's: one that it lacks is always wrong.
    own = model.about.classes
    truth = np.array([own.index(name) if name in own else -1 for name in names])[mask[painted]]
    guessed = best_guess(findings.cube[:, :, :][:, painted].T, findings.pixels)
    given = class_map(findings.cube, findings.pixels)
    return replace(
        of_the_part,
        pixel_accuracy_pct=100 * float(np.mean(guessed == truth)),
        gated_pixel_accuracy_pct=100 * float(np.mean(given[painted] == truth)),
        pixel_confusion={name: _counted(given[mask == index], own) for index, name in enumerate(names)},
    )


def _counted(classes: NDArray[np.uint8], names: tuple[str, ...]) -> dict[str, int]:
    counts = np.bincount(classes)
    return {"unknown" if index == UNKNOWN else names[index]: int(counts[index]) for index in np.flatnonzero(counts)}


def _score_part(model: Model, source: str, findings: Findings, truth: Truth) -> Score:
    manual = findings.doubts[0].reason if findings.doubts else None
    measurements = findings.measurements
    estimate = model.step(Estimate)
    if estimate and estimate.value_names():
        _, low, high = (measurements.get(name) for name in estimate.value_names())
        has_value = findings.best_value is not None and np.isfinite(findings.best_value)
        value = findings.best_value if has_value else None
        return Score(source, truth.value, value, manual, low, high, measurements=measurements)
    return Score(source, truth.label if model.labels() else None, findings.label, manual, measurements=measurements)


def summary(scores: list[Score]) -> Figures:
    """Each sample weighs the same. Accuracy is that of the best guess, whether or not it was sure."""
    figures: Figures = {"samples": len(scores)} | _label_figures(scores) | _value_figures(scores)
    for name in ("pixel_accuracy_pct", "gated_pixel_accuracy_pct"):
        if values := [getattr(one, name) for one in scores if getattr(one, name) is not None]:
            figures[name] = float(np.mean(values))
    figures["manual_pct"] = 100 * float(np.mean([one.manual is not None for one in scores]))
    pixel_confusion: defaultdict[str, Counter[str]] = defaultdict(Counter)
    per_sample = [asdict(one) for one in scores]
    for sample in per_sample:
        for painted, given in sample.pop("pixel_confusion").items():
            pixel_confusion[painted].update(given)
    if pixel_confusion:
        figures["pixel_confusion"] = {painted: dict(given) for painted, given in pixel_confusion.items() if given}
    return figures | {"per_sample": per_sample}


def _label_figures(scores: list[Score]) -> Figures:
    pairs = [(one.truth, str(one.guess or "(none)")) for one in scores if isinstance(one.truth, str)]
    if not pairs:
        return {}
    confusion: dict[str, Counter[str]] = {}
    for truth, guess in pairs:
        confusion.setdefault(truth, Counter())[guess] += 1
    return {
        "accuracy_pct": 100 * float(np.mean([folded(truth) == folded(guess) for truth, guess in pairs])),
        "confusion": {truth: dict(guesses) for truth, guesses in confusion.items()},
    }


def _value_figures(scores: list[Score]) -> Figures:
    valued = [one for one in scores if isinstance(one.truth, float) and isinstance(one.guess, float)]
    if not valued:
        return {}
    truth, guess, low, high = np.array([(one.truth, one.guess, one.low, one.high) for one in valued], float).T
    errors = guess - truth
    rmse = float(np.sqrt(np.mean(errors**2)))
    figures = {"rmse": rmse, "baseline_rmse": float(truth.std()), "bias": float(errors.mean())}
    if rmse and truth.std():
        figures |= {"r2": float(1 - rmse**2 / truth.var()), "rpd": float(truth.std(ddof=1) / rmse)}
    has_interval = np.isfinite(low)
    if has_interval.any():
        covered = (low <= truth) & (truth <= high)
        figures["interval_coverage_pct"] = 100 * float(covered[has_interval].mean())
    return figures
