"""A rig that plays recorded captures."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from drivers.camera import CameraInfo
from drivers.capture import Capture, Deliver, DeviceFault

log = logging.getLogger(__name__)


class ReplayRig:
    """Plays at the recorded pace, as fast as `deliver` takes them, or one a trigger. `deliver` may block."""

    discarded_frames = 0

    def __init__(
        self,
        captures: Callable[[], Iterator[Capture]],
        pace: Literal["recorded", "full", "triggered"],
        deliver: Deliver,
    ) -> None:
        self._captures = captures
        self._pace = pace
        self._deliver = deliver
        self._triggers = threading.Semaphore(0)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._play, name="replay", daemon=True)
        self._faults: list[DeviceFault] = []

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._triggers.release()
        self._thread.join()

    def trigger(self) -> None:
        self._triggers.release()

    def light(self, levels_pct: Sequence[float]) -> None:
        """The light is in the recording."""

    def faults(self) -> list[DeviceFault]:
        return self._faults

    def cameras(self) -> list[CameraInfo | None]:
        return []

    def _play(self) -> None:
        offset_s = None  # from the recording's clock to ours
        try:
            for capture in self._captures():
                if offset_s is None:
                    offset_s = time.monotonic() - capture.triggered_s
                if self._pace == "triggered":
                    self._triggers.acquire()
                elif self._pace == "recorded":
                    self._stopping.wait(capture.triggered_s + offset_s - time.monotonic())
                if self._stopping.is_set():
                    return
                self._deliver(replace(capture, triggered_s=time.monotonic(), completed_s=time.monotonic()))
            self._faults = [DeviceFault("device_failed", "replay", "the recording has ended")]
        except Exception as error:
            log.error("replay: %s", error)
            self._faults = [DeviceFault("device_failed", "replay", str(error))]
