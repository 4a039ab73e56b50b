"""What a model can measure: a cube, a volume or a clip."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, Protocol, get_args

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


@dataclass(frozen=True)
class Volume:
    values: NDArray[Any]  # (z, y, x)
    voxel_mm: tuple[float, float, float]  # along z, y and x


@dataclass(frozen=True)
class Clip:
    frames: Callable[[], Iterator[NDArray[Any]]]  # plays it from the start, so that it need not fit in memory
    frames_per_s: float


Source = Planes | Volume | Clip


@dataclass(frozen=True)
class Inputs:
    """The cubes that a model was trained on, and so the ones that it accepts."""

    bands: int
    wavelengths_nm: tuple[float, ...] | None
    values: Literal["counts", "reflectance"]
    mm_per_px: float | None
    picked_from_nm: tuple[float, ...] | None = None  # all bands of the training files, if only some were used
    exact_scale: bool = False  # texture and sizes in pixels mean something at this scale only
