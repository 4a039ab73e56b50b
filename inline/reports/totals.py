"""Counts and yield by shift, day or lot, on the plant's own clock."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Any, Literal

from inline.config.plant import PlantConfig
from inline.domain.reasons import Reason
from inline.domain.result import NewResult

Period = Literal["shift", "day", "lot"]

COUNTED = ("boxes", "pass", "reject", "manual", "unweighed")


def shift_start(moment: datetime, plant: PlantConfig) -> datetime:
    """Shifts follow the wall clock, so the one in which the clocks change is an hour longer or shorter."""
    today = moment.astimezone(plant.time_zone).date()
    days = (today - timedelta(days=1), today)
    starts = [datetime.combine(day, start, plant.time_zone) for day in days for start in plant.shifts]
    # As instants: two times of one zone would be compared by their wall clocks.
    return max((start for start in starts if start.timestamp() <= moment.timestamp()), key=datetime.timestamp)


@dataclass
class _Total:
    counts: Counter[str] = field(default_factory=Counter)
    kg: float = 0.0
    manual_kg: float = 0.0
    # By share: the sum of share times weight, and the weight of the boxes that have that share.
    weighted_shares: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    share_kg: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, result: NewResult) -> None:
        self.counts.update(("boxes", result.verdict))
        if result.weight_kg is None:
            self.counts["unweighed"] += 1
        elif result.verdict == "manual":
            self.manual_kg += result.weight_kg
        else:
            self.kg += result.weight_kg
            for name, value in result.measurements.items():
                if name.endswith("_pct") and name != "unknown_pct":
                    self.weighted_shares[name] += result.weight_kg * value
                    self.share_kg[name] += result.weight_kg

    def cells(self, period_kg: float) -> dict[str, Any]:
        return {
            **{name: self.counts[name] for name in COUNTED},
            "kg": round(self.kg, 3),
            "manual_kg": round(self.manual_kg, 3),
            "yield_pct": round(100 * self.kg / period_kg, 3) if period_kg else None,
            **{name: round(amount / self.share_kg[name], 3) for name, amount in self.weighted_shares.items()},
        }


def totals(results: Iterable[NewResult], by: Period, plant: PlantConfig) -> list[dict[str, Any]]:
    """A row for each period and product. `kg` and all shares leave out unweighed and `manual` boxes."""

    @cache
    def period_of(utc_minute: str) -> str:
        moment = datetime.fromisoformat(f"{utc_minute}Z").astimezone(plant.time_zone)
        return (moment.date() if by == "day" else shift_start(moment, plant)).isoformat()

    periods: defaultdict[str, defaultdict[str, _Total]] = defaultdict(lambda: defaultdict(_Total))
    for result in results:
        if not result.counts:
            continue
        period = (result.lot or "") if by == "lot" else period_of(result.time[: len("2026-03-02T06:00")])
        # A mislabelled box holds what it was seen to hold.
        product = result.label if result.reason_code is Reason.mislabelled else result.product
        periods[period][product or ""].add(result)

    rows = []
    for period, products in periods.items():
        period_kg = sum(total.kg for total in products.values())
        rows += [{by: period, "product": name} | products[name].cells(period_kg) for name in sorted(products)]
    return rows
