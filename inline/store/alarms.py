"""Every alarm that was ever raised."""

import json

from inline.domain.alarm import Alarm
from inline.domain.record import LARGEST_ID
from inline.store.database import Database


class AlarmTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, alarm: Alarm, closed: bool) -> None:
        """Add or replace it."""
        with self._database.writing() as db:
            db.execute("INSERT OR REPLACE INTO alarms VALUES (?, ?, ?)", (alarm.id, closed, alarm.model_dump_json()))

    def not_closed(self) -> list[Alarm]:
        return self._select("closed = 0")

    def latest(self, limit: int, before: int = LARGEST_ID) -> list[Alarm]:
        return self._select("id < ? ORDER BY id DESC LIMIT ?", before, limit)

    def during(self, since: str, until: str) -> list[Alarm]:
        """Those that were active at some time between, oldest first."""
        began = "coalesce(json_extract(json, '$.first_raised_at'), json_extract(json, '$.raised_at'))"
        is_active = f"{began} <= ? AND coalesce(json_extract(json, '$.returned_at') >= ?, true)"
        return self._select(f"{is_active} ORDER BY id", until, since)

    def _select(self, condition: str, *values: object) -> list[Alarm]:
        rows = self._database.read(f"SELECT id, json FROM alarms WHERE {condition}", *values)
        return [Alarm.model_validate(json.loads(text) | {"id": number}) for number, text in rows]
