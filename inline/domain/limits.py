"""What the plant accepts: the `[limits]`, `[box]` and `[corrections]` of station.toml, or of a file of their own."""

import hashlib
from typing import Any, Self, TypeVar

from pydantic import ConfigDict, Field, StrictBool, StrictFloat, field_validator, model_validator

from inline.domain.correction import Correction
from inline.domain.names import folded
from inline.domain.quantities import check_possible
from inline.domain.section import Section
from inline.errors import UserError

EVERY_PRODUCT = "all"

Setting = TypeVar("Setting")


def by_folded_product(products: dict[str, Setting]) -> dict[str, Setting]:
    """A table of settings by product, under the names by which they are looked up."""
    by_name = {folded(name): own for name, own in products.items()}
    if len(by_name) < len(products):
        raise ValueError("two products differ only in case or spacing; keep one")
    return by_name


class Range(Section):
    min: StrictFloat | None = None
    max: StrictFloat | None = None
    use_interval: StrictBool | None = None  # false judges an estimate as if it were exact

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
    """What is accepted of the product NAME, or of every product with the name `all`.

    Every other key is a measurement with its range, such as `fat_pct = { min = 10, max = 25 }`. An estimate is
    judged with its interval, unless its range has `use_interval = false`.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Range] = Field(init=False)

    measure_only: StrictBool = False
    """If true, the product has no limits on purpose, and passes whenever it is validly measured."""

    @property
    def ranges(self) -> dict[str, Range]:
        return self.__pydantic_extra__

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if self.measure_only and self.ranges:
            raise ValueError("a product is `measure_only` or has limits, not both")
        return self


class BoxSize(Section):
    """With this table, a part is graded only when exactly one whole box is in view."""

    length_mm: float = Field(gt=0)
    """The box's length."""
    width_mm: float = Field(gt=0)
    """The box's width."""
    tolerance_pct: float = Field(20, gt=0, le=40)
    """How far each side may look off. The rim is nearer the cameras, so it looks larger."""


class Limits(Section):
    limits: dict[str, ProductLimits] = {}
    box: BoxSize | None = None
    corrections: dict[str, dict[str, Correction]] | None = None  # by product, and the name of the corrected value

    @field_validator("limits")
    @classmethod
    def _by_folded_name(cls, products: dict[str, ProductLimits]) -> dict[str, ProductLimits]:
        return by_folded_product(products)

    @field_validator("corrections")
    @classmethod
    def _none_if_empty(
        cls, products: dict[str, dict[str, Correction]] | None
    ) -> dict[str, dict[str, Correction]] | None:
        """So that limits without corrections have one id."""
        return by_folded_product({product: own for product, own in (products or {}).items() if own}) or None

    def of(self, product: str | None) -> ProductLimits | None:
        """A product's own limits. A part without a product has only those for every product."""
        return self.limits.get(EVERY_PRODUCT if product is None else folded(product))

    def can_pass(self, product: str | None) -> bool:
        own = self.of(product)
        return own is not None and (bool(own.ranges) or own.measure_only)

    def ranges(self, product: str | None) -> list[tuple[str, Range]]:
        """Each measurement with its range: the product's own, and then those for every product."""
        tables = dict.fromkeys((folded(product or EVERY_PRODUCT), EVERY_PRODUCT))
        return [named for table in tables if table in self.limits for named in self.limits[table].ranges.items()]

    def narrowest_ranges(self, product: str | None) -> dict[str, Range]:
        """One range for each measurement, which meets both the product's own and that for every product."""
        narrowest: dict[str, Range] = {}
        for name, allowed in self.ranges(product):
            both = (allowed, narrowest.get(name, allowed))
            least = max((own.min for own in both if own.min is not None), default=None)
            most = min((own.max for own in both if own.max is not None), default=None)
            narrowest[name] = allowed.model_copy(update={"min": least, "max": most})
        return narrowest

    def corrections_of(self, product: str | None) -> dict[str, Correction]:
        """A product's own go before those for every product."""
        by_product = self.corrections or {}
        return by_product.get(EVERY_PRODUCT, {}) | by_product.get(folded(product or EVERY_PRODUCT), {})

    def every_correction(self) -> list[tuple[str, str, Correction]]:
        """Each with its product, and the name of its value."""
        by_product = self.corrections or {}
        return [(product, *named) for product, own in by_product.items() for named in own.items()]

    def corrected_names(self) -> list[str]:
        return [given for _, name, correction in self.every_correction() for given in correction.names(name)]

    def with_correction(self, product: str, name: str, correction: Correction | None) -> "Limits":
        """None removes one."""
        by_product = {product: dict(own) for product, own in (self.corrections or {}).items()}
        own = by_product.setdefault(folded(product), {})
        if correction:
            own[name] = correction
        elif own.pop(name, None) is None:
            raise UserError(f"{product} has no correction of {name}.")
        return Limits(limits=self.limits, box=self.box, corrections=by_product)

    def in_place_of(self, before: "Limits") -> "Limits":
        """Limits that say nothing of corrections keep those that there were, or raw values would be held to them."""
        says_nothing = "corrections" not in self.model_fields_set
        return self.model_copy(update={"corrections": before.corrections}) if says_nothing else self

    def check_new_ends(self, before: Self) -> None:
        """Refuse a limit that its measurement can never reach, such as -26 %, unless it was there before."""
        for product, own in self.limits.items():
            kept = before.limits.get(product, ProductLimits()).ranges
            for name, allowed in own.ranges.items():
                for end in (allowed.min, allowed.max):
                    if end is not None and allowed != kept.get(name):
                        check_possible(name, end, f"The limits of {product}")

    @property
    def canonical_json(self) -> str:
        """The form in which they are stored, and from which their id comes."""
        return self.model_dump_json(exclude_none=True)

    @property
    def id(self) -> str:
        return hashlib.sha256(self.canonical_json.encode()).hexdigest()[:16]
