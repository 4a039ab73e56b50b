"""Parts that were sent to the laboratory, and the values that came back."""

import json
import re
from collections.abc import Mapping

from inline.domain.record import Record
from inline.domain.result import NewResult
from inline.errors import UserError
from inline.store.database import Database

# The letter of an id is a check digit, so a mistyped id is refused. There are 23, a prime, so that any wrong digit
# or swapped pair changes it.
_CHECK_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXY"

Entry = tuple[Mapping[str, float], str | None]  # values by name, and the group


class LabSample(Record):
    id: str
    seq: int
    time: str
    label: str | None
    group: str | None
    values: dict[str, float]
    differences: dict[str, float]
    """Laboratory minus estimate, for the values that the station estimated too."""


def sample_id(number: int) -> str:
    """Short enough to write on a bag."""
    return f"{_CHECK_LETTERS[number % len(_CHECK_LETTERS)]}{number}"


class Laboratory:
    def __init__(self, database: Database) -> None:
        self._database = database

    def mark(self, seq: int) -> str:
        """The sample id of a part, which it is given the first time."""
        with self._database.writing() as db:
            db.execute("INSERT INTO lab_samples (seq) SELECT ?1 WHERE ?1 NOT IN (SELECT seq FROM lab_samples)", (seq,))
            (number,) = db.execute("SELECT number FROM lab_samples WHERE seq = ?", (seq,)).fetchone()
        return sample_id(number)

    def enter(self, entries: Mapping[str, Entry]) -> None:
        """Add or correct values and the group, by sample id: all of them, or none."""
        update = "UPDATE lab_samples SET lab_values = json_patch(lab_values, ?), bucket = coalesce(?, bucket)"
        with self._database.writing() as db:
            for typed, (values, group) in entries.items():
                row = (json.dumps(values, allow_nan=False), group, _number_of(typed))
                if not db.execute(f"{update} WHERE number = ?", row).rowcount:
                    raise UserError(f"No laboratory sample has the id {typed!r}. Check its letter and its number.")

    def samples(self, limit: int = -1) -> list[LabSample]:
        """The latest, oldest first."""
        query = "SELECT number, bucket, lab_values, seq, json FROM lab_samples JOIN results USING (seq)"
        rows = self._database.read(f"{query} ORDER BY number DESC LIMIT ?", limit)
        samples = []
        for number, group, values_text, seq, result_text in reversed(rows):
            values = json.loads(values_text)
            result = NewResult.model_validate_json(result_text)
            estimates = result.measurements
            samples.append(
                LabSample(
                    id=sample_id(number),
                    seq=seq,
                    time=result.time,
                    label=result.label,
                    group=group,
                    values=values,
                    differences={name: value - estimates[name] for name, value in values.items() if name in estimates},
                )
            )
        return samples


def _number_of(typed: str) -> int | None:
    """None if this is no id, or its letter does not fit its number."""
    match = re.fullmatch(r"([A-Z])[ -]?(\d{1,9})", typed.strip().upper())
    if match is None:
        return None
    letter, number = match[1], int(match[2])
    return number if sample_id(number).startswith(letter) else None
