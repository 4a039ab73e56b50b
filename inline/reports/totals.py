"""Counts and yield by shift, day or lot, on the plant's own clock."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Any, Literal

from inline.config.plant import PlantConfig
from inline.reports.lot_means import lot_means
from inline.store.filters import Filter
from inline.store.sums import Count, Share, Sums

Period = Literal["shift", "day", "lot"]

COUNTED = ("boxes", "pass", "reject", "manual", "unweighed")
DECIDED = ("decided_pass", "decided_reject", "undecided")  # what became of the `manual` boxes
LAST = (*DECIDED, "on_hold")  # of the columns
TIME_ZONE_STEP_MINUTES = 15  # every zone lies a multiple of this from UTC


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
    means: dict[str, float] = field(default_factory=dict)  # of corrected values

    def add_count(self, count: Count) -> None:
        self.counts.update({"boxes": count.boxes, count.verdict: count.boxes, "unweighed": count.boxes - count.weighed})
        self.counts["on_hold"] += count.on_hold
        if count.verdict == "manual":
            self.manual_kg += count.kg
            self.counts[f"decided_{count.decision}" if count.decision else "undecided"] += count.boxes
        else:
            self.kg += count.kg

    def add_share(self, share: Share) -> None:
        self.weighted_shares[share.name] += share.times_kg
        self.share_kg[share.name] += share.kg

    def cells(self, period_kg: float) -> dict[str, Any]:
        return {
            **{name: self.counts[name] for name in COUNTED},
            "kg": round(self.kg, 3),
            "manual_kg": round(self.manual_kg, 3),
            "yield_pct": round(100 * self.kg / period_kg, 3) if period_kg else None,
            **{name: round(amount / self.share_kg[name], 3) for name, amount in self.weighted_shares.items()},
            **{name: self.counts[name] for name in LAST},
            **self.means,
        }


def totals(sums: Sums, wanted: Filter, by: Period, plant: PlantConfig) -> list[dict[str, Any]]:
    """A row for each period and product. `kg` and all shares leave out unweighed and `manual` boxes."""

    @cache
    def period_of(group: str) -> str:
        if by == "lot":
            return group
        moment = datetime.fromisoformat(f"{group}Z").astimezone(plant.time_zone)
        return (moment.date() if by == "day" else shift_start(moment, plant)).isoformat()

    minutes_within_one_shift = math.gcd(TIME_ZONE_STEP_MINUTES, *(start.minute for start in plant.shifts))
    counts, shares = sums.by_lot(wanted) if by == "lot" else sums.by_minutes(minutes_within_one_shift, wanted)
    periods: defaultdict[str, defaultdict[str, _Total]] = defaultdict(lambda: defaultdict(_Total))
    for count in counts:
        periods[period_of(count.group)][count.product].add_count(count)
    for share in shares:
        periods[period_of(share.group)][share.product].add_share(share)
    for means in lot_means(sums, wanted) if by == "lot" else ():
        periods[means.lot][means.product].means |= means.cells()

    rows = []
    for period, products in periods.items():
        period_kg = sum(total.kg for total in products.values())
        rows += [{by: period, "product": name} | products[name].cells(period_kg) for name in sorted(products)]
    return rows
