"""Threads that keep a device connected: open, work, and after a failure close, wait and open again."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence

from drivers.camera import DeviceError
from drivers.capture import DeviceFault
from drivers.lights import Lights

log = logging.getLogger(__name__)

FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 10.0
LIGHT_CHECK_S = 1.0
LONGEST_CONNECT_S = 30


class Reconnector:
    """Calls `work` over and over on a thread of its own. A call that outlasts its time counts as hung."""

    def __init__(
        self,
        name: str,
        connect: Callable[[], None],
        work: Callable[[], None],
        close: Callable[[], None],
        longest_work_s: float = 5,
        bands: tuple[int, ...] = (),
    ) -> None:
        self._name = name
        self._bands = bands
        self._connect = connect
        self._work = work
        self._close = close
        self._longest_work_s = longest_work_s
        self._due_s = math.inf  # when the call in hand must have returned
        self._fault: DeviceFault | None = DeviceFault("connecting", name, "not connected yet", bands)
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self._run, name=name, daemon=True)

    @property
    def failure(self) -> str | None:
        """Why the device is not connected, or None while it is."""
        fault = self._fault
        return fault.text if fault else None

    @property
    def fault(self) -> DeviceFault | None:
        if time.monotonic() > self._due_s:
            return DeviceFault("device_hung", self._name, "its driver does not respond", self._bands)
        return self._fault

    def note_failure(self, text: str) -> None:
        self._fault = DeviceFault("device_failed", self._name, text, self._bands)

    def _run(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self.stopping.is_set():
            try:
                self._due_s = time.monotonic() + LONGEST_CONNECT_S
                self._connect()
                self._fault = None
                while not self.stopping.is_set():
                    self._due_s = time.monotonic() + self._longest_work_s
                    self._work()
                    retry_s = FIRST_RETRY_S
            except Exception as error:  # a driver's bug must cost no more than a lost device
                text = str(error) or type(error).__name__
                if text != self.failure:
                    log.error("%s: %s", self._name, text, exc_info=not isinstance(error, DeviceError))
                self.note_failure(text)
            finally:
                self._due_s = time.monotonic() + LONGEST_CONNECT_S
                self._close()
            self._due_s = math.inf
            self.stopping.wait(retry_s)
            retry_s = min(2 * retry_s, LONGEST_RETRY_S)


def faults_of(reconnectors: Sequence[Reconnector]) -> list[DeviceFault]:
    return [fault for reconnector in reconnectors if (fault := reconnector.fault)]


def stop_all(reconnectors: Sequence[Reconnector]) -> None:
    for reconnector in reconnectors:
        reconnector.stopping.set()
    for reconnector in reconnectors:
        reconnector.thread.join(timeout=3)  # a hung driver must not keep the process from ending


class ReconnectingLights:
    """Holds lights at their levels, and notices when their controller is gone."""

    def __init__(self, lights: Lights, levels_pct: Sequence[float]) -> None:
        self._lights = lights
        self._levels_pct = levels_pct
        self._lock = threading.Lock()
        self.reconnector = Reconnector("lights", self._connect, self._check, self._close, longest_work_s=15)

    def show(self, levels_pct: Sequence[float]) -> bool:
        """Whether the levels hold now. If not, they will as soon as the controller is back."""
        with self._lock:
            self._levels_pct = levels_pct
            if self.reconnector.failure:
                return False
            try:
                self._lights.show(levels_pct)
            except DeviceError as error:
                self.reconnector.note_failure(str(error))
                return False
            return True

    def _connect(self) -> None:
        with self._lock:
            self._lights.open()
            self._lights.show(self._levels_pct)

    def _check(self) -> None:
        self.reconnector.stopping.wait(LIGHT_CHECK_S)
        with self._lock:
            if failure := self.reconnector.failure:  # `show` met it on another thread
                raise DeviceError(failure)
            if not self.reconnector.stopping.is_set():
                self._lights.show(self._levels_pct)

    def _close(self) -> None:
        with self._lock:
            self._lights.close()
