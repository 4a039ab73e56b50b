"""The owner of whether the station is halted. It halts for wash-down, and resumes once the view is clear."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from inline.domain.events import HaltChanged
from inline.errors import UserError
from inline.monitoring.clear_view import droplets
from inline.station.devices import Devices
from inline.station.setup_history import SetupHistory
from inline.station.subscribers import Subscribers
from inline.store import Store
from inline.store.state import HALTED

LENT = "The cameras are in use for a calibration, a check or a study. Finish or cancel that first."


class Washdown:
    def __init__(self, devices: Devices, setups: SetupHistory, store: Store, subscribers: Subscribers) -> None:
        self._devices = devices
        self._setups = setups
        self._store = store
        self._subscribers = subscribers
        self._lock = threading.Lock()
        self._must_stay_halted = False
        self.halted = bool(store.state.get(HALTED))
        devices.light(on=not self.halted)

    def halt(self, who: str) -> None:
        """It takes effect before it is stored, so that a failing store cannot keep the lights on."""
        with self._lock:
            if not self.halted:
                self._switch(halted=True)
                self._store_change(True, who)

    def resume(self, who: str, check_view: bool) -> None:
        """The check needs an empty belt. The station stays halted unless the view is clear."""
        with self._lock:
            if not self.halted:
                return
            if self._must_stay_halted:
                raise UserError(LENT)
            try:
                if check_view and (problem := self._in_the_way()):
                    raise UserError(f"The view is not clear: {problem}. Clear the belt, dry the window and try again.")
                self._store_change(False, who if check_view else f"{who}, without a check of the view")
            except BaseException:
                self._devices.light(on=False)
                raise
            self._switch(halted=False)

    @contextmanager
    def kept_halted(self) -> Iterator[None]:
        with self._lock:
            if not self.halted:
                raise UserError("Halt the station first, because the cameras and lights must be set anew.")
            if self._must_stay_halted:
                raise UserError(LENT)
            self._must_stay_halted = True
        try:
            yield
        finally:
            self._must_stay_halted = False

    def _switch(self, halted: bool) -> None:
        self.halted = halted
        self._devices.light(on=not halted)
        self._subscribers.tell(HaltChanged(halted))

    def _store_change(self, halted: bool, who: str) -> None:
        with self._store.transaction():
            self._store.state.set(HALTED, halted)
            self._store.changes.add(who, "halted", not halted, halted)

    def _in_the_way(self) -> str | None:
        """Turn the lights on, and look at the empty belt."""
        setup, watch = self._setups.in_force
        config = self._devices.config
        if setup.calibration is None or watch is None or config.replay:
            return None
        self._devices.light(on=True)
        capture = self._devices.test_capture()
        return capture.problem or watch.fog(capture) or droplets(capture, setup.calibration.content, config)
