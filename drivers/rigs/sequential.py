"""The rig of the sand thesis: one camera, and the LED bands lit in turn."""

import math
import queue
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from drivers.camera import Camera, CameraInfo, Frame
from drivers.capture import Capture, Deliver
from drivers.reconnecting import ReconnectingLights, Reconnector, stop_all, troubles
from drivers.rigs.matching import Timing

POLL_S = 0.01
WAITING_TRIGGERS = 1000


class SequentialRig:
    """Between parts the first band is lit, so a photo-eye can expose it. The rig triggers the others.

    `fire` exposes the first band of a software trigger, if that takes more than the camera's own trigger.
    """

    def __init__(
        self,
        camera: Camera,
        lights: ReconnectingLights,
        levels_pct: Sequence[float],
        timing: Timing,
        deliver: Deliver,
        fire: Callable[[], None] | None = None,
    ) -> None:
        self._camera, self._lights, self._levels_pct = camera, lights, levels_pct
        self._timing, self._deliver, self._fire = timing, deliver, fire or camera.trigger
        self._requests: queue.Queue[float] = queue.Queue(WAITING_TRIGGERS)
        self._info: CameraInfo | None = None
        self._last_trigger_s = self._last_end_s = -math.inf
        self._owed_frames = 0
        self._reconnector = Reconnector(
            "camera", self._connect, self._work, self._close, 10 + len(levels_pct) * timing.timeout_s
        )
        self.discarded_frames = 0

    def start(self) -> None:
        self._light_band(0)
        for reconnector in (self._reconnector, self._lights.reconnector):
            reconnector.thread.start()

    def stop(self) -> None:
        stop_all([self._reconnector])
        stop_all([self._lights.reconnector])

    def trigger(self) -> None:
        if self._reconnector.fault:
            self._give_up(time.monotonic(), f"camera: {self._reconnector.fault}")
        else:
            self._requests.put(time.monotonic())

    def light(self, levels_pct: Sequence[float]) -> None:
        self._levels_pct = levels_pct

    def faults(self) -> dict[str, str]:
        return troubles([self._reconnector, self._lights.reconnector])

    def cameras(self) -> list[CameraInfo | None]:
        return [self._info] * len(self._levels_pct)

    def _connect(self) -> None:
        self._info, self._owed_frames = self._camera.open(), 0

    def _close(self) -> None:
        self._camera.close()
        with suppress(queue.Empty):
            while True:
                self._give_up(self._requests.get_nowait(), "the camera is not connected")

    def _work(self) -> None:
        if self._shown != (0, self._levels_pct):
            self._light_band(0)
        first, now_s = self._camera.grab(POLL_S), time.monotonic()
        if first is not None:
            straggler = self._owed_frames and now_s - self._last_end_s < self._timing.min_gap_s
            if straggler or now_s - self._last_trigger_s < self._timing.debounce_s:
                self._owed_frames, self.discarded_frames = 0, self.discarded_frames + 1
            else:
                self._take(now_s, first)
        elif not self._requests.empty():
            asked_s = self._requests.get()
            if asked_s < self._last_end_s:
                self._give_up(asked_s, "the trigger came while the part before was being exposed")
            else:
                self._take(asked_s, None)

    def _take(self, triggered_s: float, first: Frame | None) -> None:
        frames: list[Frame | None] = [None] * len(self._levels_pct)
        too_soon = triggered_s - self._last_trigger_s < self._timing.min_gap_s - self._timing.window_s
        self._last_trigger_s, self._owed_frames = triggered_s, 0
        problem: str | None = "the camera failed"
        try:
            problem = "the trigger came too soon after the last" if too_soon and first else self._expose(frames, first)
        finally:
            self._light_band(0)
            self._last_end_s = time.monotonic()
            self._deliver(Capture(tuple(frames), triggered_s, self._last_end_s, problem))

    def _expose(self, frames: list[Frame | None], first: Frame | None) -> str | None:
        """Fill in the frames, and return what went wrong."""
        for band in range(len(frames)):
            if not self._light_band(band):
                return f"lights: {self._lights.reconnector.fault}"
            if band or first is None:
                (self._camera.trigger if band else self._fire)()
            frame = frames[band] = first if first and not band else self._camera.grab(self._timing.timeout_s)
            if frame is None:
                self._owed_frames = 1
                return f"no frame in time for band {band + 1}"
            if frame.pixels is None:
                return f"a broken frame for band {band + 1}"
        # After one frame too many, each later one was lit by the band before, and the last is still to come.
        band_s = (time.monotonic() - self._last_trigger_s) / len(frames)
        if self._camera.grab(min(2 * band_s, self._timing.window_s)):
            self.discarded_frames += 1
            return "the camera sent a frame too many"
        return None

    def _light_band(self, band: int) -> bool:
        self._shown = (band, self._levels_pct)
        return self._lights.show([level if index == band else 0 for index, level in enumerate(self._levels_pct)])

    def _give_up(self, triggered_s: float, problem: str) -> None:
        self._deliver(Capture((None,) * len(self._levels_pct), triggered_s, time.monotonic(), problem))
