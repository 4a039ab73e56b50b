"""Results, which never change once anyone can see them. What is learned later is stored beside them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from typing import Any, Literal

from inline.domain.clock import Clock
from inline.domain.limits import Limits
from inline.domain.reasons import Reason
from inline.domain.record import LARGEST_ID
from inline.domain.result import Arrival, Decision, NewResult, NotedResult, Result
from inline.errors import UserError
from inline.store.changes import ChangeLog
from inline.store.database import Database
from inline.store.filters import COUNTS, ON_HOLD, Filter
from inline.store.numbering import Numbering

PAGE = 1000
_HAS_THE_ID = "part_id = ?1 COLLATE NOCASE AND part_id = ?1"  # the first finds it in the index


class Results:
    def __init__(self, database: Database, numbering: Numbering, changes: ChangeLog, clock: Clock) -> None:
        self._database = database
        self._numbering = numbering
        self._changes = changes
        self._clock = clock
        self._last_in_sight = LARGEST_ID

    def add(self, results: Sequence[NewResult]) -> list[Result]:
        """Store all or none, and return them with their sequence numbers."""
        insert = "INSERT INTO results (time, verdict, product, lot, part_id, json) VALUES (?, ?, ?, ?, ?, ?)"
        stored = []
        with self._database.writing() as db:
            for result in results:
                row = (result.time, result.verdict, result.product, result.lot, result.part_id, _as_json(result))
                stored.append(Result.model_validate(dict(result, seq=db.execute(insert, row).lastrowid)))
                if arrival := result.arrival:
                    db.execute(
                        "INSERT OR REPLACE INTO arrivals VALUES (?, ?)", (arrival.name_key, arrival.model_dump_json())
                    )
        return stored

    def latest_arrival(self, name_key: str) -> Arrival | None:
        """The last part from a file of that name which got a result."""
        rows = self._database.read("SELECT latest FROM arrivals WHERE name_key = ?", name_key)
        return Arrival.model_validate_json(rows[0][0]) if rows else None

    @contextmanager
    def out_of_sight(self) -> Iterator[None]:
        """Results that are added within the block are not seen before it ends, so they can still be corrected."""
        self._last_in_sight = self._numbering.last().result
        try:
            yield
        finally:
            self._last_in_sight = LARGEST_ID

    def correct(self, results: Sequence[Result]) -> None:
        """Give results that are still out of sight another verdict."""
        assert all(result.seq > self._last_in_sight for result in results)
        rows = [(result.verdict, _as_json(result), result.seq) for result in results]
        with self._database.writing() as db:
            db.executemany("UPDATE results SET verdict = ?, json = ? WHERE seq = ?", rows)

    def after(self, seq: int, limit: int) -> list[Result]:
        return self._select("seq > ? ORDER BY seq LIMIT ?", seq, limit)

    def get(self, seq: int) -> Result | None:
        return next(iter(self._select("seq = ?", seq)), None)

    def latest(self) -> Result | None:
        return next(iter(self._select("true ORDER BY seq DESC LIMIT 1")), None)

    def so_far(self, wanted: Filter) -> Filter:
        """Without the results to come, or those that are still out of sight."""
        latest = self.latest()
        return replace(wanted, last_seq=min(wanted.last_seq or LARGEST_ID, latest.seq if latest else -1))

    def history(self, wanted: Filter, limit: int, before: int = LARGEST_ID) -> list[NotedResult]:
        """Newest first."""
        condition, values = wanted.as_sql()
        return self._with_notes("results", f"{condition} AND seq < ? ORDER BY seq DESC LIMIT ?", *values, before, limit)

    def every(self, wanted: Filter) -> Iterator[NotedResult]:
        """Oldest first, and a page at a time so that any number fit in memory."""
        condition, values = wanted.as_sql()
        # The plus signs make SQLite find the ends by the filter's index. The pages are then read by `seq` alone.
        ends = f"SELECT min(+seq), max(+seq) FROM results LEFT JOIN notes USING (seq) WHERE {condition}"
        [(first, last)] = self._database.read(ends, *values)
        condition += " AND seq BETWEEN ? AND ? ORDER BY seq LIMIT ?"
        while first and (page := self._with_notes("results NOT INDEXED", condition, *values, first, last, PAGE)):
            yield from page
            first = page[-1].seq + 1

    def measurement_names(self, wanted: Filter) -> list[str]:
        """In the order in which they first appear."""
        condition, values = wanted.as_sql()
        chosen = f"SELECT seq, json AS result FROM results LEFT JOIN notes USING (seq) WHERE {condition}"
        query = f"""
            SELECT key, min(seq) AS first_seq, id AS place
            FROM ({chosen}), json_each(result, '$.measurements')
            GROUP BY key ORDER BY first_seq, place
        """
        return [name for name, _, _ in self._database.read(query, *values)]

    def newest_counted(self, after: int, up_to: int, most: int) -> tuple[int, int | None]:
        """Of the newest `most` results in a range that count: how many there are, and the seq of the oldest."""
        newest = f"SELECT seq FROM results WHERE seq > ? AND seq <= ? AND {COUNTS} ORDER BY seq DESC LIMIT ?"
        [(count, oldest)] = self._database.read(f"SELECT count(*), min(seq) FROM ({newest})", after, up_to, most)
        return count, oldest

    def has_part_id(self, part_id: str, from_seq: int) -> bool:
        query = f"SELECT 1 FROM results WHERE {_HAS_THE_ID} AND seq >= ?2 LIMIT 1"
        return bool(self._database.read(query, part_id, from_seq))

    def delete_oldest(self, before: str, future: str) -> list[int]:
        """Delete a page at most, so that the line never waits long, and return their numbers.

        A wrong clock may have stamped a result, so none goes while one with a lower number is still young. Those
        stamped after `future` are passed over, and so are those of laboratory samples and of parts on hold.
        """
        deletable = f"+time <= ? AND seq NOT IN (SELECT seq FROM lab_samples) AND NOT {ON_HOLD}"
        oldest = self._database.read(
            f"SELECT seq, time FROM results WHERE {deletable} ORDER BY seq LIMIT ?", future, PAGE
        )
        seqs = [seq for seq, _ in takewhile(lambda row: row[1] < before, oldest)]
        if seqs:
            with self._database.writing(synced=False) as db:
                for table in ("results", "notes"):
                    db.executemany(f"DELETE FROM {table} WHERE seq = ?", [(seq,) for seq in seqs])
        return seqs

    def withhold(self, reasons: Mapping[int, str]) -> None:
        """Note, by seq, why the PLC was told `manual` of these passes. They are `manual` in all totals from now on."""
        upsert = "INSERT INTO notes (seq, withheld) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET withheld = ?2"
        with self._database.writing() as db:
            db.executemany(upsert, reasons.items())
            db.executemany("UPDATE results SET verdict = 'manual' WHERE seq = ?", [(seq,) for seq in reasons])

    def withheld(self, after: int, up_to: int, limit: int) -> list[tuple[int, str]]:
        """The numbers of those passes, and why."""
        query = "SELECT seq, withheld FROM notes WHERE seq > ? AND seq <= ? AND withheld NOT NULL ORDER BY seq LIMIT ?"
        return self._database.read(query, after, up_to, limit)

    def weigh(self, part_id: str, weight_kg: float) -> None:
        """Give the latest part with this id its weight."""
        with self._database.writing() as db:
            (seq,) = db.execute(f"SELECT max(seq) FROM results WHERE {_HAS_THE_ID}", (part_id,)).fetchone()
            if seq is None:
                raise UserError(f"No part has the id {part_id!r}. Announce it first, or wait for its result.")
            upsert = "INSERT INTO notes (seq, weight_kg) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET weight_kg = ?2"
            db.execute(upsert, (seq, weight_kg))

    def decide(
        self, seq: int, verdict: Literal["pass", "reject"], note: str | None, who: str, replaces: str | None = None
    ) -> None:
        """To correct a decision, give its time as `replaces`. Nobody may overrule one that they have not seen."""
        decision = Decision(verdict=verdict, note=note, by=who, time=self._clock.stamp())
        with self._database.writing() as db:
            query = "SELECT decision FROM results LEFT JOIN notes USING (seq) WHERE seq = ? AND verdict = 'manual'"
            if (row := db.execute(query, (seq,)).fetchone()) is None:
                raise UserError(f"Part {seq} was not sent to manual inspection.")
            earlier = Decision.model_validate_json(row[0]) if row[0] else None
            if earlier and earlier.time != replaces:
                why = f": {earlier.note}" if earlier.note else ""
                raise UserError(f"{earlier.by} has decided “{earlier.verdict}” on part {seq} meanwhile{why}.")
            upsert = "INSERT INTO notes (seq, decision) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET decision = ?2"
            db.execute(upsert, (seq, decision.model_dump_json()))
            if earlier:
                self._changes.add(who, f"decision on part {seq}", earlier.to_json(), decision.to_json())

    def remember_limits(self, limits: Limits) -> None:
        """Keep them under the id by which results name them."""
        with self._database.writing() as db:
            db.execute("INSERT OR IGNORE INTO limits VALUES (?, ?)", (limits.id, limits.canonical_json))

    def limits(self, limits_id: str) -> dict[str, Any] | None:
        rows = self._database.read("SELECT json FROM limits WHERE id = ?", limits_id)
        return json.loads(rows[0][0]) if rows else None

    def _select(self, condition: str, *values: object) -> list[Result]:
        query = f"SELECT seq, json FROM results WHERE +seq <= ? AND {condition}"
        rows = self._database.read(query, self._last_in_sight, *values)
        return [Result.model_validate(json.loads(text) | {"seq": seq}) for seq, text in rows]

    def _with_notes(self, table: str, condition: str, *values: object) -> list[NotedResult]:
        columns = f"seq, json, weight_kg, decision, withheld, {ON_HOLD} AND {COUNTS}"
        query = f"SELECT {columns} FROM {table} LEFT JOIN notes USING (seq) WHERE +seq <= ? AND {condition}"
        results = []
        rows = self._database.read(query, self._last_in_sight, *values)
        for seq, text, later_weight_kg, decision, withheld, on_hold in rows:
            fields = json.loads(text) | {"seq": seq, "on_hold": on_hold}
            fields["decision"] = json.loads(decision) if decision else None
            if later_weight_kg:
                fields["weight_kg"] = later_weight_kg
            if withheld:
                fields |= {"verdict": "manual", "reason_code": Reason.withheld, "reason": withheld}
            results.append(NotedResult.model_validate(fields))
        return results


def _as_json(result: NewResult) -> str:
    return json.dumps(result.model_dump(mode="json", exclude={"seq"}), allow_nan=False)
