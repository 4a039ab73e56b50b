"""Which results a query is about."""

from dataclasses import asdict, dataclass

from inline.domain.reasons import UNCOUNTED_REASONS, Verdict

# `Result.counts` in SQL. Only a `manual` result can be uncounted, so the JSON of the others need not be read.
_UNCOUNTED = ", ".join(f"'{reason}'" for reason in sorted(UNCOUNTED_REASONS))
COUNTS = f"(verdict != 'manual' OR json_extract(json, '$.reason_code') NOT IN ({_UNCOUNTED}))"

# A plus sign keeps SQLite from searching by that column.
_CONDITIONS = {
    "seq": "seq = ?",
    "last_seq": "+seq <= ?",
    "since": "time >= ?",
    "until": "time < ?",
    "product": "{weak}product = ?",
    "lot": "lot = ?",
    "verdict": "{weak}verdict = ?",
    "part_id": "part_id = ?",
    "undecided": f"({{weak}}verdict = 'manual' AND decision IS NULL AND {COUNTS} AND ?)",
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
    last_seq: int | None = None

    def as_sql(self) -> tuple[str, list[object]]:
        """A condition on `results` joined with `notes`, and its values."""
        # SQLite would search by any equal value first, although a product has far more results than a period.
        weak = "+" if self.since or self.lot or self.part_id else ""
        used = {_CONDITIONS[name].format(weak=weak): value for name, value in asdict(self).items() if value}
        return " AND ".join(["true", *used]), list(used.values())
