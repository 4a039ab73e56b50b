"""The numbers that a station gives out, and must never give out again."""

from collections.abc import Iterable
from typing import NamedTuple

from inline.store.database import Database


class Numbers(NamedTuple):
    result: int
    lab_sample: int

    @classmethod
    def highest(cls, all_numbers: Iterable["Numbers"]) -> "Numbers":
        return cls(*map(max, zip(*all_numbers, strict=True)))


TABLES = ("results", "lab_samples")  # in the order of `Numbers`


class Numbering:
    def __init__(self, database: Database) -> None:
        self._database = database

    def last(self) -> Numbers:
        """The next ones will be one higher."""
        by_table = dict(self._database.read("SELECT name, seq FROM sqlite_sequence"))
        return Numbers(*(by_table.get(table, 0) for table in TABLES))

    def skip_to(self, used: Numbers) -> None:
        """Go on beyond these, unless the numbers are there already."""
        self.go_on_after(Numbers.highest([used, self.last()]))

    def go_on_after(self, last: Numbers) -> None:
        """Unlike `skip_to`, this can go back over numbers that were skipped."""
        with self._database.writing() as db:
            for table, number in zip(TABLES, last, strict=True):
                db.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
                db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, number))
