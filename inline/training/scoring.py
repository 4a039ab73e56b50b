"""How well a model does on samples whose truth is known."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from calibration.calibration import Calibration
from inline.domain.names import folded
from inline.files.feature_tables import Truth, is_feature_table, read_truths
from inline.files.tables import read_table
from inline.files.training_folders import read_training_folder
from inline.grading.cube import conform
from inline.grading.workers import in_parallel
from inline.training.dataset import Dataset, Progress, about, measured_rows
from models.core.findings import Findings
from models.core.model import Model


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


def evaluate(
    model: Model,
    data: Path,
    calibration: Calibration | None,
    wavelengths_nm: tuple[float, ...] | None,
    progress: Progress,
) -> dict[str, Any]:
    index = data if data.is_file() else data / "samples.csv"
    columns = read_table(index).columns if index.exists() else []
    target, numeric = model.about.target if model.about.target in columns else None, bool(model.value_names())
    if is_feature_table(data):
        truths = read_truths(read_table(data), target, None, numeric).rows
        rows = zip(measured_rows(model, data), truths, strict=True)
        return summary([_score_part(model, source, part, truth) for (source, part), truth in rows])
    dataset = Dataset(data, read_training_folder(data, target=target, numeric=numeric), calibration, wavelengths_nm)
    return summary([score(model, dataset, index) for index in progress(range(len(dataset)), "Scoring")])


def score(model: Model, dataset: Dataset, index: int) -> Score:
    image = dataset.folder.samples[index].image
    cube, mask = dataset.read(index)
    with about(image):
        cube = conform(cube, model.about.inputs)
    part = model.measure(cube.planes, cube.mm_per_px, in_parallel, cube.heights)
    part.doubts[:0] = cube.doubts
    found = _score_part(model, str(image), part, dataset.folder.truths.rows[index])
    if mask is None or model.estimator or not (part.draw_classes and part.guess_classes):
        return found
    # The data's classes need not be the model's: one that it lacks is always wrong.
    own, names = model.about.classes, list(dataset.colors)
    truth = np.array([own.index(name) if name in own else -1 for name in names])[mask]
    roles, others = dataset.stated_roles, model.about.background + model.about.foreign
    tissues = [index for index, name in enumerate(names) if name not in others and roles.get(name) in (None, "product")]
    painted = np.isin(mask, tissues)
    if not painted.any():
        return found
    return replace(
        found,
        pixel_accuracy_pct=100 * float(np.mean(part.guess_classes(cube.data[:, painted].T) == truth[painted])),
        gated_pixel_accuracy_pct=100 * float(np.mean(part.draw_classes()[painted] == truth[painted])),
    )


def _score_part(model: Model, source: str, part: Findings, truth: Truth) -> Score:
    manual = part.doubts[0].reason if part.doubts else None
    if names := model.value_names():
        low, high = (part.measurements.get(name) for name in names[1:])
        value = part.best_value if part.best_value is not None and np.isfinite(part.best_value) else None
        return Score(source, truth.value, value, manual, low, high, measurements=part.measurements)
    return Score(source, truth.label if model.labels() else None, part.label, manual, measurements=part.measurements)


def summary(scores: list[Score]) -> dict[str, Any]:
    """Each sample weighs the same. Accuracy is that of the best guess, whether or not it was sure."""
    figures: dict[str, Any] = {"samples": len(scores)}
    if labelled := [(each.truth, str(each.guess or "(none)")) for each in scores if isinstance(each.truth, str)]:
        figures["accuracy_pct"] = 100 * float(np.mean([folded(true) == folded(guess) for true, guess in labelled]))
        truths = dict.fromkeys(true for true, _ in labelled)
        figures["confusion"] = {
            true: dict(Counter(guess for each, guess in labelled if each == true)) for true in truths
        }
    if valued := [each for each in scores if isinstance(each.truth, float) and isinstance(each.guess, float)]:
        truth, guess, low, high = np.array([(each.truth, each.guess, each.low, each.high) for each in valued], float).T
        figures |= {"rmse": float(np.sqrt(np.mean((guess - truth) ** 2))), "baseline_rmse": float(truth.std())}
        if (given := np.isfinite(low)).any():
            figures["interval_coverage_pct"] = 100 * float(((low <= truth) & (truth <= high))[given].mean())
    for name in ("pixel_accuracy_pct", "gated_pixel_accuracy_pct"):
        if values := [getattr(each, name) for each in scores if getattr(each, name) is not None]:
            figures[name] = float(np.mean(values))
    figures["manual_pct"] = 100 * float(np.mean([each.manual is not None for each in scores]))
    return figures | {"per_sample": [asdict(each) for each in scores]}
