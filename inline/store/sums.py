"""Counts and weights of many results, added up by SQLite, which leaves Python free for grading meanwhile."""

import json
from typing import NamedTuple

from inline.domain.correction import CorrectedSums
from inline.domain.limits import Limits
from inline.domain.moisture import MoistPart
from inline.domain.reasons import TRUSTED, Reason, Verdict
from inline.store.database import Database
from inline.store.filters import COUNTS, ON_HOLD, Filter

# A mislabelled box holds what it was seen to hold.
_IS_MISLABELLED = f"verdict = 'reject' AND json_extract(json, '$.reason_code') = '{Reason.mislabelled}'"
_PRODUCT = f"coalesce(CASE WHEN {_IS_MISLABELLED} THEN json_extract(json, '$.label') ELSE product END, '')"
_TRUSTED = ", ".join(f"'{reason}'" for reason in sorted(TRUSTED))
_IS_TRUSTED = f"json_extract(json, '$.reason_code') IN ({_TRUSTED})"
_KG = "coalesce(weight_kg, json_extract(json, '$.weight_kg'))"


class Count(NamedTuple):
    group: str
    product: str
    verdict: Verdict
    decision: Verdict | None  # an inspector's, on a `manual` box
    boxes: int
    weighed: int
    kg: float
    on_hold: int


class Share(NamedTuple):
    """Of the weighed boxes that passed or were rejected, and that have this measurement."""

    group: str
    product: str
    name: str
    times_kg: float
    kg: float


class Corrected(NamedTuple):
    """Of the validly measured boxes of one lot whose value `name` one correction gave."""

    lot: str
    product: str
    name: str
    have_passed: bool  # by the station, or by a person
    boxes: int
    by_weight: CorrectedSums | None  # None if some box has no weight
    by_count: CorrectedSums


class Sums:
    def __init__(self, database: Database) -> None:
        self._database = database

    def by_lot(self, wanted: Filter) -> tuple[list[Count], list[Share]]:
        return self._by("coalesce(lot, '')", wanted)

    def by_minutes(self, minutes: int, wanted: Filter) -> tuple[list[Count], list[Share]]:
        """The groups are spans that divide an hour, named by their first minute in UTC: "2026-03-02T06:15"."""
        first_minute = f"substr(time, 15, 2) / {minutes:d} * {minutes:d}"
        return self._by(f"substr(time, 1, 14) || printf('%02d', {first_minute})", wanted)

    def moist_parts(self, measurement: str, wanted: Filter) -> list[MoistPart]:
        """As `moist_part` gives them, but with weights that came later."""
        condition, values = wanted.as_sql()
        end = "(SELECT value FROM json_each(measurements) WHERE key = ? AND trusted)"
        query = f"""
            SELECT held, kg, {end}, {end}, {end}
            FROM (
                SELECT coalesce(json_extract(json, '$.label'), product) AS held, {_KG} AS kg,
                       json_extract(json, '$.measurements') AS measurements, {_IS_TRUSTED} AS trusted
                FROM results LEFT JOIN notes USING (seq) WHERE {condition} AND {COUNTS}
            )
        """
        names = (measurement + end for end in ("", "_low", "_high"))
        return [MoistPart(*row) for row in self._database.read(query, *names, *values)]

    def corrected_by_lot(self, wanted: Filter) -> list[Corrected]:
        stored = self._database.read("SELECT id, json FROM limits WHERE json_type(json, '$.corrections') IS NOT NULL")
        limits = {identity: Limits.model_validate_json(text) for identity, text in stored}
        if not limits:
            return []
        names = {name for own in limits.values() for _, name, _ in own.every_correction()}
        condition, values = wanted.as_sql()
        query = f"""
            WITH boxes AS MATERIALIZED (
                SELECT coalesce(lot, '') AS of_lot, {_PRODUCT} AS held, {_KG} AS kg,
                       'pass' IN (verdict, coalesce(json_extract(decision, '$.verdict'), '')) AS passed,
                       json_extract(json, '$.limits') AS limits, json_extract(json, '$.measurements') AS measurements
                FROM results LEFT JOIN notes USING (seq) WHERE {condition} AND (verdict != 'manual' OR {_IS_TRUSTED})
            )
            SELECT of_lot, held, key, passed, limits, count(*), total(value), total(value * value),
                   count(kg), total(kg), total(kg * kg), total(kg * value), total(kg * value * value)
            FROM boxes, json_each(measurements) WHERE key IN (SELECT value FROM json_each(?))
            GROUP BY of_lot, held, key, passed, limits
        """
        groups = []
        rows = self._database.read(query, *values, json.dumps(sorted(names)))
        for lot, product, name, passed, identity, boxes, total, squares, weighed, *weighted in rows:
            if identity in limits and (correction := limits[identity].corrections_of(product).get(name)):
                by_weight = CorrectedSums(correction, *weighted) if weighed == boxes else None
                by_count = CorrectedSums(correction, boxes, boxes, total, squares)
                groups.append(Corrected(lot, product, name, bool(passed), boxes, by_weight, by_count))
        return groups

    def _by(self, group: str, wanted: Filter) -> tuple[list[Count], list[Share]]:
        """Both lists are in the order in which their entries first appear."""
        condition, values = wanted.as_sql()
        # One statement, so that each result's JSON is read once. A row of counts has no `place`.
        query = f"""
            WITH boxes AS MATERIALIZED (
                SELECT seq, {group} AS grouped, {_PRODUCT} AS held, verdict, {_KG} AS kg, {ON_HOLD} AS on_hold,
                       json_extract(decision, '$.verdict') AS decided,
                       json_extract(json, '$.measurements') AS measurements
                FROM results LEFT JOIN notes USING (seq) WHERE {condition} AND {COUNTS}
            )
            SELECT min(seq) AS first_seq, NULL AS place, grouped, held, verdict, decided,
                   count(*), count(kg), total(kg), sum(on_hold)
            FROM boxes GROUP BY grouped, held, verdict, decided
            UNION ALL
            SELECT min(seq), id, grouped, held, key, total(kg * value), total(kg), NULL, NULL, NULL
            FROM boxes, json_each(measurements)
            WHERE kg IS NOT NULL AND verdict != 'manual' AND key GLOB '*_pct' AND key != 'unknown_pct'
            GROUP BY grouped, held, key
            ORDER BY first_seq, place
        """
        rows = self._database.read(query, *values)
        counts = [Count(*columns) for _, place, *columns in rows if place is None]
        shares = [Share(*columns) for _, place, *columns, _, _, _ in rows if place is not None]
        return counts, shares
