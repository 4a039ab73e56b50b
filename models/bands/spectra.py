"""What bands are chosen from."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from models.estimation.examples import Examples


@dataclass(frozen=True)
class Spectra:
    examples: Examples
    wavelengths_nm: tuple[float, ...]
    target: str | None  # the column that is learned; None for painted pixels
    left_out: list[str] = field(default_factory=list)  # columns and rows of a table, with why
    colors: dict[str, tuple[int, ...]] = field(default_factory=dict)  # of painted classes
    not_product: list[str] = field(default_factory=list)  # the painted backgrounds and contaminants
    group_names: list[str] | None = None  # of each row, where its group has a name

    @property
    def are_pixels(self) -> bool:
        return self.target is None

    def in_rising_order(self) -> Self:
        order = np.argsort(self.wavelengths_nm)
        names, values = [self.examples.names[band] for band in order], self.examples.values[:, order]
        examples = replace(self.examples, names=names, values=values)
        return replace(self, examples=examples, wavelengths_nm=tuple(sorted(self.wavelengths_nm)))
