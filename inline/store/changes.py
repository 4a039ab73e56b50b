"""Who changed what. The database refuses to alter or delete these rows."""

import json
from typing import Any

from inline.domain.clock import Clock
from inline.domain.record import LARGEST_ID, Record
from inline.store.database import Database


class Change(Record):
    id: int
    time: str
    who: str
    subject: str
    old: Any
    new: Any


class ChangeLog:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def add(self, who: str, subject: str, old: Any, new: Any) -> None:
        """Call it inside the transaction that makes the change. `old` and `new` are JSON values."""
        row = (self._clock.stamp(), who, subject, json.dumps(old), json.dumps(new))
        with self._database.writing() as db:
            db.execute("INSERT INTO changes (time, who, subject, old, new) VALUES (?, ?, ?, ?, ?)", row)

    def latest(self, limit: int, before: int = LARGEST_ID) -> list[Change]:
        return self._select("id < ? ORDER BY id DESC LIMIT ?", before, limit)

    def during(self, since: str, until: str) -> list[Change]:
        """Oldest first."""
        return self._select("time BETWEEN ? AND ? ORDER BY id", since, until)

    def _select(self, condition: str, *values: object) -> list[Change]:
        rows = self._database.read(f"SELECT * FROM changes WHERE {condition}", *values)
        return [
            Change(id=number, time=time, who=who, subject=subject, old=json.loads(old), new=json.loads(new))
            for number, time, who, subject, old, new in rows
        ]
