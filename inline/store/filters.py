"""Which results a query is about."""

import json
from dataclasses import asdict, dataclass

from inline.domain.reasons import UNCOUNTED_REASONS, Verdict

# `Result.counts` in SQL. Only a `manual` result can be uncounted, so the JSON of the others need not be read.
_UNCOUNTED = ", ".join(f"'{reason}'" for reason in sorted(UNCOUNTED_REASONS))
COUNTS = f"(verdict != 'manual' OR json_extract(json, '$.reason_code') NOT IN ({_UNCOUNTED}))"

ON_HOLD = """(
    EXISTS (SELECT 1 FROM holds WHERE is_open AND last_seq >= seq AND first_seq <= seq)
    OR coalesce(+lot COLLATE NOCASE IN (SELECT value FROM holds, json_each(spellings) WHERE is_open), false)
)"""

_TYPED = "COLLATE NOCASE IN (SELECT value FROM json_each(?))"  # takes `spellings`

# A plus sign keeps SQLite from searching by that column.
_CONDITIONS = {
    "seq": "seq = ?",
    "first_seq": "seq >= ?",
    "last_seq": "+seq <= ?",
    "since": "time >= ?",
    "until": "time < ?",
    "graded_as": "{weak}product = ?",
    # What passes is what was expected, so only the others' JSON need be read.
    "product": f"(+product {_TYPED} OR verdict != 'pass' AND json_extract(json, '$.label') {_TYPED})",
    "lot": f"lot {_TYPED}",
    "verdict": "{weak}verdict = ?",
    "part_id": f"part_id {_TYPED}",
    "undecided": f"({{weak}}verdict = 'manual' AND decision IS NULL AND {COUNTS} AND ?)",
    "on_hold": f"({ON_HOLD} AND {COUNTS} AND ?)",
}


@dataclass(frozen=True)
class Filter:
    since: str | None = None  # as from `stamp`
    until: str | None = None
    product: str | None = None  # that was expected or seen
    lot: str | None = None
    verdict: Verdict | None = None
    part_id: str | None = None
    undecided: bool = False  # only those that wait in the review queue
    seq: int | None = None
    last_seq: int | None = None
    graded_as: str | None = None  # exactly `Result.product`
    first_seq: int | None = None
    on_hold: bool = False

    def as_sql(self) -> tuple[str, list[object]]:
        """A condition on `results` joined with `notes`, and its values."""
        # SQLite would search by any equal value first, although a product has far more results than a period.
        weak = "+" if self.since or self.lot or self.part_id else ""
        used = {name: value for name, value in asdict(self).items() if value}
        conditions = [_CONDITIONS[name].format(weak=weak) for name in used]
        values: list[object] = []
        for condition, value in zip(conditions, used.values(), strict=True):
            values += condition.count("?") * [spellings(value) if _TYPED in condition else value]
        return " AND ".join(["true", *conditions]), values


def spellings(typed: str) -> str:
    """SQLite ignores the case of A to Z only, so these are the usual ways to write any other letter."""
    text = typed.strip()
    return json.dumps([text, text.upper(), text.lower(), text.title(), text.capitalize()])
