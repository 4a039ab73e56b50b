"""Waits for a real pulse from the photo-eye, and sees what each camera makes of it."""

import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

from drivers.camera import Camera, Frame
from drivers.rigs.matching import Timing
from inline.reports.page import Finding

POLL_S = 0.05


@dataclass(frozen=True)
class Sighting:
    frame: Frame
    arrived_s: float

    @property
    def time_s(self) -> float:
        return self.arrived_s if self.frame.exposed_s is None else self.frame.exposed_s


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

    # A pulse that was under way at the start may have been drained from some cameras, so take one that all can have.
    pulse_s = max(seen[0].time_s for seen in sightings.values())
    nearest = {name: min(seen, key=lambda one: abs(one.time_s - pulse_s)) for name, seen in sightings.items()}
    faults = [_broken(name) for name, sighting in nearest.items() if sighting.frame.pixels is None]
    faults += _bounces(sightings, timing)

    in_order = sorted(nearest, key=lambda name: nearest[name].time_s)
    spread_ms = 1000 * (nearest[in_order[-1]].time_s - nearest[in_order[0]].time_s)
    allowed_ms = 1000 * _allowed_spread_s(list(nearest.values()), timing)
    if spread_ms > allowed_ms:
        faults.append(
            f"The {in_order[-1]} camera's frame came {spread_ms:.0f} ms after the {in_order[0]} camera's, and "
            f"{allowed_ms:.0f} are allowed. Look for a trigger delay or an inverted line in one of them. "
            "If there is none, raise `trigger.window_ms` and `trigger.min_gap_ms`."
        )
    fine = f"every camera saw the pulse, within {spread_ms:.0f} ms of the {allowed_ms:.0f} that are allowed"
    return Finding(not faults, "\n".join(faults) or fine)


def _allowed_spread_s(sightings: Sequence[Sighting], timing: Timing) -> float:
    if all(sighting.frame.exposed_s is not None for sighting in sightings):
        return timing.window_s
    sizes = [sighting.frame.pixels.nbytes for sighting in sightings if sighting.frame.pixels is not None]
    return timing.rough_window_s(max(sizes, default=0), len(sightings))


def _no_pulse(name: str, line: str) -> str:
    return f"The {name} camera saw no pulse, although others did. Check the cable from the photo-eye to its {line}."


def _broken(name: str) -> str:
    return f"The {name} camera's frame arrived broken. Check its network cable, `packet_size` and `bandwidth_mb_s`."


def _bounces(sightings: Mapping[str, Sequence[Sighting]], timing: Timing) -> list[str]:
    """Second frames that would make a part `manual`."""
    too_soon_s = timing.min_gap_s - timing.window_s
    for name, seen in sightings.items():
        for earlier, later in pairwise(seen):
            gap_s = later.time_s - earlier.time_s
            is_ignored = timing.window_s < gap_s <= timing.debounce_s
            if gap_s < too_soon_s and not is_ignored:
                return [
                    f"The {name} camera was triggered twice in {1000 * gap_s:.0f} ms. If that was one part, the signal "
                    "bounces: shield its cable, or set `trigger.filter_us` or `trigger.debounce_ms`."
                ]
    return []
