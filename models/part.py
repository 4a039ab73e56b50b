"""What the steps of a model find out about one part."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from models.som import Floats

Bytes = NDArray[np.uint8]

UNKNOWN = 255  # in a map of classes
OVERVIEW_PIXELS = 80_000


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


@dataclass(frozen=True)
class Pixels:
    """A part's pixels, sorted. The maps are (y, x); masks are 0 or 255."""

    classes: Bytes  # an index into the model's classes, or UNKNOWN
    product: Bytes  # mask of every known tissue
    box_inside: Bytes | None  # mask of the box short of its walls, where exactly one stands


@dataclass
class Part:
    """Each step reads what the steps before it left here, and adds its own findings."""

    cube: Floats  # (band, y, x); NaN where invalid
    mm_per_px: float | None = None
    label: str | None = None
    measurements: dict[str, float] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    outlines: list[Outline] | None = None  # None if the model cannot tell box from belt
    pixels: Pixels | None = None
    patches: list[NDArray[np.int32]] = field(default_factory=list)  # outlines (n, 2) of foreign matter
    # Only pictures and validation need a class for every pixel, so these are worked out on request.
    draw_classes: Callable[[], Bytes] | None = None
    guess_classes: Callable[[Floats], Bytes] | None = None  # for spectra (n, band); never UNKNOWN

    @property
    def overview_stride(self) -> int:
        """Every so many rows and columns leave enough pixels for statistics."""
        return int(np.ceil(np.sqrt(self.cube[0].size / OVERVIEW_PIXELS)))


def measurement_name(subject: str, unit: str) -> str:
    """'White bone' and 'pct' give 'white_bone_pct'."""
    return "_".join([*re.findall(r"[^\W_]+", unicodedata.normalize("NFC", subject).lower()), unit])
