"""A table to learn from, and what makes one unusable."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from models.core.errors import ModelError
from models.estimation.forms import Array
from models.estimation.grouping import likely_groups
from models.estimation.scaling import varying

FEWEST_VALUES = 5  # examples, to learn a value from
FEWEST_LABELS = 4  # two classes of two examples
MOST_EXAMPLES = 50_000
LARGEST_NUMBER = 1e100


@dataclass(frozen=True)
class Examples:
    names: list[str]
    values: Array  # (example, feature)
    targets: Array | list[str]  # a value or a class name for each example
    groups: list[str] | None
    labels: list[str] | None = None  # the kind of material, for `per_label`
    spectra: bool = False  # the columns are neighbouring bands
    grouped_by: str | None = None  # in words, where the groups were not given but found

    @property
    def has_classes(self) -> bool:
        return np.asarray(self.targets).dtype.kind in "UO"

    @property
    def y(self) -> Array:
        """The targets as numbers: values as floats, and classes as integers."""
        return np.unique(self.targets, return_inverse=True)[1] if self.has_classes else np.asarray(self.targets, float)

    def with_likely_groups(self, batches: Mapping[str, Sequence[str]]) -> Self:
        """Groups that were given stay."""
        if self.groups is not None:
            return self
        self.check()
        if (found := likely_groups(self.values, self.y, batches)) is None:
            return self
        return replace(self, groups=list(map(str, found[0])), grouped_by=found[1])

    def group_numbers(self) -> Array:
        """Without groups, each example is a group of its own."""
        if self.groups is None:
            return np.arange(len(self.values))
        return np.unique(self.groups, return_inverse=True)[1]

    def rows(self, mask: Array) -> Self:
        def picked(column: list[str] | None) -> list[str] | None:
            return None if column is None else [column[row] for row in np.flatnonzero(mask)]

        targets = np.asarray(self.targets)[mask]
        return replace(
            self, values=self.values[mask], targets=targets, groups=picked(self.groups), labels=picked(self.labels)
        )

    def check(self) -> None:
        fewest = FEWEST_LABELS if self.has_classes else FEWEST_VALUES
        if len(self.values) < fewest:
            raise ModelError(f"training needs at least {fewest} examples, and there are {len(self.values)}")
        if len(self.values) > MOST_EXAMPLES:
            raise ModelError(f"training takes at most {MOST_EXAMPLES:,} examples, and there are {len(self.values):,}")
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ModelError(f"two features are named '{twice[0]}'")
        bad_cells = np.argwhere(_unusable(self.values))
        if len(bad_cells):
            row, column = bad_cells[0]
            raise ModelError(f"the feature '{self.names[column]}' has no usable number in example {row + 1}")
        if not self.has_classes:
            bad_rows = np.flatnonzero(_unusable(np.asarray(self.targets)))
            if len(bad_rows):
                raise ModelError(f"example {bad_rows[0] + 1} has no usable target value")
        self.check_variety()
        if self.has_classes:
            lone = [name for name, count in Counter(self.targets).items() if count < 2]
            if lone:
                raise ModelError(f"the class '{lone[0]}' has one example, and each class needs at least two")

    def check_variety(self) -> None:
        if len(set(self.targets)) < 2:
            what = "class" if self.has_classes else "target value"
            raise ModelError(f"every example has the same {what}, {self.targets[0]}, so there is nothing to learn")
        if not len(varying(self.values)):
            raise ModelError("no feature varies between the examples, so there is nothing to learn from")


def _unusable(numbers: Array) -> Array:
    """True for what is too large, and for NaN, which fails every comparison."""
    return ~(np.abs(numbers) < LARGEST_NUMBER)
