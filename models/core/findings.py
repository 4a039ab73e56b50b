"""What the steps of a model find out about one part."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats, Image
from models.core.errors import ModelError, UnmeasurableError
from models.core.shared_work import SharedWork
from models.core.sources import Clip, Heights, Inputs, Planes, Source, Volume

UNKNOWN = 255  # in a map of classes
OVERVIEW_PIXELS = 90_000
MOST_INVALID_PCT = 2

Rgb = tuple[int, int, int]
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Doubt:
    """Why a measurement cannot be trusted. Any doubt makes its part `manual`."""

    code: str  # a reason code
    reason: str


@dataclass(frozen=True)
class Outline:
    """The smallest rectangle around something that stands on the belt."""

    length_mm: float
    width_mm: float
    cut_off: bool


def _make_read_only(*arrays: NDArray[Any]) -> None:
    for array in arrays:
        array.flags.writeable = False


@dataclass(frozen=True)
class WholeBox:
    inside: Bytes  # mask of where the contents can lie
    logs: Floats  # (n, band): log spectra of its rim and walls

    def __post_init__(self) -> None:
        _make_read_only(self.inside, self.logs)


@dataclass(frozen=True)
class OpenBelt:
    in_view: Bytes  # mask of all but the invalid margin that rectification leaves
    scraps: Bytes  # mask of small unknown things beside the product, which the pixels' classes give as belt

    def __post_init__(self) -> None:
        _make_read_only(self.in_view, self.scraps)


class SpectrumClassifier(Protocol):
    def guess(self, spectra: Floats) -> Bytes:
        """The likeliest class of each spectrum (n, band). It is never UNKNOWN."""


@dataclass(frozen=True)
class Pixels:
    """A part's pixels, sorted. It covers only `window`, which holds the product. Masks are 0 or 255.

    Models with the same map share them, so they are read-only.
    """

    window: tuple[slice, slice]
    # An index into the model's classes, or UNKNOWN. Tissues that every product treats alike share one index.
    classes: Bytes
    product: Bytes  # mask of every known tissue
    container: WholeBox | OpenBelt  # a box only if exactly one stands whole in view
    tiles: list[slice]  # runs of rows
    logs: list[Floats]  # each tile's log spectra (band, y, x); kept only if a later step `reads_logs`
    surroundings: Bytes  # the class of belt or box, over the whole view, at every `surroundings_stride`-th pixel
    surroundings_stride: int
    tissues: list[int]  # the classes that are product
    pixel_map: SpectrumClassifier
    tissue_map: SpectrumClassifier | None = None  # the product's own map, which tells its tissues apart better

    def __post_init__(self) -> None:
        _make_read_only(self.classes, self.product, self.surroundings, *self.logs)

    @property
    def tiles_with_logs(self) -> list[tuple[slice, Floats]]:
        if not self.logs:
            raise ModelError("a step that reads the pixels' log spectra must set `reads_logs`")
        return list(zip(self.tiles, self.logs, strict=True))

    @property
    def contents(self) -> Bytes:
        """Mask of the product and of what is unknown among it."""
        return np.asarray(self.product | (self.classes == UNKNOWN) * np.uint8(255))


@dataclass(frozen=True)
class Region:
    planes: Floats  # (band, y, x), cropped to the region; may hold NaN outside the mask
    mask: NDArray[np.bool_]  # (y, x): the pixels that count; finite in every band, and at least one
    bands: tuple[str, ...]  # a short name for each: its wavelength, like "940", or else "b1", "b2", ...


@dataclass
class PartObject:
    """One of the separate objects in a part, such as a colony."""

    region: Region
    outline: NDArray[np.int32]  # (n, 2): x and y in the whole image
    area: float
    area_unit: str
    features: dict[str, float] | None  # None for one that is blurred, or cannot be described
    label: str | None = None
    confidence: float | None = None


class Drawing(NamedTuple):
    """Two RGB pictures (y, x, 3) of a part that is no single image."""

    plain: Image
    marked: Image  # with what was found, in the colours of its step's `legend`


@dataclass(frozen=True)
class Voxels:
    classes: Bytes  # (z, y, x)
    colors: dict[str, Rgb]  # by the name of each class, in the order of their numbers


@dataclass
class Findings:
    """Each step reads what the steps before it left here, and adds its own findings."""

    source: Source | None  # None for a row of ready features
    mm_per_px: float | None = None
    map_tiles: Map = map  # like `map`, but it may spread the work over threads
    heights: Heights | None = None
    wavelengths_nm: tuple[float, ...] | None = None  # of the model's bands
    wanted_features: frozenset[str] | None = None  # those that later steps read; None asks for all
    reads_logs: bool = True  # whether any step of the model does
    in_training: bool = False
    holds_counts: bool = False  # and not reflectance
    shared: SharedWork = field(default_factory=SharedWork)  # with the part's other models

    # What goes into the result.
    label: str | None = None
    measurements: dict[str, float] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    objects: list[PartObject] | None = None  # largest first

    # What later steps, the judge and pictures read.
    pixels: Pixels | None = None
    voxels: Voxels | None = None
    draw: Callable[[], Drawing] | None = None
    features: dict[str, float] = field(default_factory=dict)
    outlines: list[Outline] | None = None  # None if the model cannot tell box from belt
    patches: list[NDArray[np.int32]] = field(default_factory=list)  # outlines (n, 2) of foreign matter
    best_value: float | None = None  # of a regression, also where it is in doubt; for validation only
    extras: dict[str, Any] = field(default_factory=dict)  # what other packages' steps give each other, by name

    @property
    def cube(self) -> Planes:
        """(band, y, x), with NaN where a pixel is invalid. `cube[:, :, :]` is all of it, as an array."""
        if self.source is None or isinstance(self.source, Volume | Clip):
            raise ModelError("the model measures images, and this part is none")
        if not isinstance(self.source, np.ndarray):
            return self.source
        read_only = self.source.view()  # or one step could change what all later steps and models measure
        read_only.flags.writeable = False
        return read_only

    @property
    def volume(self) -> Volume:
        if not isinstance(self.source, Volume):
            raise ModelError("the model measures volumes, and this part is none")
        return self.source

    @property
    def clip(self) -> Clip:
        if not isinstance(self.source, Clip):
            raise ModelError("the model measures clips, and this part is none")
        return self.source

    @property
    def band_names(self) -> tuple[str, ...]:
        return band_names(self.wavelengths_nm, self.cube.shape[0])

    @cached_property
    def region(self) -> Region:
        """The product's valid pixels or, if no step has sorted the pixels, those of the whole image."""
        if self.pixels:
            planes, mask = self.cube[:, *self.pixels.window], self.pixels.product > 0  # an invalid pixel is unknown
        else:
            planes = self.cube[:, :, :]
            mask = np.asarray(np.isfinite(planes).all(axis=0))
        if not mask.any():
            raise UnmeasurableError("no pixel is valid")
        return Region(planes, mask, self.band_names)

    def take_the_bands_of(self, inputs: Inputs | None) -> None:
        if inputs:
            self.wavelengths_nm, self.holds_counts = inputs.wavelengths_nm, inputs.values == "counts"

    def doubt_a_mean_of_the_valid_pixels(self) -> None:
        """What saturates is the brightest of a part, so the rest is no fair sample. A pixel map has its own limit."""
        if self.pixels is None and (invalid_pct := 100 * (1 - self.region.mask.mean())) > MOST_INVALID_PCT:
            reason = f"{invalid_pct:.1f} % of the pixels are saturated or invalid; {MOST_INVALID_PCT} % is allowed"
            self.doubts.append(Doubt("too_many_unknown", reason))

    @property
    def overview_stride(self) -> int:
        """Every so many rows and columns leave enough pixels for statistics."""
        return int(np.ceil(np.sqrt(self.cube.shape[1] * self.cube.shape[2] / OVERVIEW_PIXELS)))

    def overview(self, array: NDArray[Any]) -> NDArray[Any]:
        """An array (..., y, x), thinned out by `overview_stride`."""
        return np.ascontiguousarray(array[..., :: self.overview_stride, :: self.overview_stride])


def band_names(wavelengths_nm: tuple[float, ...] | None, bands: int) -> tuple[str, ...]:
    """As they stand in the names of features."""
    if wavelengths_nm:
        return tuple(f"{nm:g}".replace(".", "_") for nm in wavelengths_nm)
    return tuple(f"b{number + 1}" for number in range(bands))


def measurement_name(subject: str, unit: str) -> str:
    """'White bone' and 'pct' give 'white_bone_pct'."""
    words = unicodedata.normalize("NFC", f"{subject} {unit}").lower().replace("%", " pct ")
    return "_".join(re.findall(r"[^\W_]+", words))
