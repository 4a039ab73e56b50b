"""Sorts the frames of several cameras into captures, one a trigger. Pure logic: the caller brings the time.

Frames belong together when their exposures lie within a window of each other. A camera whose clock can be read
gives the exact time, however late the frame arrives. Every frame also has a rough time: that of its arrival, less
any lateness that a timestamp reveals. Rough times are compared only with each other. They may also lie apart by the
time that frames take to cross a shared link in turn, and trigger counters, where there are any, must confirm them.
"""

import math
from collections import deque
from dataclasses import dataclass, field

from drivers.camera import GIGABIT_MB_S, Frame
from drivers.capture import MISSED_PULSE, Capture

CLOCK_DRIFT = 2e-4  # the most by which two quartz clocks run apart, in seconds per second
COUNTER_MODULUS = 2**16  # wider counters wrap at multiples of it
SETS_TO_ACCEPT_A_SLIP = 3
LONGEST_UNREAD_S = 30  # for so long, a clock keeps to the host's within a few ms
LINK_BYTES_S = 0.94e6 * GIGABIT_MB_S  # of pixels, without the packets' headers


@dataclass(frozen=True)
class Timing:
    window_s: float = 0.1  # frames of one trigger are exposed this close together
    min_gap_s: float = 0.4  # triggers closer than this cannot be told apart safely
    debounce_s: float = 0.0  # a trigger this soon after another is the same one
    timeout_s: float = 1.0  # how long to wait for a frame

    def rough_window_s(self, frame_bytes: int, cameras: int) -> float:
        """The window for frames that may have waited for each other. It ends before the next trigger's can begin."""
        turn_s = frame_bytes / LINK_BYTES_S
        needed_s = self.window_s + (cameras - 1) * turn_s
        safe_s = self.min_gap_s - self.window_s - turn_s
        return max(self.window_s, min(needed_s, safe_s))

    def gap_for_rough_times_s(self, frame_bytes: int, cameras: int) -> float:
        """The least `min_gap_s` that does not cut that window short."""
        return 2 * self.window_s + cameras * frame_bytes / LINK_BYTES_S


@dataclass(frozen=True)
class _Time:
    """When a frame was exposed."""

    rough_s: float
    exact_s: float | None

    @property
    def best_s(self) -> float:
        return self.rough_s if self.exact_s is None else self.exact_s


@dataclass
class _FrameSet:
    """The frames of one trigger, by camera number."""

    triggered_s: float
    is_expected: bool = False  # the trigger was sent by software
    frames: dict[int, Frame] = field(default_factory=dict)
    times: dict[int, _Time] = field(default_factory=dict)  # in order of arrival; outlives `frames`
    unsure: set[int] = field(default_factory=set)  # cameras whose frame may be a straggler from the set before
    problem: str | None = None

    def exactly_before_s(self, time: _Time) -> float | None:
        """How long before that time it was exposed, if both are known exactly."""
        own_s = next((own.exact_s for own in self.times.values() if own.exact_s is not None), None)
        return None if own_s is None or time.exact_s is None else time.exact_s - own_s

    def before_s(self, time: _Time) -> float:
        if (exactly_s := self.exactly_before_s(time)) is not None:
            return exactly_s
        first = next(iter(self.times.values()), None)
        return time.rough_s - first.rough_s if first else time.best_s - self.triggered_s


