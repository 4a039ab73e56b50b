"""Results, written once and never changed. What is learned later is stored beside them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from inline.domain.clock import stamp
from inline.errors import UserError
from inline.store.changes import log_change
from inline.store.database import Database

Result = dict[str, Any]

PAGE = 1000
_CONDITIONS = {
    "seq": "seq = ?",
    "since": "time >= ?",
    "until": "time < ?",
    "product": "product = ?",
    "lot": "lot = ?",
    "verdict": "verdict = ?",
    "part_id": "part_id = ?",
    "undecided": "verdict = 'manual' AND decision IS NULL AND json_extract(json, '$.reason_code') != 'halted' AND ?",
}


@dataclass(frozen=True)
class Filter:
    since: str | None = None  # as from `stamp`
    until: str | None = None
    product: str | None = None
    lot: str | None = None
    verdict: str | None = None
    part_id: str | None = None
    undecided: bool = False
    seq: int | None = None

    def sql(self) -> tuple[str, list[object]]:
        used = {_CONDITIONS[name]: value for name, value in asdict(self).items() if value}
        return " AND ".join(["true", *used]), list(used.values())


def product_of(result: Result) -> str | None:
    """What the part was meant to be, or else what it looked like."""
    product: str | None = result["expected_product"] or result["label"]
    return product


class Results:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, results: Sequence[Result]) -> list[Result]:
        """Store all or none, and return them with their sequence numbers."""
        stored = []
        with self._database.writing() as db:
            for result in results:
                keys = (result["time"], result["verdict"], product_of(result), result["lot"], result["part_id"])
                cursor = db.execute(
                    "INSERT INTO results (time, verdict, product, lot, part_id, json) VALUES (?, ?, ?, ?, ?, ?)",
                    (*keys, json.dumps(result, allow_nan=False)),
                )
                stored.append({"seq": cursor.lastrowid} | result)
        return stored

    def after(self, seq: int, limit: int) -> list[Result]:
        return self._select("seq > ? ORDER BY seq LIMIT ?", seq, limit)

    def get(self, seq: int) -> Result | None:
        return next(iter(self._select("seq = ?", seq)), None)

    def latest(self) -> Result | None:
        return next(iter(self._select("true ORDER BY seq DESC LIMIT 1")), None)

    def history(self, wanted: Filter, limit: int, before: int = 2**63 - 1) -> list[Result]:
        """Newest first, each with its latest weight and the operator's decision."""
        condition, values = wanted.sql()
        return self._with_notes(f"{condition} AND seq < ? ORDER BY seq DESC LIMIT ?", *values, before, limit)

    def every(self, wanted: Filter) -> Iterator[Result]:
        """As `history`, but oldest first, and a page at a time so that any number fit in memory."""
        condition, values = wanted.sql()
        [(first, last)] = self._database.read(
            f"SELECT min(+seq), max(+seq) FROM results LEFT JOIN notes USING (seq) WHERE {condition}", *values
        )
        condition += " AND seq BETWEEN ? AND ? ORDER BY seq LIMIT ?"
        while first and (page := self._with_notes(condition, *values, first, last, PAGE, by_seq=True)):
            yield from page
            first = page[-1]["seq"] + 1

    def delete_before(self, time: str) -> None:
        """A page of the oldest, so that the line never waits long. Those of laboratory samples stay."""
        old = (
            "SELECT seq FROM results WHERE time < ? AND seq NOT IN (SELECT seq FROM lab_samples) ORDER BY time LIMIT ?"
        )
        if seqs := self._database.read(old, time, PAGE):
            with self._database.writing() as db:
                db.executemany("DELETE FROM results WHERE seq = ?", seqs)
                db.executemany("DELETE FROM notes WHERE seq = ?", seqs)

    def weigh(self, part_id: str, weight_kg: float) -> int:
        """Give the latest part with this id its weight, and return its sequence number."""
        with self._database.writing() as db:
            (seq,) = db.execute("SELECT max(seq) FROM results WHERE part_id = ?", (part_id,)).fetchone()
            if seq is None:
                raise UserError(f"No part has the id {part_id!r}. Announce it first, or wait for its result.")
            db.execute(
                "INSERT INTO notes (seq, weight_kg) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET weight_kg = ?2",
                (seq, weight_kg),
            )
        return int(seq)

    def decide(self, seq: int, verdict: str, note: str | None, who: str) -> None:
        decision = {"verdict": verdict, "note": note, "by": who, "time": stamp()}
        with self._database.writing() as db:
            query = "SELECT decision FROM results LEFT JOIN notes USING (seq) WHERE seq = ? AND verdict = 'manual'"
            if (old := db.execute(query, (seq,)).fetchone()) is None:
                raise UserError(f"Part {seq} was not sent to manual inspection.")
            row = (seq, json.dumps(decision))
            db.execute("INSERT INTO notes (seq, decision) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET decision = ?2", row)
            if old[0]:
                log_change(db, who, f"decision on part {seq}", json.loads(old[0]), decision)

    def remember_limits(self, identity: str, text: str) -> None:
        with self._database.writing() as db:
            db.execute("INSERT OR IGNORE INTO limits VALUES (?, ?)", (identity, text))

    def limits(self, identity: str) -> dict[str, Any] | None:
        rows = self._database.read("SELECT json FROM limits WHERE id = ?", identity)
        return json.loads(rows[0][0]) if rows else None

    def _select(self, condition: str, *values: object) -> list[Result]:
        rows = self._database.read(f"SELECT seq, json FROM results WHERE {condition}", *values)
        return [{"seq": seq} | json.loads(text) for seq, text in rows]

    def _with_notes(self, condition: str, *values: object, by_seq: bool = False) -> list[Result]:
        source = "results NOT INDEXED" if by_seq else "results"
        query = f"SELECT seq, json, weight_kg, decision FROM {source} LEFT JOIN notes USING (seq) WHERE {condition}"
        return [
            {"seq": seq}
            | json.loads(text)
            | {"decision": decision and json.loads(decision)}
            | ({"weight_kg": kg} if kg else {})
            for seq, text, kg, decision in self._database.read(query, *values)
        ]
