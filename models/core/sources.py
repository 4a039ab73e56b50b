"""What a model can measure: a cube, a volume or a clip."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, get_args

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats

SourceKind = Literal["cube", "volume", "clip"]
SOURCE_KINDS: tuple[SourceKind, ...] = get_args(SourceKind)


class Planes(Protocol):
    """A cube (band, y, x): an array, or something that works out just the slices that are asked for."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: tuple[slice, slice, slice], /) -> Floats: ...


class Heights(Protocol):
    """The surface of a part, in millimetres above the calibration's zero: the belt, or the box's floor."""

    def at_pixels(self, rows: range, columns: range) -> Floats: ...


OUT_OF_VIEW_HU = -3024  # the padding around a scanner's round view; all that is below -1100 means the same


class Correction(NamedTuple):
    """A voxel that a user says a surface passes through."""

    surface: str
    slice: int  # these count from 0
    y: float
    x: float


@dataclass(frozen=True)
class Volume:
    values: NDArray[Any]  # (z, y, x); of a CT scan, in Hounsfield units, with the slice nearest the head last
    voxel_mm: tuple[float, float, float]  # along z, y and x
    gaps_mm: tuple[float, ...] = ()  # from each slice's plane to the next; without them, all are `voxel_mm[0]`
    tube_kv: float | None = None
    other_energies: Mapping[float, NDArray[Any]] = field(default_factory=dict)  # the same voxels, by tube voltage
    corrections: tuple[Correction, ...] = ()

    @property
    def positions_mm(self) -> NDArray[np.float64]:
        """Of each slice's plane, from the first."""
        return np.cumsum([0.0, *(self.gaps_mm or [self.voxel_mm[0]] * (len(self.values) - 1))])

    @property
    def slice_mm(self) -> NDArray[np.float64]:
        """The length that each slice stands for: half-way to each neighbour, and as far again at the ends."""
        return np.gradient(self.positions_mm) if len(self.values) > 1 else np.array(self.voxel_mm[:1])

    @property
    def voxel_ml(self) -> NDArray[np.float64]:
        """By slice. A tilted gantry only shears the voxels, which keeps their volume."""
        return self.slice_mm * self.voxel_mm[1] * self.voxel_mm[2] / 1000


@dataclass(frozen=True)
class Clip:
    """One scene of a video."""

    frames: Callable[[], Iterator[NDArray[Any]]]  # plays it from the start; each is (y, x), or (y, x, 3) in RGB
    frames_per_s: float
    stills: tuple[NDArray[Any], ...] = ()  # a few frames from all over the video


Source = Planes | Volume | Clip


@dataclass(frozen=True)
class Inputs:
    """The cubes that a model was trained on, and so the ones that it accepts."""

    bands: int
    wavelengths_nm: tuple[float, ...] | None
    values: Literal["counts", "reflectance"] | None  # a table of spectra does not say which
    mm_per_px: float | None
    picked_from_nm: tuple[float, ...] | None = None  # all bands of the training files, if only some were used
    exact_scale: bool = False  # texture and sizes in pixels mean something at this scale only
    exact_bands: bool = False  # a model of a spectrometer's table hangs on slopes, which a nanometre can change
