"""What every camera driver offers. The rig owns the threads, so a driver needs none."""

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray


class DeviceError(Exception):
    """A camera or light failed. Its owner closes it and opens it again."""


@dataclass(frozen=True)
class Frame:
    pixels: NDArray[Any] | None  # (y, x) raw counts; None if the frame arrived broken
    frame_id: int | None = None  # counts frames, so a lost trigger leaves no gap; may wrap
    trigger_count: int | None = None  # counts trigger pulses; may wrap
    timestamp_s: float | None = None  # the exposure, on the camera's own clock


class Camera(Protocol):
    def open(self) -> None:
        """Connect, apply every setting and wait for triggers."""

    def grab(self, timeout_s: float) -> Frame | None:
        """The next frame, or None if none came in time."""

    def close(self) -> None:
        """Release the camera. Never raises, whatever state it is in."""
