"""Alarms, with the life cycle of ISA-18.2."""

import json
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from inline.domain.clock import stamp
from inline.errors import UserError
from inline.store.changes import log_change
from inline.store.database import Database

Alarm = dict[str, Any]

PRIORITIES = ("high", "medium", "low")


@dataclass(frozen=True)
class Cause:
    kind: Literal["product", "instrument", "station"]
    priority: Literal["high", "medium", "low"]
    cause: str
    action: str  # what to do


def state_of(alarm: Alarm) -> str:
    if (alarm["shelved_until"] or "") > stamp():
        return "shelved"
    if alarm["returned_at"]:
        return "closed" if alarm["acknowledged_at"] else "returned"
    return "acknowledged" if alarm["acknowledged_at"] else "unacknowledged"


class Alarms:
    def __init__(self, database: Database, off_delay_s: float, tell: Callable[[Alarm], None]) -> None:
        self._database, self._off_delay_s, self._tell = database, off_delay_s, tell
        self._lock = threading.Lock()
        self._open = {alarm["key"]: alarm for alarm in self._read("closed = 0")}
        self._last_seen_s = dict.fromkeys(self._open, time.monotonic())

    def current(self) -> list[Alarm]:
        """All that are not closed, most urgent first."""
        alarms = [alarm | {"state": state_of(alarm)} for alarm in list(self._open.values())]
        return sorted(
            alarms, key=lambda each: (each["state"] == "shelved", PRIORITIES.index(each["priority"]), -each["id"])
        )

    def latest(self, limit: int) -> list[Alarm]:
        return [alarm | {"state": state_of(alarm)} for alarm in self._read("true ORDER BY id DESC LIMIT ?", limit)]

    def update(self, causes: Mapping[str, Cause]) -> None:
        """Take all that is wrong now, by key."""
        with self._lock:
            self._last_seen_s |= dict.fromkeys(causes, time.monotonic())
            for key, cause in causes.items():
                alarm = self._open.get(key)
                if alarm is None:
                    blank = dict.fromkeys(
                        ("returned_at", "acknowledged_at", "acknowledged_by", "shelved_until", "shelved_by")
                    )
                    self._save({"id": None, "key": key, **asdict(cause), "raised_at": stamp(), **blank})
                elif alarm["returned_at"] or PRIORITIES.index(cause.priority) < PRIORITIES.index(alarm["priority"]):
                    self._save(
                        alarm | asdict(cause) | dict.fromkeys(("returned_at", "acknowledged_at", "acknowledged_by"))
                    )
                else:
                    alarm["cause"] = cause.cause  # its figures move, which is no event
            for key, alarm in list(self._open.items()):
                quiet = key not in causes and time.monotonic() - self._last_seen_s[key] >= self._off_delay_s
                if quiet and not alarm["returned_at"]:
                    self._save(alarm | {"returned_at": stamp()})
                elif alarm["shelved_until"] and state_of(alarm) != "shelved":
                    self._save(alarm | {"shelved_until": None})

    def acknowledge(self, number: int, who: str) -> None:
        self._act(number, who, {"acknowledged_at": stamp(), "acknowledged_by": who})

    def shelve(self, number: int, minutes: float, who: str) -> None:
        """It keeps quiet for so long. Parts still go to `manual` if its cause sends them there."""
        until = stamp(datetime.now(UTC) + timedelta(minutes=minutes)) if minutes else None
        self._act(number, who, {"shelved_until": until, "shelved_by": who})

    def _act(self, number: int, who: str, changes: Alarm) -> None:
        with self._lock:
            alarm = next((each for each in self._open.values() if each["id"] == number), None)
            if alarm is None:
                raise UserError(f"Alarm {number} is not open.")
            self._save(alarm | changes, (who, state_of(alarm)))

    def _save(self, alarm: Alarm, action: tuple[str, str] | None = None) -> None:
        state = state_of(alarm)
        with self._database.writing() as db:
            row = (alarm["id"], state == "closed", json.dumps(alarm))
            alarm["id"] = db.execute("INSERT OR REPLACE INTO alarms VALUES (?, ?, ?)", row).lastrowid
            if action:
                log_change(db, action[0], f"alarm {alarm['id']}: {alarm['cause']}", action[1], state)
        if state == "closed":
            del self._open[alarm["key"]]
        else:
            self._open[alarm["key"]] = alarm
        if action or state != "shelved":
            self._tell(alarm | {"state": state})

    def _read(self, condition: str, *values: object) -> list[Alarm]:
        rows = self._database.read(f"SELECT id, json FROM alarms WHERE {condition}", *values)
        return [json.loads(text) | {"id": number} for number, text in rows]
