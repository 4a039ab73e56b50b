"""What monitoring needs to know about a station, beyond its status."""

from dataclasses import dataclass
from typing import Protocol

from drivers.camera import CameraInfo
from inline.domain.alarm import Cause
from inline.domain.status import Status
from models.core.step import LastingTrouble


@dataclass(frozen=True)
class BandDrift:
    """As shares of what was usual after the calibration."""

    brightness: float
    sharpness: float


@dataclass(frozen=True)
class BandHealth:
    wavelength_nm: float
    light_pct: float
    camera: CameraInfo | None  # as it last connected
    camera_fault: str | None
    drift: BandDrift | None  # None until a part has been measured


@dataclass(frozen=True)
class Health:
    """The counts are since the start."""

    bands: list[BandHealth]
    last_trigger_s: float  # on the monotonic clock
    lost_frames: int
    discarded_frames: int
    lost_results: int
    expired_announcements: int
    ids_missed: int
    database_damage: str | None
    outdated_corrections: list[tuple[str, str]]  # the product and the name of each
    recording_problem: str | None
    latest_seq_with_frames: int | None


class Monitored(Protocol):
    """A station, as far as monitoring sees it."""

    def status(self) -> Status: ...

    def health(self) -> Health: ...

    def instrument_causes(self) -> dict[str, Cause]: ...

    def lasting_troubles(self) -> list[LastingTrouble]: ...

    def unwatched_causes(self) -> frozenset[str]: ...
