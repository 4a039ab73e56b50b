"""Steps that turn a region of a part into named numbers."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats
from models.core.step import StepSettings


class UnmeasurableError(Exception):
    """This region cannot be described, so its part is `manual`. The message says why, in a few words."""


@dataclass(frozen=True)
class Region:
    planes: Floats  # (band, y, x), cropped to the region; may hold NaN outside the mask
    mask: NDArray[np.bool_]  # (y, x): the pixels that count; finite in every band, and at least one
    bands: tuple[str, ...]  # a short name for each: its wavelength, like "940", or else "b1", "b2", ...


class Describer(StepSettings):
    """A step with nothing to learn: its settings are all of it."""

    needs_scale: ClassVar[bool] = False  # whether its features change with the millimetres per pixel

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        """Finite features by name, in a fixed order. `wanted` may name others' too; None asks for all.

        It may return more than was wanted, but should spend no time on that.
        """
        raise NotImplementedError
