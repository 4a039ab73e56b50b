"""The owner of the open alarms, which follow the life cycle of ISA-18.2."""

import logging
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta

from inline.domain.alarm import PRIORITIES, Alarm, Cause, ShownAlarm
from inline.domain.clock import Clock, stamp
from inline.domain.record import LARGEST_ID
from inline.errors import UserError
from inline.files.journal import Journal
from inline.store import Store, StoreError

log = logging.getLogger(__name__)

RAISED_AGAIN = {"returned_at": None, "acknowledged_at": None, "acknowledged_by": None}


class Alarms:
    """Subscribers get each alarm whose state has changed, unless it is shelved.

    Alarms are raised in memory and stored afterwards, since a store that fails is itself a cause for one.
    """

    def __init__(self, store: Store, journal: Journal, off_delay_s: float, clock: Clock) -> None:
        self._store = store
        self._journal = journal
        self._off_delay_s = off_delay_s
        self._subscribers: list[Callable[[ShownAlarm], None]] = []
        self._clock = clock
        self._lock = threading.Lock()
        self._open = {alarm.key: alarm for alarm in store.alarms.not_closed()}
        self._last_seen_s = dict.fromkeys(self._open, clock.monotonic())
        self._unsaved: dict[int, Alarm] = {}  # by id
        journal.alarm_id = max([journal.alarm_id, *(alarm.id for alarm in store.alarms.latest(1))])

    def subscribe(self, subscriber: Callable[[ShownAlarm], None]) -> None:
        self._subscribers.append(subscriber)

    def current(self) -> list[ShownAlarm]:
        """All that are not closed, most urgent first."""
        alarms = [alarm.shown_at(self._clock.stamp()) for alarm in list(self._open.values())]
        return sorted(alarms, key=_urgency)

    def latest(self, limit: int, before: int = LARGEST_ID) -> list[ShownAlarm]:
        in_memory = {alarm.id: alarm for alarm in [*self._unsaved.values(), *self._open.values()] if alarm.id < before}
        alarms = {alarm.id: alarm for alarm in self._store.alarms.latest(limit, before)} | in_memory
        return [alarms[number].shown_at(self._clock.stamp()) for number in sorted(alarms, reverse=True)[:limit]]

    def report(self, key: str, cause: Cause) -> None:
        """Raise an alarm for something that is over. It stays open until it is acknowledged."""
        log.error("%s", cause.cause)
        with self._lock:
            self._last_seen_s[key] = self._clock.monotonic()
            self._raise(key, cause)
            self._save_changes()

    def update(self, causes: Mapping[str, Cause], unwatched: Collection[str] = ()) -> None:
        """Take all that is wrong now, by key. Alarms that are `unwatched`, as just after a start, stay as they are."""
        with self._lock:
            now_s = self._clock.monotonic()
            for key, cause in causes.items():
                self._last_seen_s[key] = now_s
                self._raise(key, cause)
            for key, alarm in list(self._open.items()):
                if key in unwatched:
                    self._last_seen_s[key] = now_s
                is_gone = key not in (*causes, *unwatched) and now_s - self._last_seen_s[key] >= self._off_delay_s
                if is_gone and not alarm.returned_at:
                    self._change(alarm, returned_at=self._clock.stamp())
                elif alarm.shelved_until and alarm.state_at(self._clock.stamp()) != "shelved":
                    self._change(alarm, shelved_until=None)
            with suppress(StoreError):  # the next call tries again
                self._save_changes()

    def acknowledge(self, number: int, who: str) -> None:
        self._act(number, who, acknowledged_at=self._clock.stamp(), acknowledged_by=who)

    def shelve(self, number: int, minutes: float, who: str) -> None:
        """It keeps quiet for so long. Parts still go to `manual` if its cause sends them there."""
        until = stamp(self._clock.now() + timedelta(minutes=minutes)) if minutes else None
        self._act(number, who, shelved_until=until, shelved_by=who)

    def _raise(self, key: str, cause: Cause) -> None:
        now = self._clock.stamp()
        alarm = self._open.get(key)
        if alarm and alarm.state_at(now) == "acknowledged" and alarm.is_outdone_by(cause):
            self._change(alarm, returned_at=now)  # what was acknowledged is over, and stays on record as it was
            alarm = None
        if alarm is None:
            self._journal.alarm_id += 1
            self._change(Alarm(id=self._journal.alarm_id, key=key, raised_at=now, **asdict(cause)))
        elif alarm.returned_at:
            first_raised_at = alarm.first_raised_at or alarm.raised_at
            self._change(alarm, **asdict(cause), raised_at=now, first_raised_at=first_raised_at, **RAISED_AGAIN)
        elif alarm.acknowledged_at:
            self._open[key] = alarm.model_copy(update={"cause": cause.cause})
        else:
            self._follow(alarm, cause)

    def _follow(self, alarm: Alarm, cause: Cause) -> None:
        """Keep an alarm up to date that nobody has acknowledged. Only a higher priority is an event."""
        worst = {respect: max(size, alarm.sizes.get(respect, 0)) for respect, size in cause.sizes.items()}
        fields = {"cause": cause.cause, "action": cause.action, "sizes": alarm.sizes | worst}
        if PRIORITIES.index(cause.priority) < PRIORITIES.index(alarm.priority):
            self._change(alarm, **fields, priority=cause.priority)
        else:
            self._open[alarm.key] = alarm.model_copy(update=fields)

    def _change(self, alarm: Alarm, **fields: object) -> None:
        """A change that the station makes."""
        changed = self._unsaved[alarm.id] = alarm.model_copy(update=fields)
        if (shown := self._remember(changed)).state != "shelved":
            self._tell(shown)

    def _act(self, number: int, who: str, **fields: object) -> None:
        """A change that a person makes, which is logged."""
        with self._lock:
            old = next((alarm for alarm in self._open.values() if alarm.id == number), None)
            if old is None:
                raise UserError(f"Alarm {number} is not open: it is over, or has given way to a newer one.")
            new = old.model_copy(update=fields)
            with self._store.transaction():
                self._save(new)
                now = self._clock.stamp()
                self._store.changes.add(who, f"alarm {number}: {new.cause}", old.state_at(now), new.state_at(now))
            self._unsaved.pop(number, None)
            self._tell(self._remember(new))

    def _tell(self, alarm: ShownAlarm) -> None:
        for subscriber in self._subscribers:
            subscriber(alarm)

    def _save_changes(self) -> None:
        if self._unsaved:
            with self._store.transaction():
                for alarm in self._unsaved.values():
                    self._save(alarm)
            self._unsaved.clear()

    def _save(self, alarm: Alarm) -> None:
        self._store.alarms.save(alarm, closed=alarm.state_at(self._clock.stamp()) == "closed")

    def _remember(self, alarm: Alarm) -> ShownAlarm:
        shown = alarm.shown_at(self._clock.stamp())
        if shown.state == "closed":
            del self._open[alarm.key]
        else:
            self._open[alarm.key] = alarm
        return shown


def _urgency(alarm: ShownAlarm) -> tuple[bool, int, int]:
    """Shelved ones go last, and within a priority the newest goes first."""
    return alarm.state == "shelved", PRIORITIES.index(alarm.priority), -alarm.id
