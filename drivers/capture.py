"""The raw frames of all bands for one trigger, and what every kind of rig offers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from drivers.camera import CameraInfo, Frame

MISSED_PULSE = "the photo-eye fired while the camera was being triggered by software"


@dataclass(frozen=True)
class Capture:
    frames: tuple[Frame | None, ...]  # one a band; None where none arrived
    triggered_s: float  # on the monotonic clock
    completed_s: float  # when the last frame arrived or was given up
    problem: str | None = None  # why the frames must not be graded
    recorded: Mapping[str, Any] | None = None  # of a replayed capture: its line in the recording's index

    @property
    def pixels(self) -> list[NDArray[Any]]:
        """Of the frames that arrived whole: all of them, unless there is a problem."""
        return [frame.pixels for frame in self.frames if frame and frame.pixels is not None]


@dataclass(frozen=True)
class DeviceFault:
    code: Literal["connecting", "device_failed", "device_hung"]
    device: str
    text: str
    bands: tuple[int, ...] = ()  # of a camera: the places of the bands that it serves


Deliver = Callable[[Capture], None]  # gets every capture in order


class Rig(Protocol):
    def start(self) -> None: ...

    def stop(self) -> None:
        """Deliver what has been triggered, turn the lights off and release the cameras."""

    def trigger(self) -> None:
        """Take one capture. It is delivered even if no frame comes."""

    def light(self, levels_pct: Sequence[float]) -> None:
        """Use these levels from now on, one a band."""

    def faults(self) -> list[DeviceFault]:
        """What is wrong now, one entry a device."""

    def cameras(self) -> list[CameraInfo | None]:
        """Each band's camera, as it last connected."""

    @property
    def discarded_frames(self) -> int: ...
