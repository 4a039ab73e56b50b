"""Results, written once and never changed. What is learned later is stored beside them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from inline.domain.clock import Clock
from inline.domain.limits import Limits
from inline.domain.reasons import UNCOUNTED_REASONS, Verdict
from inline.domain.record import LARGEST_ID
from inline.domain.result import Decision, NewResult, NotedResult, Result
from inline.errors import UserError
from inline.store.changes import ChangeLog
from inline.store.database import Database

PAGE = 1000

# `Result.counts` in SQL. Only a `manual` result can be uncounted, so the JSON of the others need not be read.
_UNCOUNTED = ", ".join(f"'{reason}'" for reason in sorted(UNCOUNTED_REASONS))
_COUNTS = f"(verdict != 'manual' OR json_extract(json, '$.reason_code') NOT IN ({_UNCOUNTED}))"

_CONDITIONS = {
    "seq": "seq = ?",
    "since": "time >= ?",
    "until": "time < ?",
    "product": "product = ?",
    "lot": "lot = ?",
    "verdict": "verdict = ?",
    "part_id": "part_id = ?",
    "undecided": f"(verdict = 'manual' AND decision IS NULL AND {_COUNTS} AND ?)",
}


@dataclass(frozen=True)
class Filter:
    since: str | None = None  # as from `stamp`
    until: str | None = None
    product: str | None = None
    lot: str | None = None
    verdict: Verdict | None = None
    part_id: str | None = None
    undecided: bool = False  # only those that wait in the review queue
    seq: int | None = None


class Results:
    def __init__(self, database: Database, changes: ChangeLog, clock: Clock) -> None:
        self._database = database
        self._changes = changes
        self._clock = clock

    def add(self, results: Sequence[NewResult]) -> list[Result]:
        """Store all or none, and return them with their sequence numbers."""
        insert = "INSERT INTO results (time, verdict, product, lot, part_id, json) VALUES (?, ?, ?, ?, ?, ?)"
        stored = []
        with self._database.writing() as db:
            for result in results:
                text = json.dumps(result.to_json(), allow_nan=False)
                row = (result.time, result.verdict, result.product, result.lot, result.part_id, text)
                stored.append(Result.model_validate(dict(result, seq=db.execute(insert, row).lastrowid)))
        return stored

    def after(self, seq: int, limit: int) -> list[Result]:
        return self._select("seq > ? ORDER BY seq LIMIT ?", seq, limit)

    def get(self, seq: int) -> Result | None:
        return next(iter(self._select("seq = ?", seq)), None)

    def latest(self) -> Result | None:
        return next(iter(self._select("true ORDER BY seq DESC LIMIT 1")), None)

    def history(self, wanted: Filter, limit: int, before: int = LARGEST_ID) -> list[NotedResult]:
        """Newest first."""
        condition, values = _condition(wanted)
        return self._with_notes("results", f"{condition} AND seq < ? ORDER BY seq DESC LIMIT ?", *values, before, limit)

    def every(self, wanted: Filter) -> Iterator[NotedResult]:
        """Oldest first, and a page at a time so that any number fit in memory."""
        condition, values = _condition(wanted)
        # The plus signs make SQLite find the ends by the filter's index. The pages are then read by `seq` alone.
        ends = f"SELECT min(+seq), max(+seq) FROM results LEFT JOIN notes USING (seq) WHERE {condition}"
        [(first, last)] = self._database.read(ends, *values)
        condition += " AND seq BETWEEN ? AND ? ORDER BY seq LIMIT ?"
        while first and (page := self._with_notes("results NOT INDEXED", condition, *values, first, last, PAGE)):
            yield from page
            first = page[-1].seq + 1

    def newest_counted(self, after: int, up_to: int, most: int) -> tuple[int, int | None]:
        """Of the newest `most` results in a range that count: how many there are, and the seq of the oldest."""
        newest = f"SELECT seq FROM results WHERE seq > ? AND seq <= ? AND {_COUNTS} ORDER BY seq DESC LIMIT ?"
        [(count, oldest)] = self._database.read(f"SELECT count(*), min(seq) FROM ({newest})", after, up_to, most)
        return count, oldest

    def has_part_id(self, part_id: str, from_seq: int) -> bool:
        query = "SELECT 1 FROM results WHERE part_id = ? AND seq >= ? LIMIT 1"
        return bool(self._database.read(query, part_id, from_seq))

    def delete_before(self, time: str) -> None:
        """Delete a page of the oldest, so that the line never waits long. Those of laboratory samples stay."""
        deletable = "SELECT seq FROM results WHERE time < ? AND seq NOT IN (SELECT seq FROM lab_samples)"
        if seqs := self._database.read(f"{deletable} ORDER BY time LIMIT ?", time, PAGE):
            with self._database.writing() as db:
                db.executemany("DELETE FROM results WHERE seq = ?", seqs)
                db.executemany("DELETE FROM notes WHERE seq = ?", seqs)

    def weigh(self, part_id: str, weight_kg: float) -> None:
        """Give the latest part with this id its weight."""
        with self._database.writing() as db:
            (seq,) = db.execute("SELECT max(seq) FROM results WHERE part_id = ?", (part_id,)).fetchone()
            if seq is None:
                raise UserError(f"No part has the id {part_id!r}. Announce it first, or wait for its result.")
            upsert = "INSERT INTO notes (seq, weight_kg) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET weight_kg = ?2"
            db.execute(upsert, (seq, weight_kg))

    def decide(self, seq: int, verdict: Literal["pass", "reject"], note: str | None, who: str) -> None:
        decision = Decision(verdict=verdict, note=note, by=who, time=self._clock.stamp())
        with self._database.writing() as db:
            query = "SELECT decision FROM results LEFT JOIN notes USING (seq) WHERE seq = ? AND verdict = 'manual'"
            if (row := db.execute(query, (seq,)).fetchone()) is None:
                raise UserError(f"Part {seq} was not sent to manual inspection.")
            upsert = "INSERT INTO notes (seq, decision) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET decision = ?2"
            db.execute(upsert, (seq, decision.model_dump_json()))
            if earlier := row[0]:
                self._changes.add(who, f"decision on part {seq}", json.loads(earlier), decision.to_json())

    def remember_limits(self, limits: Limits) -> None:
        """Keep them under the id by which results name them."""
        with self._database.writing() as db:
            db.execute("INSERT OR IGNORE INTO limits VALUES (?, ?)", (limits.id, limits.canonical_json))

    def limits(self, limits_id: str) -> dict[str, Any] | None:
        rows = self._database.read("SELECT json FROM limits WHERE id = ?", limits_id)
        return json.loads(rows[0][0]) if rows else None

    def _select(self, condition: str, *values: object) -> list[Result]:
        rows = self._database.read(f"SELECT seq, json FROM results WHERE {condition}", *values)
        return [Result.model_validate(json.loads(text) | {"seq": seq}) for seq, text in rows]

    def _with_notes(self, table: str, condition: str, *values: object) -> list[NotedResult]:
        query = f"SELECT seq, json, weight_kg, decision FROM {table} LEFT JOIN notes USING (seq) WHERE {condition}"
        results = []
        for seq, text, later_weight_kg, decision in self._database.read(query, *values):
            fields = json.loads(text) | {"seq": seq, "decision": json.loads(decision) if decision else None}
            if later_weight_kg:
                fields["weight_kg"] = later_weight_kg
            results.append(NotedResult.model_validate(fields))
        return results


def _condition(wanted: Filter) -> tuple[str, list[object]]:
    used = {_CONDITIONS[name]: value for name, value in asdict(wanted).items() if value}
    return " AND ".join(["true", *used]), list(used.values())
