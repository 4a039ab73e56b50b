"""Sorts the frames of several cameras into captures, one a trigger. Pure logic: the caller brings the time.

Frames belong together when their exposures lie within a window of each other. A camera's timestamps say when
a frame was exposed however late it arrives. Without them the arrival time stands in, and trigger counters,
where there are any, must confirm the match.
"""

from collections import deque
from dataclasses import dataclass, field

from drivers.camera import Frame
from drivers.capture import Capture

CLOCK_DRIFT = 2e-4  # the most by which two quartz clocks run apart, in seconds per second
COUNTER_MODULUS = 2**16  # wider counters wrap at multiples of it
SETS_TO_ACCEPT_A_SLIP = 3


@dataclass(frozen=True)
class Timing:
    window_s: float = 0.1  # frames of one trigger arrive this close together
    min_gap_s: float = 0.4  # triggers closer than this cannot be told apart safely
    debounce_s: float = 0.0  # a trigger this soon after another is the same one
    timeout_s: float = 1.0  # how long to wait for a frame


@dataclass
class _FrameSet:
    """The frames of one trigger, by camera number."""

    triggered_s: float
    exposed_s: float | None  # None while a software trigger has brought no frame
    frames: dict[int, Frame] = field(default_factory=dict)
    cameras: set[int] = field(default_factory=set)  # outlives `frames`, which are handed on
    unsure: set[int] = field(default_factory=set)  # cameras whose frame may be a straggler from the set before
    problem: str | None = None


class _CameraClock:
    """Maps a camera's clock onto ours, by the quickest delivery seen lately."""

    def __init__(self) -> None:
        self._offset_s = float("inf")
        self._last_s = float("-inf")

    def exposed_s(self, timestamp_s: float, arrived_s: float) -> float:
        elapsed_s = timestamp_s - self._last_s
        # A clock that steps back has been reset, and what we knew of it is void.
        allowed_s = self._offset_s + CLOCK_DRIFT * elapsed_s if elapsed_s >= 0 else float("inf")
        self._offset_s = min(allowed_s, arrived_s - timestamp_s)
        self._last_s = timestamp_s
        return timestamp_s + self._offset_s


