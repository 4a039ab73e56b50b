"""The rig of the meat paper: one filtered camera a band, all exposed at once."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from drivers.camera import Camera, CameraInfo, DeviceError
from drivers.capture import Deliver, DeviceFault
from drivers.reconnecting import ReconnectingLights, Reconnector, faults_of, stop_all
from drivers.rigs.matching import Matcher, Timing

POLL_S = 0.05


class SimultaneousRig:
    """`fire` triggers all cameras at once, where there is a better way than one by one.

    `prepare` runs before each trigger's clock starts. `deliver` must not block.
    """

    def __init__(
        self,
        cameras: Mapping[str, Camera],
        lights: ReconnectingLights,
        timing: Timing,
        deliver: Deliver,
        fire: Callable[[], None] | None = None,
        prepare: Callable[[], None] = lambda: None,
    ) -> None:
        self._cameras = list(cameras.values())
        self._lights = lights
        self._deliver = deliver
        self._fire = fire
        self._prepare = prepare
        self._matcher = Matcher(list(cameras), timing)
        self._lock = threading.Lock()
        self._infos: list[CameraInfo | None] = [None] * len(cameras)
        self._reconnectors = [
            Reconnector(
                f"camera {name}", partial(self._connect, band), partial(self._grab, band), camera.close, bands=(band,)
            )
            for band, (name, camera) in enumerate(cameras.items())
        ]
        self._deadlines = Reconnector("rig", lambda: None, self._watch_deadlines, lambda: None)

    def start(self) -> None:
        for reconnector in (*self._reconnectors, self._lights.reconnector, self._deadlines):
            reconnector.thread.start()

    def stop(self) -> None:
        stop_all([self._lights.reconnector, *self._reconnectors, self._deadlines])
        with self._lock:
            self._hand_on(everything=True)

    def trigger(self) -> None:
        self._prepare()
        with self._lock:
            self._matcher.expect(time.monotonic())
        triggers = [self._fire] if self._fire else [camera.trigger for camera in self._cameras]
        for fire in triggers:
            with suppress(DeviceError):  # the capture will lack that frame, and say so
                fire()

    def light(self, levels_pct: Sequence[float]) -> None:
        self._lights.show(levels_pct)

    def faults(self) -> list[DeviceFault]:
        return faults_of([*self._reconnectors, self._lights.reconnector])

    def cameras(self) -> list[CameraInfo | None]:
        return self._infos

    @property
    def discarded_frames(self) -> int:
        return self._matcher.discarded_frames

    def _connect(self, index: int) -> None:
        self._infos[index] = self._cameras[index].open()
        with self._lock:
            self._matcher.reconnected(index)

    def _grab(self, index: int) -> None:
        if frame := self._cameras[index].grab(POLL_S):
            arrived_s = time.monotonic()
            with self._lock:
                self._matcher.add(index, frame, arrived_s)
                self._hand_on()

    def _watch_deadlines(self) -> None:
        time.sleep(POLL_S / 2)
        with self._lock:
            self._hand_on()

    def _hand_on(self, everything: bool = False) -> None:
        for capture in self._matcher.finished(time.monotonic(), everything):
            lights_failure = self._lights.reconnector.failure
            if lights_failure and not capture.problem:
                capture = replace(capture, problem=f"lights: {lights_failure}")
            self._deliver(capture)
