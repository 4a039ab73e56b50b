"""The water in a lot or a batch of aggregate, from the moisture of its parts.

Moisture and absorption are both per cent of the oven-dry mass, and free moisture is their difference (ASTM C566).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from pydantic import Field, field_validator

from inline.domain.limits import EVERY_PRODUCT, by_folded_product
from inline.domain.names import folded
from inline.domain.reasons import TRUSTED
from inline.domain.record import Record
from inline.domain.result import Result
from inline.domain.section import Section
from inline.domain.student import half_width_of_a_mean


class MoistureConfig(Section):
    """How the moisture of a lot or a batch is worked out."""

    measurement: str = "moisture_pct"
    """The measurement that holds a part's moisture, in per cent of its oven-dry mass."""
    absorption_pct: dict[str, Annotated[float, Field(ge=0, le=50)]] = {}
    """The water that each product's pores hold, such as `{ "river sand" = 0.9 }`. The name `all` is for any other."""

    @field_validator("absorption_pct")
    @classmethod
    def _by_folded_name(cls, products: dict[str, float]) -> dict[str, float]:
        return by_folded_product(products)

    def absorption_of(self, product: str | None) -> float | None:
        return self.absorption_pct.get(folded(product or EVERY_PRODUCT), self.absorption_pct.get(EVERY_PRODUCT))


class MoistPart(NamedTuple):
    product: str | None  # what it was seen to be, or else was meant to be
    weight_kg: float | None
    moisture_pct: float | None  # None unless it was validly measured
    low_pct: float | None
    high_pct: float | None


def moist_part(result: Result, measurement: str) -> MoistPart:
    values = result.measurements if result.reason_code in TRUSTED else {}
    ends = (values.get(measurement + end) for end in ("", "_low", "_high"))
    return MoistPart(result.label or result.expected_product, result.weight_kg, *ends)


class Estimated(Record):
    value: float
    low: float
    """With `high`, the 95 % interval."""
    high: float


class Moisture(Record):
    parts: int
    """Those that the means rest on."""
    unmeasured: int
    """Those without a valid moisture. Their weight still counts."""
    is_weighted: bool
    """False if some measured part has no weight. Each then counts the same."""
    weight_kg: float | None
    """Of all the material, wet. Null unless it was given, or every part was weighed."""
    moisture_pct: Estimated | None
    free_moisture_pct: Estimated | None
    """Less the absorption. Null if some part's product has none stated. Below 0, the material takes up water."""
    water_kg: Estimated | None
    free_water_kg: Estimated | None
    """What to take off the mixing water."""


@dataclass
class _Mean:
    """Running sums, each weighted by the parts' dry masses."""

    dry: float = 0.0
    squared_dry: float = 0.0
    moisture: float = 0.0
    squared_moisture: float = 0.0
    half_width: float = 0.0
    absorption: float = 0.0

    def add(self, wet: float, moisture_pct: float, half_width_pct: float, absorption_pct: float) -> None:
        dry = wet / (1 + max(moisture_pct, 0) / 100)
        self.dry += dry
        self.squared_dry += dry**2
        self.moisture += dry * moisture_pct
        self.squared_moisture += dry * moisture_pct**2
        self.half_width += dry * half_width_pct
        self.absorption += dry * absorption_pct

    def estimate(self) -> Estimated:
        """A model errs alike on all parts of one material, so only the scatter between them averages out."""
        mean = self.moisture / self.dry
        variance = max(self.squared_moisture / self.dry - mean**2, 0)
        of_the_scatter = half_width_of_a_mean(variance, self.dry**2 / self.squared_dry)
        half_width = math.hypot(self.half_width / self.dry, of_the_scatter)
        return Estimated(value=mean, low=mean - half_width, high=mean + half_width)


@dataclass
class MoistureSums:
    config: MoistureConfig
    parts: int = 0
    unmeasured: int = 0
    weight_kg: float | None = 0.0
    is_weighted: bool = True
    has_absorption: bool = True
    _by_weight: _Mean = field(default_factory=_Mean)
    _by_count: _Mean = field(default_factory=_Mean)

    def add(self, part: MoistPart) -> None:
        self.weight_kg = self.weight_kg + part.weight_kg if self.weight_kg is not None and part.weight_kg else None
        if part.moisture_pct is None:
            self.unmeasured += 1
            return
        absorption_pct = self.config.absorption_of(part.product)
        has_an_interval = part.low_pct is not None and part.high_pct is not None
        half_width_pct = ((part.high_pct or 0) - (part.low_pct or 0)) / 2 if has_an_interval else 0
        self.parts += 1
        self.is_weighted &= part.weight_kg is not None
        self.has_absorption &= absorption_pct is not None
        for mean, wet in ((self._by_weight, part.weight_kg or 0), (self._by_count, 1)):
            mean.add(wet, part.moisture_pct, half_width_pct, absorption_pct or 0)

    def moisture(self, weight_kg: float | None = None) -> Moisture:
        """`weight_kg` is that of the whole, as a hopper's scale gives it. It goes before the parts' own."""
        weight_kg = weight_kg or self.weight_kg or None
        mean = self._by_weight if self.is_weighted else self._by_count
        total = mean.estimate() if self.parts else None
        absorption_pct = mean.absorption / mean.dry if self.parts and self.has_absorption else None

        def each_end(convert: Callable[[float], float]) -> Estimated | None:
            return total and Estimated(**{end: round(convert(value), 3) for end, value in total})

        def kg_beyond(held_pct: float | None) -> Estimated | None:
            if weight_kg is None or held_pct is None:
                return None
            return each_end(lambda pct: weight_kg * (pct - held_pct) / (100 + max(pct, 0)))

        return Moisture(
            parts=self.parts,
            unmeasured=self.unmeasured,
            is_weighted=self.is_weighted and self.parts > 0,
            weight_kg=weight_kg and round(weight_kg, 3),
            moisture_pct=each_end(float),
            free_moisture_pct=None if absorption_pct is None else each_end(lambda pct: pct - absorption_pct),
            water_kg=kg_beyond(0),
            free_water_kg=kg_beyond(absorption_pct),
        )
