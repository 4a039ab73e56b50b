"""What the steps of a model find out about one part."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats

UNKNOWN = 255  # in a map of classes
OVERVIEW_PIXELS = 90_000

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Doubt:
    """Why a measurement cannot be trusted."""

    code: str
    reason: str


@dataclass(frozen=True)
class Outline:
    """The smallest rectangle around something that stands on the belt."""

    length_mm: float
    width_mm: float
    cut_off: bool


class Planes(Protocol):
    """A cube (band, y, x): an array, or something that works out just the slices that are asked for."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: tuple[slice, slice, slice], /) -> Floats: ...


class Heights(Protocol):
    """The surface of a part, in millimetres above the calibration's zero: the belt, or the box's floor."""

    def at_pixels(self, rows: range, columns: range) -> Floats: ...


@dataclass(frozen=True)
class WholeBox:
    inside: Bytes  # mask of where the contents can lie
    logs: Floats  # (n, band): log spectra of its rim and walls


@dataclass(frozen=True)
class Pixels:
    """A part's pixels, sorted. It covers only `window`, which holds the product. Masks are 0 or 255."""

    window: tuple[slice, slice]
    # An index into the model's classes, or UNKNOWN. Tissues that every product treats alike share one index.
    classes: Bytes
    product: Bytes  # mask of every known tissue
    in_view: Bytes  # mask of all but the invalid margin that rectification leaves
    box: WholeBox | None  # if exactly one stands in view
    logs: list[tuple[slice, Floats]]  # runs of rows, with their log spectra (band, y, x)

    @property
    def contents(self) -> Bytes:
        """Mask of the product and of what is unknown among it."""
        return np.where(self.classes == UNKNOWN, np.uint8(255), self.product)


@dataclass
class Findings:
    """Each step reads what the steps before it left here, and adds its own findings."""

    cube: Planes  # (band, y, x); NaN where invalid
    mm_per_px: float | None = None
    each: Map = map  # may spread work over threads
    heights: Heights | None = None
    label: str | None = None
    best_value: float | None = None  # of a regression, also where it is in doubt; for validation only
    measurements: dict[str, float] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    outlines: list[Outline] | None = None  # None if the model cannot tell box from belt
    pixels: Pixels | None = None
    objects: list[dict[str, Any]] | None = None  # largest first, as they go into a result
    patches: list[NDArray[np.int32]] = field(default_factory=list)  # outlines (n, 2) of foreign matter
    # Only pictures and validation need a class for every pixel, so these are worked out on request.
    draw_classes: Callable[..., Bytes] | None = None  # may be given a function that names product spectra
    guess_classes: Callable[[Floats], Bytes] | None = None  # for spectra (n, band); never UNKNOWN

    @property
    def overview_stride(self) -> int:
        """Every so many rows and columns leave enough pixels for statistics."""
        return int(np.ceil(np.sqrt(self.cube.shape[1] * self.cube.shape[2] / OVERVIEW_PIXELS)))

    def overview(self, array: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(array[..., :: self.overview_stride, :: self.overview_stride])


def measurement_name(subject: str, unit: str) -> str:
    """'White bone' and 'pct' give 'white_bone_pct'."""
    words = unicodedata.normalize("NFC", f"{subject} {unit}").lower().replace("%", " pct ")
    return "_".join(re.findall(r"[^\W_]+", words))
