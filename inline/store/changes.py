"""Who changed what. The database refuses to alter or delete these rows."""

import json
import sqlite3
from typing import Any

from inline.domain.clock import stamp
from inline.store.database import Database


def log_change(db: sqlite3.Connection, who: str, subject: str, old: Any, new: Any) -> None:
    """Call it inside the transaction that makes the change."""
    row = (stamp(), who, subject, json.dumps(old), json.dumps(new))
    db.execute("INSERT INTO changes (time, who, subject, old, new) VALUES (?, ?, ?, ?, ?)", row)


def latest_changes(database: Database, limit: int, before: int = 2**63 - 1) -> list[dict[str, Any]]:
    rows = database.read("SELECT * FROM changes WHERE id < ? ORDER BY id DESC LIMIT ?", before, limit)
    return [
        {"id": number, "time": time, "who": who, "subject": subject, "old": json.loads(old), "new": json.loads(new)}
        for number, time, who, subject, old, new in rows
    ]
