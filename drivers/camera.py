"""What every camera driver offers. The rig owns the threads, so a driver needs none."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

NodeValue = bool | int | float | str
GIGABIT_MB_S = 125.0


class DeviceError(Exception):
    """A camera or light failed. The message says how to mend it. Its owner closes it and opens it again."""


class CameraNotFoundError(DeviceError):
    """No camera with that serial answered a search of the network."""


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
    filter_us: float | None = None  # the camera ignores shorter pulses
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
    color: bool = False  # it serves three bands
    nodes: Mapping[str, NodeValue] = field(default_factory=dict)  # by "Node", or by "Selector.Entry.Node"
    bandwidth_mb_s: float | None = None  # by default its share of the link
    cameras_on_link: int = 1
    strobe_line: str | None = None  # an output that follows every exposure, for the light controller


@dataclass(frozen=True)
class Link:
    """How a GigE camera sends its frames. None is a value that it does not report."""

    address: str | None
    packet_size: int
    speed_mb_s: float | None  # of its own cable
    bandwidth_mb_s: float | None  # to which it is limited
    frame_mb: float
    takes_turns: bool = False  # it waits before it sends a frame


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
    nodes: Mapping[str, NodeValue] = field(default_factory=dict)  # its other settings that change the counts
    link: Link | None = None


@dataclass(frozen=True)
class Frame:
    """`pixels` are raw counts, uint8 or uint16, never reused: (y, x), or (y, x, 3) in red, green and blue."""

    pixels: NDArray[Any] | None  # None if it arrived broken
    frame_id: int | None = None  # counts frames, so a lost trigger leaves no gap; may wrap
    trigger_count: int | None = None  # counts trigger pulses; may wrap
    timestamp_s: float | None = None  # the exposure, on the camera's own clock
    exposed_s: float | None = None  # the same on the host's monotonic clock, if the camera's can be read
    missed_pulse: bool = False  # the photo-eye fired during this frame's software trigger, and exposed nothing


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
