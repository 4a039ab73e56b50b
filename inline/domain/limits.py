"""What the plant accepts: the `[limits]` and `[box]` tables of station.toml, or of a file of their own."""

import hashlib
from typing import Any, Self

from pydantic import ConfigDict, Field, StrictBool, StrictFloat, field_validator, model_validator

from inline.domain.names import folded
from inline.domain.section import Section

EVERY_PRODUCT = "all"


class Range(Section):
    min: StrictFloat | None = None
    max: StrictFloat | None = None

    @model_validator(mode="before")
    @classmethod
    def _is_a_table(cls, value: Any) -> Any:
        if not isinstance(value, dict | Range):
            raise ValueError("a limit is written like { max = 25 } or { min = 10, max = 25 }")
        return value

    @model_validator(mode="after")
    def _accepts_something(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give `min`, `max` or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`")
        return self


class ProductLimits(Section):
    """Every other key is a measurement's name, with its range."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Range] = Field(init=False)

    measure_only: StrictBool = False

    @property
    def ranges(self) -> dict[str, Range]:
        return self.__pydantic_extra__

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if self.measure_only and self.ranges:
            raise ValueError("a product is `measure_only` or has limits, not both")
        return self


class BoxSize(Section):
    length_mm: float = Field(gt=0)
    width_mm: float = Field(gt=0)
    tolerance_pct: float = Field(20, gt=0, le=40)  # the rim is nearer the cameras, so it looks larger


class Limits(Section):
    limits: dict[str, ProductLimits] = {}
    box: BoxSize | None = None

    @field_validator("limits")
    @classmethod
    def _by_folded_name(cls, products: dict[str, ProductLimits]) -> dict[str, ProductLimits]:
        by_name = {folded(name): each for name, each in products.items()}
        if len(by_name) < len(products):
            raise ValueError("two products differ only in case or spacing; keep one")
        return by_name

    def of(self, product: str | None) -> ProductLimits | None:
        """A product's own limits. A part without a product has only those for every product."""
        return self.limits.get(EVERY_PRODUCT if product is None else folded(product))

    def ranges(self, product: str | None) -> list[tuple[str, Range]]:
        tables = dict.fromkeys((folded(product or EVERY_PRODUCT), EVERY_PRODUCT))
        return [each for name in tables if name in self.limits for each in self.limits[name].ranges.items()]

    @property
    def id(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_none=True).encode()).hexdigest()[:16]
