"""Counts and yield by shift, day or lot, on the plant's own clock."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

from inline.config.plant import PlantConfig
from inline.store.results import Result, product_of

Period = Literal["shift", "day", "lot"]


def shift_start(moment: datetime, plant: PlantConfig) -> datetime:
    """Shifts follow the wall clock, so the one in which the clocks change is an hour longer or shorter."""
    today = moment.astimezone(plant.time_zone).date()
    starts = [
        datetime.combine(day, start, plant.time_zone) for day in (today - timedelta(1), today) for start in plant.shifts
    ]
    # As instants: two times of one zone would be compared by their wall clocks.
    return max((start for start in starts if start.timestamp() <= moment.timestamp()), key=datetime.timestamp)


@dataclass
class _Total:
    counts: Counter[str] = field(default_factory=Counter)
    kg: float = 0.0
    manual_kg: float = 0.0
    weighted: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(lambda: [0.0, 0.0]))

    def add(self, result: Result) -> None:
        kg = result["weight_kg"]
        self.counts.update(["boxes", result["verdict"]] + ["unweighed"] * (kg is None))
        if kg is not None and result["verdict"] == "manual":
            self.manual_kg += kg
        elif kg is not None:
            self.kg += kg
            for name, value in result["measurements"].items():
                if name.endswith("_pct") and name != "unknown_pct":
                    self.weighted[name][0] += kg * value
                    self.weighted[name][1] += kg


def totals(results: Iterable[Result], by: Period, plant: PlantConfig) -> list[dict[str, Any]]:
    """A row for each period and product. `kg` and all shares leave out unweighed and `manual` boxes."""
    periods: defaultdict[str, defaultdict[str, _Total]] = defaultdict(lambda: defaultdict(_Total))
    by_minute: dict[str, str] = {}
    for result in (each for each in results if each["reason_code"] != "halted"):
        minute = result["time"][:16]
        if by != "lot" and minute not in by_minute:
            moment = datetime.fromisoformat(result["time"]).astimezone(plant.time_zone)
            by_minute[minute] = (moment.date() if by == "day" else shift_start(moment, plant)).isoformat()
        # A mislabelled box holds what it was seen to hold.
        product = result["label"] if result["reason_code"] == "mislabelled" else product_of(result)
        periods[(result["lot"] or "") if by == "lot" else by_minute[minute]][product or ""].add(result)
    rows = []
    for period, products in periods.items():
        all_kg = sum(total.kg for total in products.values())
        for product, total in sorted(products.items()):
            rows.append(
                {by: period, "product": product}
                | {name: total.counts[name] for name in ("boxes", "pass", "reject", "manual", "unweighed")}
                | {"kg": round(total.kg, 3), "manual_kg": round(total.manual_kg, 3)}
                | {"yield_pct": round(100 * total.kg / all_kg, 3) if all_kg else None}
                | {name: round(amount / kg, 3) for name, (amount, kg) in total.weighted.items()}
            )
    return rows
