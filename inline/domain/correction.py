"""A straight line from what the station measures to what the laboratory finds, and how sure its values are."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from inline.domain.quantities import possible_range
from inline.domain.section import Section
from inline.domain.student import half_width_of_a_mean, student

RAW = "_raw"  # ends the name of a measurement as it was before its correction
INTERVAL_ENDS = ("_low", "_high")
SLOPES_OF_ONE_QUANTITY = (1 / 3, 3)  # any other means another unit, or another quantity under the same name


class Interval(NamedTuple):
    """A value with its 95 % interval."""

    value: float
    low: float
    high: float


class Correction(Section):
    """How a product's measurement is [corrected against the laboratory](corrections.md). The station writes these."""

    source: str
    """The measurement that it is worked out from, which may be the one that it replaces."""
    slope: float
    """The corrected value is this times the source, plus `offset`."""
    offset: float
    """In the corrected value's unit."""
    scatter: float = Field(gt=0)
    """The standard deviation of the laboratory's values around the line."""
    samples: int = Field(ge=3)
    """How many analyses it rests on."""
    source_mean: float
    """The mean of the source in those samples."""
    source_spread: float = Field(gt=0)
    """Its standard deviation in them."""
    model: str
    """The id of the model that measured them. Under any other, the product's parts are `manual`."""

    @model_validator(mode="after")
    def _is_not_level(self) -> Self:
        if self.slope == 0:
            raise ValueError("a `slope` of 0 would give every part the same value")
        return self

    def names(self, name: str) -> list[str]:
        """The measurements that it gives, if its value is called `name`."""
        return [name, *(name + end for end in INTERVAL_ENDS), *([name + RAW] if name == self.source else [])]

    def is_plausible_for(self, name: str) -> bool:
        least, most = SLOPES_OF_ONE_QUANTITY
        return name != self.source or least <= self.slope <= most

    def applied(self, name: str, raw: float) -> dict[str, float]:
        """The value, where a laboratory's analysis of this part would lie, and the raw value if it is replaced."""
        unbounded = self.slope * raw + self.offset
        half_width = math.hypot(self.half_width_of_a_part, self.half_width_of_the_line(unbounded))
        value, low, high = _interval(name, unbounded, half_width)
        values = {name: value, f"{name}_low": low, f"{name}_high": high}
        return values | {name + RAW: raw} if name == self.source else values

    def __str__(self) -> str:
        return f"{self.slope:.4g} x {self.source} {self.offset:+.3g}, from {self.samples} analyses"

    @property
    def half_width_of_a_part(self) -> float:
        """Of a part's own distance from the line, which averages out over a lot."""
        return student(self.samples - 2) * self.scatter

    def half_width_of_the_line(self, value: float) -> float:
        """Of the line's own error at a corrected value, which all parts share. It grows away from the samples."""
        spreads_away = ((value - self.offset) / self.slope - self.source_mean) / self.source_spread
        return self.half_width_of_a_part * math.sqrt(1 / self.samples + spreads_away**2 / (self.samples - 1))


class CorrectedSums(NamedTuple):
    """Of parts that were corrected alike."""

    correction: Correction
    weight: float
    squared_weight: float
    weighted_value: float
    weighted_square: float


def mean_of(name: str, groups: Sequence[CorrectedSums], as_samples: bool = False) -> Interval:
    """Of these very parts or, `as_samples`, of all the material that they were drawn from.

    A later correction shares samples with an earlier one, so the errors of their lines are added up in full.
    """
    weight = sum(own.weight for own in groups)
    value = sum(own.weighted_value for own in groups) / weight
    of_the_parts = math.sqrt(sum(own.squared_weight * own.correction.half_width_of_a_part**2 for own in groups))
    of_the_lines = sum(
        own.weight * own.correction.half_width_of_the_line(own.weighted_value / own.weight) for own in groups
    )
    of_the_draw = 0.0
    if as_samples:
        variance = max(sum(own.weighted_square for own in groups) / weight - value**2, 0)
        of_the_draw = half_width_of_a_mean(variance, weight**2 / sum(own.squared_weight for own in groups))
    return _interval(name, value, math.hypot(of_the_parts / weight, of_the_lines / weight, of_the_draw))


def uncorrected(measurements: Mapping[str, float], name: str) -> float | None:
    """A result's measurement as its model gave it."""
    return measurements.get(name + RAW, measurements.get(name))


def _interval(name: str, value: float, half_width: float) -> Interval:
    least, most = possible_range(name)
    return Interval(*(min(max(end, least), most) for end in (value, value - half_width, value + half_width)))
