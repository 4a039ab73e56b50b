"""The simulated belt with its photo-eye and lights: what a camera would see now."""

import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from drivers.camera import Camera, DeviceError
from drivers.simulated.array import CameraArray
from drivers.simulated.optics import Scene

NOMINAL_LEVEL_PCT, NOMINAL_EXPOSURE_US = 50.0, 1000.0
REPEATS = 4


@dataclass
class _Part:
    scene: Scene
    travel_mm: list[float]
    frames: dict[int, tuple[float, NDArray[np.uint8]]] = field(default_factory=dict)  # by band, with their light


class SimulatedLine:
    """It is also the driver of its own lights."""

    def __init__(self, array: CameraArray, next_part: Callable[[np.random.Generator], Scene], seed: int | None) -> None:
        self.array = array
        self.next_part = next_part
        self.cameras: Sequence[Camera] = ()  # those that the photo-eye is wired to
        bands = len(array.optics)
        self.exposures_us = [NOMINAL_EXPOSURE_US] * bands
        self.led_outputs = [1.0] * bands  # below 1 for a faded LED
        self._levels_pct = [0.0] * bands
        self._working_levels_pct = [NOMINAL_LEVEL_PCT] * bands  # each band's level when it was last lit
        self._parts_rng, self._noise_rng = np.random.default_rng(seed).spawn(2)
        self._drawn: queue.Queue[_Part] = queue.Queue(1)
        self._recent: deque[_Part] = deque(maxlen=REPEATS)
        self.staged: Scene | None = None
        self._staged_is_moving = False
        self._current: _Part | None = None
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def open(self) -> None:
        """The lights are always there."""

    def show(self, levels_pct: Sequence[float]) -> None:
        self._levels_pct = list(levels_pct)
        self._working_levels_pct = [new or old for new, old in zip(levels_pct, self._working_levels_pct, strict=True)]

    def close(self) -> None:
        self._levels_pct = [0.0] * len(self._levels_pct)

    def stage(self, scene: Scene | None, is_moving: bool = False) -> None:
        """Stop the parts, and put something else under the cameras; or with None, let them come again."""
        self.staged, self._staged_is_moving = scene, is_moving

    def start(self, cameras: Sequence[Camera], parts_per_s: float | None, distinct_parts: int | None = None) -> None:
        """Wire the photo-eye to the cameras. Without a rate, parts come only when `pulse` asks for one."""
        self.cameras = cameras
        self._stopping.clear()
        self._threads = [threading.Thread(target=self._draw_ahead, args=(distinct_parts or math.inf,), daemon=True)]
        if parts_per_s:
            self._threads.append(threading.Thread(target=self._run_belt, args=(1 / parts_per_s,), daemon=True))
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def pulse(self, may_repeat: bool = False) -> None:
        self.bring_part(may_repeat)
        for camera in self.cameras:
            with suppress(DeviceError):
                camera.trigger()

    def bring_part(self, may_repeat: bool = False) -> None:
        """Put the next part under the cameras. Drawing it can take longer than a trigger's window."""
        if self.staged is not None:
            part = _Part(self.staged, self.array.travel_mm() if self._staged_is_moving else self.array.travel_mm(0))
        elif (may_repeat or not self._threads[0].is_alive()) and self._recent and self._drawn.empty():
            self._recent.rotate(-1)
            part = self._recent[-1]
        else:
            self._recent.append(part := self._drawn.get())
        if not self.array.sequential:  # drawn first, so that the frames arrive together
            for band, level_pct in enumerate(self._levels_pct):
                self._frame(part, band, level_pct)
        self._current = part

    def seen_by(self, camera: int) -> NDArray[np.uint8]:
        """(y, x), or for a colour camera (y, x, 3)."""
        assert self._current is not None
        bands = [int(np.argmax(self._levels_pct))] if self.array.sequential else self.array.cameras[camera]
        frames = [self._frame(self._current, band, self._levels_pct[band]) for band in bands]
        return frames[0] if len(frames) == 1 else np.dstack(frames)

    def _frame(self, part: _Part, band: int, level_pct: float) -> NDArray[np.uint8]:
        light = self.led_outputs[band] * level_pct / NOMINAL_LEVEL_PCT * self.exposures_us[band] / NOMINAL_EXPOSURE_US
        if band not in part.frames or part.frames[band][0] != light:
            part.frames[band] = light, self.array.frame(part.scene, band, self._noise_rng, light, part.travel_mm[band])
        return part.frames[band][1]

    def _draw_ahead(self, most: float) -> None:
        while most and not self._stopping.is_set():
            if self._drawn.empty() and self.staged is None:
                part = _Part(self.next_part(self._parts_rng), self.array.travel_mm())
                for band, level_pct in enumerate(self._working_levels_pct):
                    self._frame(part, band, level_pct)
                self._drawn.put(part)
                most -= 1
            else:
                self._stopping.wait(0.02)

    def _run_belt(self, period_s: float) -> None:
        while self._drawn.empty() and not self._stopping.wait(0.02):
            pass
        due_s = time.monotonic() + min(period_s, 0.5)
        while not self._stopping.wait(due_s - time.monotonic()):
            if self.staged is None:
                self.pulse(may_repeat=True)
            due_s = max(due_s + period_s, time.monotonic() + 0.8 * period_s)
