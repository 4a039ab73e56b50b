"""Starts and stops a station's rig, so that a calibration can borrow the cameras."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from inline.station.hardware import Hardware
from inline.station.station import Station


class Devices:
    def __init__(self, station: Station, on_start: Callable[[], None]) -> None:
        self._station, self._on_start = station, on_start
        self._running = ExitStack()

    def start(self) -> None:
        station = self._station
        station.rig = self._running.enter_context(station.hardware.running(station.submit, lit=not station.halted))
        self._on_start()

    def stop(self) -> None:
        self._running.close()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Afterwards the rig starts anew, by the station's config as it then is."""
        station = self._station
        station.rig = None
        self.stop()
        try:
            yield
        finally:
            station.hardware = Hardware(station.hardware.folder, station.config)
            self.start()
