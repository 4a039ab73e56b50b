"""What becomes of the products and measurements that a new model no longer names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self, TypeVar

from inline.domain.correction import Correction
from inline.domain.limits import Limits, ProductLimits
from inline.domain.names import folded
from inline.domain.record import Record
from inline.domain.setup import Setup
from inline.errors import UserError

NewNames = dict[str, str | None]  # by the old name; None if it is dropped
Value = TypeVar("Value")


class Renames(Record):
    products: NewNames = {}
    measurements: NewNames = {}

    @classmethod
    def retraced(cls, old: Setup, new: Setup, made: Sequence[Self]) -> Self:
        """Between any two setups, from the renames that were made. A guess could give a product wrong limits."""
        return cls(
            products=_retraced(old.products(), new.products(), [step.products for step in made]),
            measurements=_retraced(
                old.measurement_names(), new.measurement_names(), [step.measurements for step in made]
            ),
        )

    def dropping_the_rest(self, old: Setup, new: Setup) -> Self:
        """With None for every other name that goes."""
        products = dict.fromkeys(only_in(old.products(), new.products()))
        measurements = dict.fromkeys(only_in(old.measurement_names(), new.measurement_names()))
        return type(self)(products=products | self.products, measurements=measurements | self.measurements)

    def check_between(self, old: Setup, new: Setup) -> None:
        """Only a name that goes may be renamed, and only to one that the new setup has."""
        kinds = ((self.products, Setup.products), (self.measurements, Setup.measurement_names))
        for new_names, names_of in kinds:
            gone = only_in(names_of(old), names_of(new))
            if only_in(new_names, gone) or only_in(filter(None, new_names.values()), names_of(new)):
                raise UserError("Those renames do not fit the model and the setup in force. Look at both again.")

    def product(self, name: str) -> str | None:
        return _new_name(name, self.products)

    def by_product(self, values: Mapping[str, Value]) -> dict[str, Value]:
        return _renamed(values, self.products)

    def by_measurement(self, values: Mapping[str, Value]) -> dict[str, Value]:
        return _renamed(values, self.measurements)

    def only_for(self, setup: Setup) -> dict[str, list[str]]:
        return {name: list(self.by_product(dict.fromkeys(products))) for name, products in setup.only_for.items()}

    def limits(self, limits: Limits) -> Limits:
        products = {
            product: ProductLimits(measure_only=own.measure_only, **self.by_measurement(own.ranges))
            for product, own in self.by_product(limits.limits).items()
        }
        corrections = {
            product: self._corrections(own) for product, own in self.by_product(limits.corrections or {}).items()
        }
        return Limits(limits=products, box=limits.box, corrections=corrections)

    def _corrections(self, corrections: Mapping[str, Correction]) -> dict[str, Correction]:
        return {
            name: correction.model_copy(update={"source": source})
            for name, correction in self.by_measurement(corrections).items()
            if (source := _new_name(correction.source, self.measurements))
        }


def only_in(names: Iterable[str], others: Iterable[str]) -> list[str]:
    taken = set(map(folded, others))
    return [name for name in names if folded(name) not in taken]


def _new_name(name: str, new_names: NewNames) -> str | None:
    return {folded(old): new for old, new in new_names.items()}.get(folded(name), name)


def _renamed(values: Mapping[str, Value], new_names: NewNames) -> dict[str, Value]:
    renamed: dict[str, Value] = {}
    for name, value in values.items():
        if (new_name := _new_name(name, new_names)) is None:
            continue
        if not only_in([new_name], renamed):
            raise UserError(f"Two names would become {new_name}, and each has its own settings. Drop one of them.")
        renamed[new_name] = value
    return renamed


def _retraced(old: list[str], new: list[str], steps: list[NewNames]) -> NewNames:
    pairs = [{folded(before), folded(after)} for step in steps for before, after in step.items() if after]
    found: NewNames = {}
    for name in only_in(old, new):
        other_names = {folded(name)}
        for pair in [*pairs, *reversed(pairs)]:  # its later names, and then its earlier ones
            if pair & other_names:
                other_names |= pair
        if fitting := [candidate for candidate in only_in(new, old) if folded(candidate) in other_names]:
            found[name] = fitting[0]
    return found
