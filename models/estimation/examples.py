"""A table to learn from, and what makes one unusable."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from models.core.errors import ModelError
from models.estimation.forms import Array
from models.estimation.scaling import varying

FEWEST_VALUES = 5


@dataclass(frozen=True)
class Examples:
    names: list[str]
    values: Array
    targets: Array | list[str]
    groups: list[str] | None
    labels: list[str] | None = None  # the kind of material, for `per_label`
    spectra: bool = False  # the columns are neighbouring bands

    @property
    def has_classes(self) -> bool:
        return np.asarray(self.targets).dtype.kind in "UO"

    def group_numbers(self) -> Array:
        return np.arange(len(self.values)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]

    def rows(self, mask: Array) -> Self:
        def picked(column: list[str] | None) -> list[str] | None:
            return None if column is None else [column[row] for row in np.flatnonzero(mask)]

        targets = np.asarray(self.targets)[mask]
        return replace(
            self, values=self.values[mask], targets=targets, groups=picked(self.groups), labels=picked(self.labels)
        )

    def check(self) -> None:
        if len(self.values) < (fewest := 4 if self.has_classes else FEWEST_VALUES):
            raise ModelError(f"training needs at least {fewest} examples, and there are {len(self.values)}")
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ModelError(f"two features are named '{twice[0]}'")
        if len(bad := np.argwhere(~(np.abs(self.values) < 1e100))):
            raise ModelError(f"the feature '{self.names[bad[0, 1]]}' has no usable number in example {bad[0, 0] + 1}")
        if not self.has_classes and len(rows := np.flatnonzero(~(np.abs(np.asarray(self.targets)) < 1e100))):
            raise ModelError(f"example {rows[0] + 1} has no usable target value")
        self.check_variety()
        if self.has_classes and (lone := [name for name, count in Counter(self.targets).items() if count < 2]):
            raise ModelError(f"the class '{lone[0]}' has one example, and each class needs at least two")

    def check_variety(self) -> None:
        if len(set(self.targets)) < 2:
            what = "class" if self.has_classes else "target value"
            raise ModelError(f"every example has the same {what}, {self.targets[0]}, so there is nothing to learn")
        if not len(varying(self.values)):
            raise ModelError("no feature varies between the examples, so there is nothing to learn from")
