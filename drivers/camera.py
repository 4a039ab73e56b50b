"""What every camera driver offers. The rig owns the threads, so a driver needs none."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from numpy.typing import NDArray


class DeviceError(Exception):
    """A camera or light failed. The message says how to mend it. Its owner closes it and opens it again."""


@dataclass(frozen=True)
class Action:
    """The keys of a GigE action command, and where it is sent."""

    broadcast_address: str
    device_key: int = 1
    group_key: int = 1
    group_mask: int = 1
    lead_s: float = 0.02  # how far ahead, on the cameras' PTP clock, it is scheduled


@dataclass(frozen=True)
class Trigger:
    source: Literal["line", "software", "action"] = "software"
    line: str = "Line1"
    edge: Literal["rising", "falling"] = "rising"
    filter_us: float = 0.0  # the camera ignores shorter pulses
    action: Action | None = None


@dataclass(frozen=True)
class CameraSettings:
    """None leaves a value as the camera, or the .pfs file, has it."""

    serial: str
    trigger: Trigger = Trigger()
    exposure_us: float | None = None
    gain_db: float | None = None
    region: tuple[int, int, int, int] | None = None  # left, top, width, height
    pixel_format: str | None = None
    packet_size: int | None = None
    packet_delay_ticks: int | None = None
    frame_delay_ticks: int | None = None
    pfs: Path | None = None  # applied first
    cti: Path | None = None  # the GenTL producer
    options: Any = None  # a plug-in's own keys, as an instance of its class `Options`


@dataclass(frozen=True)
class CameraInfo:
    """What the camera reports once it is configured. None is a value that it does not have."""

    serial: str
    model: str
    exposure_us: float | None
    gain_db: float | None
    region: tuple[int, int, int, int]
    pixel_format: str
    top_count: int  # of a saturated pixel, as `grab` delivers it


@dataclass(frozen=True)
class Frame:
    pixels: NDArray[Any] | None  # (y, x) raw counts, uint8 or uint16, never reused; None if it arrived broken
    frame_id: int | None = None  # counts frames, so a lost trigger leaves no gap; may wrap
    trigger_count: int | None = None  # counts trigger pulses; may wrap
    timestamp_s: float | None = None  # the exposure, on the camera's own clock


class Camera(Protocol):
    """`trigger` and `set_strobe` may be called while another thread is in any other method."""

    def open(self) -> CameraInfo:
        """Connect, apply every setting and wait for triggers. May follow `close`."""

    def trigger(self) -> None:
        """Expose one frame now, whatever the trigger source is."""

    def grab(self, timeout_s: float) -> Frame | None:
        """The next frame, or None if none came in time."""

    def set_strobe(self, line: str, on: bool) -> None:
        """Make an output line follow the exposure, or stay low."""

    def close(self) -> None:
        """Release the camera. Never raises, whatever state it is in."""