class Matcher:
    def __init__(self, names: list[str], timing: Timing) -> None:
        self._names = names
        self._timing = timing
        self._open: deque[_FrameSet] = deque()
        self._closed: deque[_FrameSet] = deque(maxlen=256)
        self._clocks = [_CameraClock() for _ in names]
        self._last_ids: list[int | None] = [None] * len(names)
        self._counter_lags: tuple[int, ...] | None = None  # each trigger counter less the first, as accepted
        self._odd_lags: list[tuple[int, ...]] = []  # the latest run of equal lags that are not the accepted ones
        self.discarded_frames = 0

    def reconnected(self, camera: int) -> None:
        """The camera's clock, counter and frame ids may have started again."""
        self._clocks[camera] = _CameraClock()
        self._last_ids[camera] = None
        self._counter_lags = None

    def expect(self, now_s: float) -> None:
        """A software trigger went out: it gets a capture even if no frame comes."""
        self._open.append(_FrameSet(now_s, None))

    def add(self, camera: int, frame: Frame, now_s: float) -> None:
        repeated = frame.frame_id is not None and frame.frame_id == self._last_ids[camera]
        self._last_ids[camera] = frame.frame_id
        if repeated:
            self.discarded_frames += 1
            return
        exposed_s = now_s
        if frame.timestamp_s is not None:
            exposed_s = self._clocks[camera].exposed_s(frame.timestamp_s, now_s)
        frame_set = self._set_for(camera, exposed_s)
        if frame_set is None:
            self.discarded_frames += 1
            return
        if camera in frame_set.unsure:
            # Frames keep their order, so of two the second is this trigger's.
            self.discarded_frames += 1
            frame_set.unsure.remove(camera)
        elif camera in frame_set.cameras:
            frame_set.problem = f"{self._names[camera]} sent two frames"
        elif frame.timestamp_s is None and self._missed_the_set_before(camera, frame_set):
            frame_set.unsure.add(camera)
        frame_set.frames[camera] = frame
        frame_set.cameras.add(camera)

    def finished(self, now_s: float, everything: bool = False) -> list[Capture]:
        """The captures that are whole or overdue, in trigger order."""
        captures = []
        while self._open and (everything or self._is_over(self._open[0], now_s)):
            done = self._open.popleft()
            frames = tuple(done.frames.get(camera) for camera in range(len(self._names)))
            captures.append(Capture(frames, done.triggered_s, now_s, done.problem or self._fault(frames)))
            done.frames = {}
            self._closed.append(done)
        return captures

    def _set_for(self, camera: int, exposed_s: float) -> _FrameSet | None:
        """The open set that a frame belongs to, made if need be; None for a straggler or a bounce."""
        timing = self._timing
        for candidate in self._open:
            if candidate.exposed_s is not None and abs(exposed_s - candidate.exposed_s) <= timing.window_s:
                return candidate
        latest = next((past for past in self._newest_first() if past.triggered_s <= exposed_s + timing.window_s), None)
        too_soon = False
        if latest is not None:
            awaits_first_frame = latest.exposed_s is None and any(latest is candidate for candidate in self._open)
            if awaits_first_frame:
                latest.exposed_s = exposed_s
                return latest
            latest_s = latest.triggered_s if latest.exposed_s is None else latest.exposed_s
            since_s = exposed_s - latest_s
            too_soon = since_s < timing.min_gap_s - timing.window_s
            is_same_trigger = since_s <= max(timing.window_s, timing.debounce_s)
            is_straggler = too_soon and camera not in latest.cameras
            if is_same_trigger or is_straggler:
                return None
        new = _FrameSet(exposed_s, exposed_s, problem="the trigger came too soon after the last" if too_soon else None)
        earlier_sets = sum(other.triggered_s <= exposed_s for other in self._open)
        self._open.insert(earlier_sets, new)
        return new

    def _newest_first(self) -> list[_FrameSet]:
        return [*reversed(self._open), *reversed(self._closed)]

    def _missed_the_set_before(self, camera: int, current: _FrameSet) -> bool:
        before = next((past for past in self._newest_first() if past.triggered_s < current.triggered_s), None)
        return before is not None and camera not in before.cameras

    def _is_over(self, current: _FrameSet, now_s: float) -> bool:
        if current.exposed_s is None or len(current.cameras) < len(self._names):
            return now_s - current.triggered_s > self._timing.timeout_s
        return not current.unsure or now_s - current.exposed_s > self._timing.window_s

    def _fault(self, frames: tuple[Frame | None, ...]) -> str | None:
        named = list(zip(self._names, frames, strict=True))
        if missing := [name for name, frame in named if frame is None]:
            return f"no frame in time from {', '.join(missing)}"
        if broken := [name for name, frame in named if frame and frame.pixels is None]:
            return f"a broken frame from {', '.join(broken)}"
        present = [frame for frame in frames if frame]
        matched_by_arrival = any(frame.timestamp_s is None for frame in present)
        if matched_by_arrival and not self._counters_agree(present):
            return "the cameras' trigger counters disagree"
        return None

    def _counters_agree(self, frames: list[Frame]) -> bool:
        """Counters start anywhere, so it is their differences that must stay the same."""
        counts = [frame.trigger_count for frame in frames if frame.trigger_count is not None]
        lags = tuple((count - counts[0]) % COUNTER_MODULUS for count in counts)
        self._odd_lags = [*(odd for odd in self._odd_lags if odd == lags), lags]
        # A camera that missed a pulse stays one behind for good, unlike one that was late.
        has_slipped = len(self._odd_lags) >= SETS_TO_ACCEPT_A_SLIP
        if self._counter_lags in (None, lags) or has_slipped:
            self._counter_lags = lags
            self._odd_lags = []
        return lags == self._counter_lags
