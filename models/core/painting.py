"""The examples that a recipe learns from, cut down to what training needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats
from models.core.findings import Findings
from models.pixels.spectra import noise_floor

PIXELS_PER_CLASS = 3000  # from each example, so that one broad stroke does not outweigh the others
ROUGH_BORDER_PX = 3
LEAST_PAINTED_PIXELS = 10  # fewer are a slip of the brush


@dataclass(frozen=True)
class Example:
    label: str | None
    painted: dict[str, Floats]  # spectra (n, band) by class
    overview: Floats  # the cube, thinned out
    overview_mm_per_px: float | None

    @classmethod
    def of(cls, part: Findings, mask: NDArray[np.int16] | None, classes: tuple[str, ...], label: str | None) -> Self:
        """`mask` holds indices into `classes`, and -1 where nothing is painted."""
        cube, painted = part.cube[:, :, :], {}
        if mask is not None:
            valid = np.isfinite(cube).all(axis=0)
            for index, name in enumerate(classes):
                places = np.flatnonzero(_core(mask == index) & valid)
                if len(places) >= LEAST_PAINTED_PIXELS:
                    picks = np.random.default_rng(0).choice(places, min(len(places), PIXELS_PER_CLASS), False)
                    painted[name] = cube.reshape(len(cube), -1)[:, picks].T.copy()
        stride = part.overview_stride
        return cls(label, painted, part.overview(cube), part.mm_per_px and part.mm_per_px * stride)


@dataclass(frozen=True)
class Lesson:
    examples: list[Example]
    overviews: list[Findings]  # one an example, as the steps trained so far leave it
    classes: tuple[str, ...]
    background: tuple[str, ...]  # the classes that lie beside the product
    foreign: tuple[str, ...]  # those that must not lie in it
    tissues: dict[str | None, tuple[str, ...]]  # by product; the one key is None without product names
    rng: np.random.Generator

    @cached_property
    def floor(self) -> float:
        """Added before every logarithm. All steps share it, so they can share the logarithms."""
        tissues = {name for own in self.tissues.values() for name in own}
        return noise_floor([self.spectra(name) for name in sorted(tissues)])

    def is_painted(self, name: str) -> bool:
        return any(name in example.painted for example in self.examples)

    def spectra(self, name: str) -> Floats:
        return np.concatenate([example.painted[name] for example in self.examples if name in example.painted])


def _core(painted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Broad painting without its border, which laps onto other things. Fine strokes are taken as they are."""
    core = cv2.erode(painted.astype(np.uint8), np.ones((2 * ROUGH_BORDER_PX + 1,) * 2, np.uint8)) > 0
    return core if core.sum() > 0.7 * painted.sum() else painted
