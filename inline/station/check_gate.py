"""The owner of how the last daily check ended. After one that failed, no part passes until another has passed."""

from datetime import datetime, timedelta

from inline.config.plant import CheckConfig
from inline.domain.alarm import Cause
from inline.domain.checks import Check, NewCheck
from inline.domain.clock import Clock
from inline.files.journal import Journal
from inline.station.check_record import record_check
from inline.store import Store


class CheckGate:
    def __init__(self, config: CheckConfig | None, store: Store, journal: Journal, clock: Clock) -> None:
        self._interval_h = config.interval_h if config else None
        self._store = store
        self._journal = journal
        self._clock = clock
        last = next(iter(store.checks.latest(1)), None)
        self._last_time = last.time if last else None
        journal.check_failed |= last is not None and not last.passed  # as after a restore

    @property
    def has_failed(self) -> bool:
        return bool(self._journal.check_failed)

    def record(self, new: NewCheck) -> Check:
        check = record_check(self._store, self._journal, new)
        self._last_time = check.time
        return check

    def causes(self) -> dict[str, Cause]:
        if self._interval_h is None:
            return {}
        if self._last_time is None:
            words = "No daily check has been made yet"
        elif abs(self._clock.now() - datetime.fromisoformat(self._last_time)) > timedelta(hours=self._interval_h):
            words = f"The daily check is overdue: it is due every {self._interval_h:g} hours"
        else:
            return {}
        return {"check": Cause("instrument", "medium", words, "Halt the station, and run it on the Quality page.")}
