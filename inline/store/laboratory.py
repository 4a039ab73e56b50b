"""Parts that were sent to the laboratory, and the values that came back."""

import json
import re
from collections.abc import Mapping
from typing import Any

from inline.errors import UserError
from inline.store.database import Database

_CHECK_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXY"  # 23, a prime, so a wrong or swapped digit changes the letter


def sample_id(number: int) -> str:
    """Short enough to write on a bag."""
    return f"{_CHECK_LETTERS[number % len(_CHECK_LETTERS)]}{number}"


class Laboratory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def mark(self, seq: int) -> str:
        with self._database.writing() as db:
            db.execute("INSERT INTO lab_samples (seq) SELECT ?1 WHERE ?1 NOT IN (SELECT seq FROM lab_samples)", (seq,))
            return sample_id(db.execute("SELECT number FROM lab_samples WHERE seq = ?", (seq,)).fetchone()[0])

    def enter(self, entries: Mapping[str, tuple[Mapping[str, float], str | None]]) -> None:
        """Add or correct values and the group, by sample id: all of them, or none."""
        with self._database.writing() as db:
            for typed, (values, group) in entries.items():
                match = re.fullmatch(r"([A-Z])[ -]?(\d{1,9})", typed.strip().upper())
                number = int(match[2]) if match and sample_id(int(match[2]))[0] == match[1] else -1
                changed = db.execute(
                    "UPDATE lab_samples SET lab_values = json_patch(lab_values, ?), bucket = coalesce(?, bucket) "
                    "WHERE number = ?",
                    (json.dumps(values, allow_nan=False), group, number),
                )
                if not changed.rowcount:
                    raise UserError(f"No laboratory sample has the id {typed!r}. Check its letter and its number.")

    def samples(self, limit: int = -1) -> list[dict[str, Any]]:
        """The latest, oldest first, each with laboratory minus estimate where the station estimated the same."""
        rows = self._database.read(
            "SELECT number, bucket, lab_values, seq, json FROM lab_samples JOIN results USING (seq) "
            "ORDER BY number DESC LIMIT ?",
            limit,
        )
        samples = []
        for number, group, values_text, seq, result_text in reversed(rows):
            values, result = json.loads(values_text), json.loads(result_text)
            estimates = result["measurements"]
            samples.append(
                {"id": sample_id(number), "seq": seq, "time": result["time"], "label": result["label"], "group": group}
                | {"values": values}
                | {
                    "differences": {
                        name: value - estimates[name] for name, value in values.items() if name in estimates
                    }
                }
            )
        return samples
