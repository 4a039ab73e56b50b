"""Trains a recipe on a training folder, and cross-validates it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from inline.errors import UserError
from inline.grading.inputs import conform
from inline.training.dataset import Dataset, about
from inline.training.scoring import Score, score, summary
from models.errors import ModelError
from models.lesson import Example
from models.model import Inputs, Model, train
from models.part import Part
from models.recipe import Recipe

MOST_FOLDS = 5

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Sequence[Item], description: str) -> Iterable[Item]: ...


@dataclass(frozen=True)
class Trained:
    model: Model
    report: dict[str, Any]


def train_and_validate(
    recipe: Recipe, dataset: Dataset, bands_nm: tuple[float, ...] | None, seed: int, progress: Progress
) -> Trained:
    samples = dataset.folder.samples
    if not any(sample.mask for sample in samples):
        raise UserError(
            f"{dataset.path} has no masks, and the recipe '{recipe.name}' learns from painted pixels. "
            "Add a `mask` column to samples.csv, and a classes.csv."
        )
    if unnamed := any(each.label for each in samples) and [each for each in samples if not each.label]:
        raise UserError(f"{dataset.path}: {unnamed[0].image.name} has no label. Label every row, or none.")

    inputs, examples, unlabelled = None, [], 0
    for sample in progress(samples, "Reading"):
        cube, mask = dataset.read(sample)
        with about(sample.image):
            if inputs is None:
                own = cube.with_bands(bands_nm) if bands_nm else cube
                picked_from = cube.wavelengths_nm if bands_nm else None
                inputs = Inputs(len(own.data), own.wavelengths_nm, own.values, own.mm_per_px, picked_from)
            cube = conform(cube, inputs)
        unlabelled += 0 if mask is None else int((mask < 0).sum())
        examples.append(Example.of(Part(cube.data, cube.mm_per_px), mask, tuple(dataset.colors), sample.label))
    assert inputs is not None

    def fit(chosen: Iterable[int]) -> Model:
        return train(recipe, [examples[index] for index in chosen], inputs, dataset.colors, seed)

    try:
        model = fit(range(len(samples)))
    except ModelError as error:
        raise UserError(f"{dataset.path}: {error}.") from None
    report = {
        "recipe": recipe.name,
        "samples": len(samples),
        "columns": dataset.folder.columns,
        "bands": inputs.bands,
        "wavelengths_nm": inputs.wavelengths_nm,
        "classes": model.about.painted,
        "products": model.about.tissues,
        "measurements": model.measurement_names(),
        "unlabelled_pixels": unlabelled,
    }
    return Trained(model, report | _cross_validate(dataset, fit, progress))


def _cross_validate(dataset: Dataset, fit: Callable[[Iterable[int]], Model], progress: Progress) -> dict[str, Any]:
    samples = dataset.folder.samples
    folds = deal_folds([each.group or str(each.image) for each in samples], [each.label or "" for each in samples])
    if folds.max() == 0:
        return {"validation": None, "not_validated": "there is only one group, so none can be left out"}
    scores: dict[int, Score] = {}
    for fold in progress(range(folds.max() + 1), "Validating"):
        try:
            model = fit(np.flatnonzero(folds != fold))
        except ModelError as error:
            return {"validation": None, "not_validated": f"with one fold left out, {error}"}
        scores |= {int(index): score(model, dataset, samples[index]) for index in np.flatnonzero(folds == fold)}
    return {"validation": {"folds": int(folds.max()) + 1} | summary([scores[index] for index in sorted(scores)])}


def deal_folds(groups: Sequence[str], labels: Sequence[str]) -> np.typing.NDArray[np.intp]:
    """Each sample's fold. Whole groups are dealt out in turn, label by label, so that folds are alike."""
    label_of = dict(zip(groups, labels, strict=True))
    fold_of = {group: turn % MOST_FOLDS for turn, group in enumerate(sorted(label_of, key=label_of.__getitem__))}
    return np.array([fold_of[group] for group in groups])
