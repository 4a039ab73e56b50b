"""Results, written once and never changed."""

import json
from collections.abc import Sequence
from typing import Any

from inline.store.database import Database

Result = dict[str, Any]


class Results:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, results: Sequence[Result]) -> list[Result]:
        """Store all or none, and return them with their sequence numbers."""
        stored = []
        with self._database.writing() as db:
            for result in results:
                row = (result["time"], result["verdict"], json.dumps(result, allow_nan=False))
                cursor = db.execute("INSERT INTO results (time, verdict, json) VALUES (?, ?, ?)", row)
                stored.append({"seq": cursor.lastrowid} | result)
        return stored

    def after(self, seq: int, limit: int) -> list[Result]:
        return self._select("seq > ? ORDER BY seq LIMIT ?", seq, limit)

    def get(self, seq: int) -> Result | None:
        return next(iter(self._select("seq = ?", seq)), None)

    def latest(self) -> Result | None:
        return next(iter(self._select("true ORDER BY seq DESC LIMIT 1")), None)

    def remember_limits(self, identity: str, text: str) -> None:
        with self._database.writing() as db:
            db.execute("INSERT OR IGNORE INTO limits VALUES (?, ?)", (identity, text))

    def limits(self, identity: str) -> dict[str, Any] | None:
        rows = self._database.read("SELECT json FROM limits WHERE id = ?", identity)
        return json.loads(rows[0][0]) if rows else None

    def _select(self, condition: str, *values: object) -> list[Result]:
        rows = self._database.read(f"SELECT seq, json FROM results WHERE {condition}", *values)
        return [{"seq": seq} | json.loads(text) for seq, text in rows]
