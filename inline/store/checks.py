"""Daily checks and gauge studies. Neither is ever changed or deleted."""

from inline.domain.checks import Check, NewCheck, NewStudy, Parts, Study
from inline.domain.record import LARGEST_ID
from inline.store.database import Database
from inline.store.filters import COUNTS
from inline.store.state import CHECK_FAILED, StateTable

_NEXT_ID = "SELECT coalesce(max(id), 0) + 1 FROM {}"


class Checks:
    def __init__(self, database: Database, state: StateTable) -> None:
        self._database = database
        self._state = state

    def add(self, new: NewCheck) -> Check:
        in_doubt = None if new.passed else self._parts_since_the_last_that_passed()
        with self._database.writing() as db:
            (number,) = db.execute(_NEXT_ID.format("checks")).fetchone()
            check = Check(**dict(new), id=number, in_doubt=in_doubt)
            insert = "INSERT INTO checks VALUES (?, ?, (SELECT coalesce(max(seq), 0) FROM results), ?)"
            db.execute(insert, (number, check.passed, check.model_dump_json()))
            self._state.set(CHECK_FAILED, not check.passed)
        return check

    def get(self, number: int) -> Check | None:
        return next(iter(self._select("id = ?", number)), None)

    def latest(self, limit: int, before: int = LARGEST_ID) -> list[Check]:
        return self._select("id < ? ORDER BY id DESC LIMIT ?", before, limit)

    def around(self, first_seq: int, last_seq: int) -> list[Check]:
        """From the last check before the one part to the first after the other, which vouches for it or does not."""
        start = "SELECT coalesce(max(id), 0) FROM checks WHERE after_seq < ?"
        end = "SELECT coalesce(min(id), ?) FROM checks WHERE after_seq >= ?"
        return self._select(f"id BETWEEN ({start}) AND ({end}) ORDER BY id", first_seq, LARGEST_ID, last_seq)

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
