"""The rig of the meat paper: one filtered camera a band, all exposed at once. A colour camera serves three bands."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from drivers.camera import Camera, CameraInfo, DeviceError, Frame
from drivers.capture import Capture, Deliver, DeviceFault
from drivers.reconnecting import LONGEST_CONNECT_S, ReconnectingLights, Reconnector, faults_of, stop_all
from drivers.rigs.matching import Matcher, Timing

POLL_S = 0.05
CLOCK_CHECK_S = 1.0


@dataclass(frozen=True)
class MountedCamera:
    name: str
    camera: Camera
    bands: tuple[int, ...]  # its band's place, or those of a colour camera's red, green and blue


class GroupTrigger(Protocol):
    """A better way to trigger all cameras than one by one. Failures are DeviceError."""

    def check(self) -> None:
        """Raise if `fire` would."""

    def fire(self) -> None: ...


class SimultaneousRig:
    """`prepare` runs before each trigger's clock starts. `deliver` must not block."""

    def __init__(
        self,
        cameras: Sequence[MountedCamera],
        lights: ReconnectingLights,
        timing: Timing,
        deliver: Deliver,
        group_trigger: GroupTrigger | None = None,
        prepare: Callable[[], None] = lambda: None,
    ) -> None:
        self._mounted = cameras
        self._lights = lights
        self._deliver = deliver
        self._group_trigger = group_trigger
        self._prepare = prepare
        self._matcher = Matcher([mounted.name for mounted in cameras], timing)
        self._lock = threading.Lock()
        self._infos: list[CameraInfo | None] = [None] * sum(len(mounted.bands) for mounted in cameras)
        self._cameras = [
            Reconnector(
                f"camera {mounted.name}",
                partial(self._connect, index),
                partial(self._grab, index),
                mounted.camera.close,
                bands=mounted.bands,
            )
            for index, mounted in enumerate(cameras)
        ]
        self._clocks = Reconnector("clocks", self._check_clocks, self._check_clocks_again, lambda: None)
        self._devices = [*self._cameras, lights.reconnector, *([self._clocks] if group_trigger else [])]
        self._deadlines = Reconnector("rig", lambda: None, self._watch_deadlines, lambda: None)

    def start(self) -> None:
        for reconnector in (*self._devices, self._deadlines):
            reconnector.thread.start()

    def stop(self) -> None:
        stop_all([*self._devices, self._deadlines])
        with self._lock:
            self._hand_on(everything=True)

    def trigger(self) -> None:
        self._prepare()
        with self._lock:
            self._matcher.expect(time.monotonic())
        if self._group_trigger:
            self._fire("the action command", self._group_trigger.fire)
            return
        for mounted in self._mounted:
            self._fire(f"camera {mounted.name}", mounted.camera.trigger)

    def light(self, levels_pct: Sequence[float]) -> None:
        self._lights.show(levels_pct)

    def faults(self) -> list[DeviceFault]:
        faults = faults_of(self._devices)
        if faults_of(self._cameras):  # then their clocks cannot be compared
            return [fault for fault in faults if fault.device != "clocks"]
        return faults

    def cameras(self) -> list[CameraInfo | None]:
        return self._infos

    @property
    def discarded_frames(self) -> int:
        return self._matcher.discarded_frames

    def _fire(self, name: str, fire: Callable[[], None]) -> None:
        try:
            fire()
        except DeviceError as error:
            with self._lock:
                self._matcher.trigger_failed(f"{name}: {str(error).rstrip('.')}")

    def _connect(self, index: int) -> None:
        mounted = self._mounted[index]
        info = mounted.camera.open()
        for band in mounted.bands:
            self._infos[band] = info
        with self._lock:
            self._matcher.reconnected(index)

    def _grab(self, index: int) -> None:
        mounted = self._mounted[index]
        if frame := mounted.camera.grab(POLL_S):
            arrived_s = time.monotonic()
            is_color = len(mounted.bands) > 1
            if is_color and frame.pixels is not None and frame.pixels.ndim != 3:
                raise DeviceError("It sends grey frames, but three bands have its serial. Give each its own camera.")
            with self._lock:
                self._matcher.add(index, frame, arrived_s)
                self._hand_on()

    def _check_clocks(self) -> None:
        assert self._group_trigger is not None
        deadline_s = time.monotonic() + LONGEST_CONNECT_S / 2
        while faults_of(self._cameras) and time.monotonic() < deadline_s:
            if self._clocks.stopping.wait(POLL_S):
                return
        self._group_trigger.check()

    def _check_clocks_again(self) -> None:
        assert self._group_trigger is not None
        if not self._clocks.stopping.wait(CLOCK_CHECK_S):
            self._group_trigger.check()

    def _watch_deadlines(self) -> None:
        time.sleep(POLL_S / 2)
        with self._lock:
            self._hand_on()

    def _hand_on(self, everything: bool = False) -> None:
        for capture in self._matcher.finished(time.monotonic(), everything):
            lights_failure = self._lights.reconnector.failure
            if lights_failure and not capture.problem:
                capture = replace(capture, problem=f"lights: {lights_failure}")
            self._deliver(self._by_band(capture))

    def _by_band(self, by_camera: Capture) -> Capture:
        frames: list[Frame | None] = [None] * len(self._infos)
        for mounted, frame in zip(self._mounted, by_camera.frames, strict=True):
            for channel, band in enumerate(mounted.bands):
                frames[band] = _channel_of(frame, channel) if len(mounted.bands) > 1 else frame
        return replace(by_camera, frames=tuple(frames))


def _channel_of(frame: Frame | None, channel: int) -> Frame | None:
    if frame is None or frame.pixels is None:
        return frame
    return replace(frame, pixels=np.ascontiguousarray(frame.pixels[..., channel]))
