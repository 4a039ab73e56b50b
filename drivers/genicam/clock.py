"""A camera's clock: what its timestamps are on the host's, and whether PTP holds it to the other cameras'."""

import time
from dataclasses import dataclass

from drivers.camera import DeviceError
from drivers.genicam.nodes import Nodes

MAX_PTP_OFFSET_NS = 100_000
_LATCH = "TimestampLatch GevTimestampControlLatch"
_LATCHED = "TimestampLatchValue GevTimestampValue"
_TRIES = 3
_PROMPT_S = 0.002  # a reading that took longer is tried again
_FIRST_READINGS_APART_S = 0.03
_MOST_FIRST_READINGS = 10
_PACE_TOLERANCE = 0.01
_ROUGHEST_PACE = 0.1  # readings too close together to tell the pace this well are not compared
_OLDEST_FRAME_S = 60


@dataclass(frozen=True)
class _Reading:
    camera_s: float
    host_s: float
    doubt_s: float  # of `host_s`, to either side


class LatchedClock:
    """Reads the camera's clock after each frame. The frame's age then gives its time, however slowly it was sent."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._ticks_per_s = ticks_per_s(nodes)
        self._pace = 1.0  # the camera's seconds in one of the host's: 1 unless it misstates its ticks
        self._odd_pace: float | None = None  # as last measured, if that was not `_pace`
        self._compared = self._read()
        for _ in range(_MOST_FIRST_READINGS):
            time.sleep(_FIRST_READINGS_APART_S)
            if self._confirms_the_pace(self._read()):
                break

    def on_the_host(self, timestamp_s: float) -> float | None:
        """None if the latched clock stands still, has just been set, or is not the one that stamps the frames."""
        now = self._read()
        self._confirms_the_pace(now)
        if self._pace <= 0:
            return None
        age_s = (now.camera_s - timestamp_s) / self._pace
        return now.host_s - age_s if 0 <= age_s <= _OLDEST_FRAME_S else None

    def _read(self) -> _Reading:
        readings = []
        for _ in range(_TRIES):
            before_s = time.monotonic()
            self._nodes.execute(_LATCH)
            took_s = time.monotonic() - before_s
            readings.append(_Reading(self._nodes.get(_LATCHED) / self._ticks_per_s, before_s + took_s / 2, took_s / 2))
            if took_s <= _PROMPT_S:
                break
        return min(readings, key=lambda reading: reading.doubt_s)

    def _confirms_the_pace(self, now: _Reading) -> bool:
        """A clock that is set shows another pace once. Only one that is measured twice running is taken over."""
        then = self._compared
        elapsed_s = now.host_s - then.host_s
        if then.doubt_s + now.doubt_s >= _ROUGHEST_PACE * elapsed_s:
            return False
        self._compared = now
        measured = (now.camera_s - then.camera_s) / elapsed_s
        allowed = abs(measured) * (_PACE_TOLERANCE + (then.doubt_s + now.doubt_s) / elapsed_s)
        is_repeated = self._odd_pace is not None and abs(measured - self._odd_pace) <= 2 * allowed
        if abs(measured - self._pace) > allowed:
            if not is_repeated:
                self._odd_pace = measured
                return False
            self._pace = measured
        self._odd_pace = None
        return True


def ticks_per_s(nodes: Nodes) -> int:
    """Read it after the trigger is configured: PTP changes it."""
    return int(nodes.get("GevTimestampTickFrequency") or 1e9)


def clock_ns(nodes: Nodes) -> int:
    nodes.execute(_LATCH)
    return int(nodes.get(_LATCHED)) * 10**9 // ticks_per_s(nodes)


def ptp_role(nodes: Nodes) -> str:
    """Master or Slave. Raises unless the clock is locked."""
    latch = "PtpDataSetLatch GevIEEE1588DataSetLatch"
    if nodes.has(latch):
        nodes.execute(latch)
    role = str(nodes.get("PtpStatus GevIEEE1588StatusLatched GevIEEE1588Status") or "absent")
    servo = nodes.get("PtpServoStatus")
    offset_ns = nodes.get("PtpOffsetFromMaster GevIEEE1588OffsetFromMaster") or 0  # an early ace shows only its role
    settled = (servo == "Locked") if servo else abs(offset_ns) <= MAX_PTP_OFFSET_NS
    if role == "Master" or (role == "Slave" and settled):
        return role
    raise DeviceError(
        f"Camera {nodes.serial} has no PTP lock (state {role}). After a power-up that takes a minute or two. "
        "If it lasts, put all cameras on one switch."
    )
