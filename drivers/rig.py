"""Keeps cameras connected, and turns their frames into captures."""

import logging
import threading
import time
from collections.abc import Callable, Mapping

from drivers.camera import Camera, DeviceError
from drivers.capture import Capture
from drivers.matching import Matcher, Timing

log = logging.getLogger(__name__)

POLL_S = 0.05
FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 10.0


class Rig:
    """One camera a band, exposed together. `deliver` gets every capture in order, and must not block."""

    def __init__(self, cameras: Mapping[str, Camera], timing: Timing, deliver: Callable[[Capture], None]) -> None:
        self._cameras, self._deliver = cameras, deliver
        self._matcher = Matcher(list(cameras), timing)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self.faults: dict[str, str | None] = dict.fromkeys(cameras, "not connected yet")
        self._threads = [
            threading.Thread(target=self._keep_grabbing, args=(index, name), name=name, daemon=True)
            for index, name in enumerate(cameras)
        ]
        self._threads.append(threading.Thread(target=self._watch_deadlines, name="rig", daemon=True))

    @property
    def discarded_frames(self) -> int:
        return self._matcher.discarded_frames

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=5)
        with self._lock:
            self._hand_on(time.monotonic(), everything=True)

    def _hand_on(self, now_s: float, everything: bool = False) -> None:
        for capture in self._matcher.finished(now_s, everything):
            self._deliver(capture)

    def _watch_deadlines(self) -> None:
        while not self._stopping.wait(POLL_S / 2):
            with self._lock:
                self._hand_on(time.monotonic())

    def _keep_grabbing(self, index: int, name: str) -> None:
        camera, retry_s = self._cameras[name], FIRST_RETRY_S
        while not self._stopping.is_set():
            try:
                camera.open()
                with self._lock:
                    self._matcher.reconnected(index)
                self.faults[name] = None
                while not self._stopping.is_set():
                    if frame := camera.grab(POLL_S):
                        retry_s = FIRST_RETRY_S
                        with self._lock:
                            self._matcher.add(index, frame, time.monotonic())
                            self._hand_on(time.monotonic())
            except Exception as error:  # a driver's bug must cost no more than a lost camera
                if self.faults[name] != str(error):
                    log.error("%s: %s", name, error, exc_info=not isinstance(error, DeviceError))
                self.faults[name] = str(error)
            finally:
                camera.close()
            self._stopping.wait(retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)
