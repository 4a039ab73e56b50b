"""The rig of the sand thesis: one camera, and the LED bands lit in turn."""

import math
import queue
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from drivers.camera import Camera, CameraInfo, Frame
from drivers.capture import MISSED_PULSE, Capture, Deliver, DeviceFault
from drivers.reconnecting import ReconnectingLights, Reconnector, faults_of, stop_all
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
        self._camera = camera
        self._lights = lights
        self._levels_pct = levels_pct
        self._timing = timing
        self._deliver = deliver
        self._fire = fire or camera.trigger
        self._requests: queue.Queue[float] = queue.Queue(WAITING_TRIGGERS)
        self._info: CameraInfo | None = None
        self._last_trigger_s = self._last_end_s = -math.inf
        self._frame_is_owed = False  # the last capture gave up on a frame, which may still come
        self._saw_another_pulse = False  # during the capture in hand
        self._shown = (0, levels_pct)  # the band that is lit, and the levels that it was lit by
        longest_capture_s = 10 + len(levels_pct) * timing.timeout_s
        all_bands = tuple(range(len(levels_pct)))
        self._reconnector = Reconnector("camera", self._connect, self._work, self._close, longest_capture_s, all_bands)
        self.discarded_frames = 0

    def start(self) -> None:
        self._light_band(0)
        for reconnector in (self._reconnector, self._lights.reconnector):
            reconnector.thread.start()

    def stop(self) -> None:
        stop_all([self._reconnector])
        stop_all([self._lights.reconnector])

    def trigger(self) -> None:
        if self._reconnector.failure:
            self._give_up(time.monotonic(), f"camera: {self._reconnector.failure}")
        else:
            self._requests.put(time.monotonic())

    def light(self, levels_pct: Sequence[float]) -> None:
        self._levels_pct = levels_pct

    def faults(self) -> list[DeviceFault]:
        return faults_of([self._reconnector, self._lights.reconnector])

    def cameras(self) -> list[CameraInfo | None]:
        return [self._info] * len(self._levels_pct)

    def _connect(self) -> None:
        self._info = self._camera.open()
        self._frame_is_owed = False

    def _close(self) -> None:
        self._camera.close()
        with suppress(queue.Empty):
            while True:
                self._give_up(self._requests.get_nowait(), "the camera is not connected")

    def _work(self) -> None:
        if self._shown != (0, self._levels_pct):
            self._light_band(0)
        first = self._camera.grab(POLL_S)
        now_s = time.monotonic()
        if first is not None:
            straggler = self._frame_is_owed and now_s - self._last_end_s < self._timing.min_gap_s
            if straggler or self._may_be_a_bounce():
                self._frame_is_owed = False
                self.discarded_frames += 1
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
        self._last_trigger_s = triggered_s
        self._frame_is_owed = False
        self._saw_another_pulse = False
        problem: str | None = "the camera failed"
        try:
            problem = "the trigger came too soon after the last" if too_soon and first else self._expose(frames, first)
        finally:
            self._light_band(0)
            self._last_end_s = time.monotonic()
            self._deliver(Capture(tuple(frames), triggered_s, self._last_end_s, problem))
            if self._saw_another_pulse:  # that part has not been exposed, and must have a result too
                self._give_up(self._last_end_s, MISSED_PULSE)

    def _expose(self, frames: list[Frame | None], first: Frame | None) -> str | None:
        """Fill in the frames, and return what went wrong."""
        for band in range(len(frames)):
            is_lit = self._shown == (band, self._levels_pct) and not self._lights.reconnector.failure
            if not (is_lit or self._light_band(band)):
                return f"lights: {self._lights.reconnector.failure}"
            exposed_by_the_photo_eye = band == 0 and first is not None
            frame = first if exposed_by_the_photo_eye else self._trigger_and_grab(band)
            frames[band] = frame
            if frame is None:
                self._frame_is_owed = True
                return f"no frame in time for band {band + 1}"
            self._saw_another_pulse |= frame.missed_pulse and not self._may_be_a_bounce()
            if frame.pixels is None:
                return f"a broken frame for band {band + 1}"
        # After one frame too many, each later one was lit by the band before, and the last is still to come.
        band_s = (time.monotonic() - self._last_trigger_s) / len(frames)
        if self._camera.grab(min(2 * band_s, self._timing.window_s)):
            self.discarded_frames += 1
            self._saw_another_pulse |= first is not None and not self._may_be_a_bounce()
            return "the camera sent a frame too many"
        return None

    def _may_be_a_bounce(self) -> bool:
        return time.monotonic() - self._last_trigger_s < self._timing.debounce_s

    def _trigger_and_grab(self, band: int) -> Frame | None:
        if band == 0:
            self._fire()
        else:
            self._camera.trigger()
        return self._camera.grab(self._timing.timeout_s)

    def _light_band(self, band: int) -> bool:
        self._shown = (band, self._levels_pct)
        return self._lights.show([level if index == band else 0 for index, level in enumerate(self._levels_pct)])

    def _give_up(self, triggered_s: float, problem: str) -> None:
        self._deliver(Capture((None,) * len(self._levels_pct), triggered_s, time.monotonic(), problem))
