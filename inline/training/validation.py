"""Trains a recipe's pixel maps on painted masks, and cross-validates a recipe that ends with them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from inline.errors import UserError
from inline.training.dataset import Dataset, Progress
from inline.training.scoring import Score, score, summary
from models.core.errors import ModelError
from models.core.findings import Findings
from models.core.model import Inputs, Model
from models.core.painting import Example
from models.core.recipe import Recipe
from models.core.roles import roles_of
from models.core.training import train

MOST_FOLDS = 5


@dataclass(frozen=True)
class PixelTraining:
    recipe: Recipe
    dataset: Dataset
    inputs: Inputs
    seed: int
    examples: list[Example]
    unlabelled_pixels: int

    @classmethod
    def read(cls, recipe: Recipe, dataset: Dataset, inputs: Inputs, seed: int, progress: Progress) -> Self:
        roles_of(dataset.colors, dataset.stated_roles, recipe)  # refuses before the images are read
        samples, truths = dataset.folder.samples, dataset.folder.truths.rows
        # Where an estimator follows, the labels are its own, and only painted samples teach the pixel map.
        labels = [None if recipe.estimate else truth.label for truth in truths]
        if any(labels) and not all(labels):
            unnamed = samples[labels.index(None)].image.name
            raise UserError(f"{dataset.path}: {unnamed} has no label. Label every row, or none.")
        examples, unlabelled = [], 0
        for index in progress([n for n, each in enumerate(samples) if each.mask or not recipe.estimate], "Reading"):
            cube, mask = dataset.read(index, inputs)
            unlabelled += 0 if mask is None else int((mask < 0).sum())
            examples.append(
                Example.of(Findings(cube.planes, cube.mm_per_px), mask, tuple(dataset.colors), labels[index])
            )
        return cls(recipe, dataset, inputs, seed, examples, unlabelled)

    def fit(self, chosen: Iterable[int] | None = None) -> Model:
        examples = self.examples if chosen is None else [self.examples[index] for index in chosen]
        return train(self.recipe, examples, self.inputs, self.dataset.colors, self.seed, self.dataset.stated_roles)

    def validate(self, progress: Progress) -> dict[str, Any]:
        truths = self.dataset.folder.truths.rows
        groups = [each.group or f"row {row}" for row, each in enumerate(truths)]
        folds = _deal_folds(groups, [each.label or "" for each in truths])
        if folds.max() == 0:
            return {"validation": None, "not_validated": "there is only one group, so none can be left out"}
        scores: dict[int, Score] = {}
        for fold in progress(range(folds.max() + 1), "Validating"):
            try:
                model = self.fit(np.flatnonzero(folds != fold))
            except ModelError as error:
                return {"validation": None, "not_validated": f"with one fold left out, {error}"}
            scores |= {index: score(model, self.dataset, index) for index in np.flatnonzero(folds == fold).tolist()}
        return {"validation": {"folds": int(folds.max()) + 1} | summary([scores[index] for index in sorted(scores)])}


def _deal_folds(groups: Sequence[str], labels: Sequence[str]) -> np.typing.NDArray[np.intp]:
    """Each sample's fold. Whole groups are dealt out in turn, label by label, so that folds are alike."""
    label_of = dict(zip(groups, labels, strict=True))
    fold_of = {group: turn % MOST_FOLDS for turn, group in enumerate(sorted(label_of, key=label_of.__getitem__))}
    return np.array([fold_of[group] for group in groups])
