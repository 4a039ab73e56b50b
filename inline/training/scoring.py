"""How well a model does on samples whose truth is known."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from inline.files.reading import folded
from inline.files.samples import Sample
from inline.grading.inputs import conform
from inline.training.dataset import Dataset, about
from models.model import Model


@dataclass(frozen=True)
class Score:
    sample: Sample
    label: str | None
    doubt: str | None
    measurements: dict[str, float]
    pixel_accuracy_pct: float | None  # of painted product pixels, by the best guess
    gated_pixel_accuracy_pct: float | None  # the same, with unknown counted as wrong


def score(model: Model, dataset: Dataset, sample: Sample) -> Score:
    cube, mask = dataset.read(sample)
    with about(sample.image):
        cube = conform(cube, model.about.inputs)
    part = model.measure(cube.data, cube.mm_per_px)
    guessed = gated = None
    if mask is not None and part.draw_classes and part.guess_classes:
        # The data's classes need not be the model's: one that it lacks is always wrong.
        own, names = model.about.classes, list(dataset.colors)
        truth = np.array([own.index(name) if name in own else -1 for name in names])[mask]
        painted = np.isin(mask, [index for index, name in enumerate(names) if name not in model.about.background])
        if painted.any():
            guessed = 100 * float(np.mean(part.guess_classes(cube.data[:, painted].T) == truth[painted]))
            gated = 100 * float(np.mean(part.draw_classes()[painted] == truth[painted]))
    doubt = next((each.reason for each in (*cube.doubts, *part.doubts)), None)
    return Score(sample, part.label, doubt, part.measurements, guessed, gated)


def summary(scores: list[Score]) -> dict[str, Any]:
    """Each sample weighs the same. Accuracy is that of the best guess, whether or not it was sure."""
    figures: dict[str, Any] = {"samples": len(scores)}
    if labelled := [(each.sample.label, each.label or "(none)") for each in scores if each.sample.label]:
        figures["accuracy_pct"] = 100 * float(np.mean([folded(true) == folded(guess) for true, guess in labelled]))
        figures["confusion"] = {
            true: dict(Counter(guess for each, guess in labelled if each == true)) for true, _ in labelled
        }
    for name in ("pixel_accuracy_pct", "gated_pixel_accuracy_pct"):
        if values := [getattr(each, name) for each in scores if getattr(each, name) is not None]:
            figures[name] = float(np.mean(values))
    figures["manual_pct"] = 100 * float(np.mean([each.doubt is not None for each in scores]))
    figures["per_sample"] = [
        {
            "image": str(each.sample.image),
            "truth": each.sample.label,
            "label": each.label,
            "pixel_accuracy_pct": each.pixel_accuracy_pct,
            "gated_pixel_accuracy_pct": each.gated_pixel_accuracy_pct,
            "manual": each.doubt,
            "measurements": each.measurements,
        }
        for each in scores
    ]
    return figures
