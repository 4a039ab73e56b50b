"""Daily checks and gauge studies. Neither is ever changed or deleted."""

from collections.abc import Sequence

from inline.domain.checks import Check, NewCheck, NewStudy, Parts, Study
from inline.domain.record import LARGEST_ID
from inline.store.database import Database
from inline.store.filters import COUNTS

_NEXT_ID = "SELECT coalesce(max(id), 0) + 1 FROM {}"


class Checks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, new: NewCheck) -> Check:
        [(after_seq,)] = self._database.read("SELECT coalesce(max(seq), 0) FROM results")
        in_doubt = None if new.passed else self._parts_since_the_last_that_passed()
        return self._append(Check(**dict(new), id=0, after_seq=after_seq, in_doubt=in_doubt))

    def take_over(self, checks: Sequence[Check]) -> None:
        """Those of the database that this one replaces. A restore must neither undo a failure nor lift its doubt."""
        known = {time for (time,) in self._database.read("SELECT time FROM checks")}
        for check in sorted(checks, key=lambda check: check.id):
            if check.time not in known:
                self._append(check)

    def get(self, number: int) -> Check | None:
        return next(iter(self._select("id = ?", number)), None)

    def latest(self, limit: int, before: int = LARGEST_ID) -> list[Check]:
        return self._select("id < ? ORDER BY id DESC LIMIT ?", before, limit)

    def around(self, first_seq: int, last_seq: int, since: str, until: str) -> list[Check]:
        """Those of a period, and all from the last before its first part to the first after its last part."""
        start = "SELECT coalesce(max(id), 0) FROM checks WHERE after_seq < ?"
        end = "SELECT coalesce(min(id), ?) FROM checks WHERE after_seq >= ?"
        condition = f"id BETWEEN ({start}) AND ({end}) OR time BETWEEN ? AND ? ORDER BY id"
        return self._select(condition, first_seq, LARGEST_ID, last_seq, since, until)

    def _append(self, check: Check) -> Check:
        """Under the next number."""
        with self._database.writing() as db:
            (number,) = db.execute(_NEXT_ID.format("checks")).fetchone()
            check = check.model_copy(update={"id": number})
            row = (number, check.time, check.passed, check.after_seq, check.model_dump_json())
            db.execute("INSERT INTO checks VALUES (?, ?, ?, ?, ?)", row)
        return check

    def _parts_since_the_last_that_passed(self) -> Parts | None:
        since = "SELECT coalesce(max(after_seq), 0) FROM checks WHERE passed"
        query = f"SELECT min(seq), max(seq), count(*) FROM results WHERE seq > ({since}) AND {COUNTS}"
        [(first_seq, last_seq, count)] = self._database.read(query)
        return Parts(first_seq=first_seq, last_seq=last_seq, count=count) if count else None

    def _select(self, condition: str, *values: object) -> list[Check]:
        rows = self._database.read(f"SELECT json FROM checks WHERE {condition}", *values)
        return [Check.model_validate_json(text) for (text,) in rows]


class Studies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, new: NewStudy) -> Study:
        with self._database.writing() as db:
            (number,) = db.execute(_NEXT_ID.format("studies")).fetchone()
            study = Study(**dict(new), id=number)
            db.execute("INSERT INTO studies VALUES (?, ?)", (number, study.model_dump_json()))
        return study

    def get(self, number: int) -> Study | None:
        return next(iter(self._select("id = ?", number)), None)

    def latest(self, limit: int) -> list[Study]:
        return self._select("true ORDER BY id DESC LIMIT ?", limit)

    def _select(self, condition: str, *values: object) -> list[Study]:
        rows = self._database.read(f"SELECT json FROM studies WHERE {condition}", *values)
        return [Study.model_validate_json(text) for (text,) in rows]