class _CameraClock:
    """Maps a camera's clock onto ours: roughly by the quickest delivery seen lately, and exactly if it can be read."""

    def __init__(self) -> None:
        self._offset_s = math.inf
        self._last_s = -math.inf
        self._exact_offset_s: float | None = None

    def time_of(self, frame: Frame, arrived_s: float) -> _Time:
        if frame.timestamp_s is None:
            return _Time(arrived_s, frame.exposed_s)
        elapsed_s = frame.timestamp_s - self._last_s
        # A clock that steps back has been reset, and what we knew of it is void.
        allowed_s = self._offset_s + CLOCK_DRIFT * elapsed_s if elapsed_s >= 0 else math.inf
        self._offset_s = min(allowed_s, arrived_s - frame.timestamp_s)
        self._last_s = frame.timestamp_s

        exact_s = frame.exposed_s
        if exact_s is None and self._exact_offset_s is not None and 0 <= elapsed_s <= LONGEST_UNREAD_S:
            # One reading that failed costs nothing. Should the clock have been set meanwhile, no time is in the future.
            exact_s = min(frame.timestamp_s + self._exact_offset_s, arrived_s)
        self._exact_offset_s = None if frame.exposed_s is None else frame.exposed_s - frame.timestamp_s
        return _Time(frame.timestamp_s + self._offset_s, exact_s)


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
        self._last_turns_s: list[float] | None = None  # how long after the first each frame of the last set came
        self._frame_bytes = 0
        self.discarded_frames = 0

    def reconnected(self, camera: int) -> None:
        """The camera's clock, counter and frame ids may have started again."""
        self._clocks[camera] = _CameraClock()
        self._last_ids[camera] = None
        self._counter_lags = None
        self._last_turns_s = None

    def expect(self, now_s: float) -> None:
        """A software trigger went out: it gets a capture even if no frame comes."""
        self._open.append(_FrameSet(now_s, is_expected=True))

    def trigger_failed(self, problem: str) -> None:
        """Say why the capture that was last expected will lack frames."""
        expected = next((frame_set for frame_set in reversed(self._open) if frame_set.is_expected), None)
        if expected and not expected.problem:
            expected.problem = problem

    def add(self, camera: int, frame: Frame, now_s: float) -> None:
        repeated = frame.frame_id is not None and frame.frame_id == self._last_ids[camera]
        self._last_ids[camera] = frame.frame_id
        if repeated:
            self.discarded_frames += 1
            return
        if frame.pixels is not None:
            self._frame_bytes = max(self._frame_bytes, frame.pixels.nbytes)
        time = self._clocks[camera].time_of(frame, now_s)
        frame_set = self._set_for(camera, time)
        if frame_set is None:
            self.discarded_frames += 1
            return
        if camera in frame_set.unsure:
            # Frames keep their order, so of two the second is this trigger's.
            self.discarded_frames += 1
            frame_set.unsure.remove(camera)
            del frame_set.times[camera]
        elif camera in frame_set.times:
            frame_set.problem = f"{self._names[camera]} sent two frames"
        elif _is_timed_by_arrival(frame) and self._missed_the_set_before(camera, frame_set):
            frame_set.unsure.add(camera)
        frame_set.frames[camera] = frame
        frame_set.times.setdefault(camera, time)

    def finished(self, now_s: float, everything: bool = False) -> list[Capture]:
        """The captures that are whole or overdue, in trigger order."""
        captures = []
        while self._open and (everything or self._is_over(self._open[0], now_s)):
            done = self._open.popleft()
            frames = tuple(done.frames.get(camera) for camera in range(len(self._names)))
            captures.append(Capture(frames, done.triggered_s, now_s, done.problem or self._fault(done, frames)))
            if any(frame.missed_pulse for frame in done.frames.values()):
                captures.append(Capture((None,) * len(frames), done.triggered_s, now_s, MISSED_PULSE))
            done.frames = {}
            self._closed.append(done)
        return captures

    @property
    def _rough_window_s(self) -> float:
        return self._timing.rough_window_s(self._frame_bytes, len(self._names))

    def _set_for(self, camera: int, time: _Time) -> _FrameSet | None:
        """The open set that a frame belongs to, made if need be; None for a straggler or a bounce."""
        timing = self._timing
        if found := self._begun_set_for(camera, time) or self._expected_set_for(time):
            return found
        latest = self._latest_up_to(time)
        too_soon = False
        if latest is not None:
            since_s = latest.before_s(time)
            too_soon = since_s < timing.min_gap_s - timing.window_s
            is_same_trigger = since_s <= max(timing.window_s, timing.debounce_s)
            is_straggler = too_soon and camera not in latest.times
            if is_same_trigger or is_straggler:
                return None
        new = _FrameSet(time.best_s, problem="the trigger came too soon after the last" if too_soon else None)
        earlier_sets = sum(other.triggered_s <= time.best_s for other in self._open)
        self._open.insert(earlier_sets, new)
        return new

    def _begun_set_for(self, camera: int, time: _Time) -> _FrameSet | None:
        begun = [candidate for candidate in self._open if candidate.times]
        for candidate in begun:
            if abs(candidate.before_s(time)) <= self._timing.window_s:
                return candidate
        for candidate in begun:
            may_have_waited = candidate.exactly_before_s(time) is None and camera not in candidate.times
            if may_have_waited and abs(candidate.before_s(time)) <= self._rough_window_s:
                return candidate
        return None

    def _expected_set_for(self, time: _Time) -> _FrameSet | None:
        """The software trigger of which this is the first frame."""
        latest = self._latest_up_to(time)
        waiting = [candidate for candidate in self._open if not candidate.times]
        if not any(latest is candidate for candidate in waiting):
            return None
        if time.exact_s is None:
            longest_s = self._timing.window_s + len(self._names) * self._frame_bytes / LINK_BYTES_S
            oldest = next((candidate for candidate in waiting if candidate.before_s(time) <= longest_s), latest)
            if oldest is not None and oldest is not latest:
                oldest.problem = "the frames take so long to send that they may be those of the next trigger"
                return oldest
        return latest

    def _latest_up_to(self, time: _Time) -> _FrameSet | None:
        up_to_s = time.best_s + self._timing.window_s
        return next((past for past in self._newest_first() if past.triggered_s <= up_to_s), None)

    def _newest_first(self) -> list[_FrameSet]:
        return [*reversed(self._open), *reversed(self._closed)]

    def _missed_the_set_before(self, camera: int, current: _FrameSet) -> bool:
        before = next((past for past in self._newest_first() if past.triggered_s < current.triggered_s), None)
        return before is not None and camera not in before.times

    def _is_over(self, current: _FrameSet, now_s: float) -> bool:
        if len(current.times) < len(self._names):
            return now_s - current.triggered_s > self._timing.timeout_s
        return not current.unsure or current.before_s(_Time(now_s, None)) > self._rough_window_s

    def _fault(self, done: _FrameSet, frames: tuple[Frame | None, ...]) -> str | None:
        named = list(zip(self._names, frames, strict=True))
        if missing := [name for name, frame in named if frame is None]:
            return f"no frame in time from {', '.join(missing)}"
        if broken := [name for name, frame in named if frame and frame.pixels is None]:
            return f"a broken frame from {', '.join(broken)}"
        if all(time.exact_s is not None for time in done.times.values()):
            return None
        if not self._counters_agree([frame for frame in frames if frame]):
            return "the cameras' trigger counters disagree"
        if not self._keep_their_turns(done):
            return "the frames came out of their usual turns"
        return None

    def _keep_their_turns(self, done: _FrameSet) -> bool:
        """Rough times that lie further apart than the window must do so as those of the set before did."""
        window_s = self._timing.window_s
        first_s = next(iter(done.times.values())).rough_s
        turns_s = [done.times[camera].rough_s - first_s for camera in range(len(self._names))]
        last_turns_s, self._last_turns_s = self._last_turns_s, turns_s
        farthest_s = max(map(abs, turns_s))
        if farthest_s <= window_s or last_turns_s is None:
            return farthest_s <= self._rough_window_s
        changes_s = [now_s - last_s for now_s, last_s in zip(turns_s, last_turns_s, strict=True)]
        return farthest_s <= self._rough_window_s and max(changes_s) - min(changes_s) <= window_s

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


def _is_timed_by_arrival(frame: Frame) -> bool:
    return frame.timestamp_s is None and frame.exposed_s is None
