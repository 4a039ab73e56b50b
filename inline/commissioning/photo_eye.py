"""Waits for a real pulse from the photo-eye, and sees what each camera makes of it."""

import math
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

from drivers.camera import Camera, Frame
from drivers.rigs.matching import Timing
from inline.domain.finding import Finding

POLL_S = 0.05


@dataclass(frozen=True)
class Sighting:
    frame: Frame
    arrived_s: float


def watch_for_a_pulse(cameras: Mapping[str, Camera], timing: Timing, wait_s: float) -> dict[str, list[Sighting]]:
    """Each open camera's frames, from now until a frame's time-out after the first of them."""
    for camera in cameras.values():  # a pulse that came while they were opening did not reach them all
        _drain(camera)
    sightings: dict[str, list[Sighting]] = {name: [] for name in cameras}
    first_came, enough = threading.Event(), threading.Event()

    def listen(name: str) -> None:
        while not enough.is_set():
            if frame := cameras[name].grab(POLL_S):
                sightings[name].append(Sighting(frame, time.monotonic()))
                first_came.set()

    with ThreadPoolExecutor(len(cameras)) as pool:
        listeners = [pool.submit(listen, name) for name in cameras]
        try:
            if first_came.wait(wait_s):
                time.sleep(timing.timeout_s + timing.min_gap_s)
        finally:
            enough.set()
    for listener in listeners:
        listener.result()
    return sightings


def _drain(camera: Camera) -> None:
    deadline_s = time.monotonic() + 1  # one that runs freely never runs dry
    while camera.grab(0) and time.monotonic() < deadline_s:
        pass


def judge_the_pulse(sightings: Mapping[str, Sequence[Sighting]], timing: Timing, line: str) -> Finding:
    silent = [name for name, seen in sightings.items() if not seen]
    if len(silent) == len(sightings):
        return Finding(
            False,
            f"No camera saw a pulse. Check the photo-eye's power, its cable to {line}, and `trigger.line`. "
            "If no part passed, check again and break the beam.",
        )
    if silent:
        return Finding(False, "\n".join(_no_pulse(name, line) for name in silent))

    faults = [_broken(name) for name, seen in sightings.items() if any(one.frame.pixels is None for one in seen)]
    frames = [one.frame for seen in sightings.values() for one in seen]
    is_exact = all(frame.exposed_s is not None for frame in frames)
    times_s = {
        name: [(one.frame.exposed_s or 0.0) if is_exact else one.arrived_s for one in seen]
        for name, seen in sightings.items()
    }
    faults += _bounces(times_s, timing)

    pulse = _closest_frames(times_s)
    first, last = min(pulse, key=pulse.__getitem__), max(pulse, key=pulse.__getitem__)
    spread_ms = 1000 * (pulse[last] - pulse[first])
    frame_bytes = (
        0 if is_exact else max((frame.pixels.nbytes for frame in frames if frame.pixels is not None), default=0)
    )
    allowed_ms = 1000 * timing.rough_window_s(frame_bytes, len(pulse))
    if spread_ms > allowed_ms:
        faults.append(
            f"The {last} camera's frame came {spread_ms:.0f} ms after the {first} camera's, and "
            f"{allowed_ms:.0f} are allowed. {_against_the_spread(timing, frame_bytes, len(pulse))}"
        )
    fine = f"every camera saw the pulse, within {spread_ms:.0f} ms of the {allowed_ms:.0f} that are allowed"
    return Finding(not faults, "\n".join(faults) or fine)


def _closest_frames(times_s: Mapping[str, Sequence[float]]) -> dict[str, float]:
    """One frame of each camera. Several parts may have passed, and the first may have reached only some cameras."""
    all_have_one_s = max(own[0] for own in times_s.values())
    ends_s = [time_s for own in times_s.values() for time_s in own if time_s >= all_have_one_s]
    pulses = [{name: max(s for s in own if s <= end_s) for name, own in times_s.items()} for end_s in ends_s]
    return min(pulses, key=lambda pulse: max(pulse.values()) - min(pulse.values()))


def _against_the_spread(timing: Timing, frame_bytes: int, cameras: int) -> str:
    needed_s = timing.gap_for_rough_times_s(frame_bytes, cameras)
    if frame_bytes and needed_s > timing.min_gap_s:
        return (
            "Not every camera's clock can be read, so the sending counts too. "
            f"Raise `trigger.min_gap_ms` to {math.ceil(1000 * needed_s)}, or send less."
        )
    return (
        "Look for a trigger delay or an inverted line in one of them. "
        "If there is none, raise `trigger.window_ms`, and `trigger.min_gap_ms` by twice as much."
    )


def _no_pulse(name: str, line: str) -> str:
    return f"The {name} camera saw no pulse, although others did. Check the cable from the photo-eye to its {line}."


def _broken(name: str) -> str:
    return f"The {name} camera's frame arrived broken. Check its network cable, `packet_size` and `bandwidth_mb_s`."


def _bounces(times_s: Mapping[str, Sequence[float]], timing: Timing) -> list[str]:
    """Second frames that would make a part `manual`."""
    too_soon_s = timing.min_gap_s - timing.window_s
    for name, own in times_s.items():
        for earlier_s, later_s in pairwise(own):
            gap_s = later_s - earlier_s
            is_ignored = timing.window_s < gap_s <= timing.debounce_s
            if gap_s < too_soon_s and not is_ignored:
                return [
                    f"The {name} camera was triggered twice in {1000 * gap_s:.0f} ms. If that was one part, the signal "
                    "bounces: shield its cable, or set `trigger.filter_us` or `trigger.debounce_ms`."
                ]
    return []
