"""One measurement over time, thinned by SQLite so that a month is as quick to draw as an hour."""

from inline.domain.reasons import VALIDLY_MEASURED, Reason
from inline.domain.record import Record
from inline.store.database import Database
from inline.store.filters import Filter

MOST_POINTS = 1500  # and a few more where the lot or the model changes
SEARCHED_PER_PART = 50  # or a measurement that a product never has would have all its results read
_SHOWN = ", ".join(f"'{reason}'" for reason in sorted(VALIDLY_MEASURED - {Reason.mislabelled}))


class TrendPoint(Record):
    """One part, or several that followed each other in one lot and under the same models."""

    seq: int
    """Of the first."""
    time: str
    lot: str | None
    models: str
    """Differs where they do."""
    parts: int
    mean: float
    least: float
    most: float


class Trends:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, measurement: str, wanted: Filter, latest_parts: int | None) -> list[TrendPoint]:
        """Of the parts that were validly measured, oldest first."""
        condition, values = wanted.as_sql()
        query = f"""
            WITH searched AS (
                SELECT seq, time, lot, json AS result FROM results LEFT JOIN notes USING (seq)
                WHERE {condition} ORDER BY seq DESC LIMIT ?
            ),
            parts AS MATERIALIZED (
                SELECT seq, time, lot, json_extract(result, '$.models') AS models,
                       (SELECT value FROM json_each(result, '$.measurements') WHERE key = ?) AS amount
                FROM searched WHERE amount IS NOT NULL AND json_extract(result, '$.reason_code') IN ({_SHOWN})
                ORDER BY seq DESC LIMIT ?
            ),
            spans AS (SELECT *, ntile({MOST_POINTS}) OVER (ORDER BY seq) AS span FROM parts)
            SELECT min(seq), min(time), lot, models, count(*), avg(amount), min(amount), max(amount)
            FROM spans GROUP BY span, lot, models ORDER BY 1
        """
        searched, kept = (SEARCHED_PER_PART * latest_parts, latest_parts) if latest_parts else (-1, -1)  # -1 is all
        rows = self._database.read(query, *values, searched, measurement, kept)
        return [TrendPoint(**dict(zip(TrendPoint.model_fields, row, strict=True))) for row in rows]
