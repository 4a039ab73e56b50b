"""Everything that decides a verdict: the calibration, the models and the limits."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from calibration.calibration import AnyCalibration, Calibration
from calibration.flat_field import FlatField
from inline.domain.correction import INTERVAL_ENDS, RAW
from inline.domain.limits import EVERY_PRODUCT, Limits
from inline.domain.names import folded, listing
from inline.domain.result import SetupIds
from inline.errors import UserError
from models.core.findings import measurement_name
from models.core.model import Model

HEIGHT, VOLUME = "fill_height_mm", "volume_l"

Content = TypeVar("Content")


@dataclass(frozen=True)
class Saved(Generic[Content]):
    content: Content
    id: str  # the start of the content's SHA-256
    stored: bytes = field(default=b"", repr=False)  # a model as it was read, before any migration


@dataclass(frozen=True)
class Setup:
    """The calibration also holds the exposures and LED levels that it was made with."""

    calibration: Saved[Calibration] | None
    models: dict[str, Saved[Model]]
    limits: Limits
    only_for: dict[str, list[str]] = field(default_factory=dict)  # by model, if it does not run on every product

    @cached_property
    def ids(self) -> SetupIds:
        return SetupIds(
            calibration=self.calibration.id if self.calibration else None,
            models={name: saved.id for name, saved in self.models.items()},
            limits=self.limits.id,
            only_for=self.only_for or None,
        )

    @property
    def loaded_calibration(self) -> Calibration | None:
        return self.calibration.content if self.calibration else None

    @property
    def loaded_models(self) -> dict[str, Model]:
        return {name: saved.content for name, saved in self.models.items()}

    @property
    def models_for_all(self) -> list[Model]:
        return [model for name, model in self.loaded_models.items() if name not in self.only_for]

    def further_models_for(self, product: str) -> list[Model]:
        kept = (name for name, products in self.only_for.items() if folded(product) in map(folded, products))
        return [self.models[name].content for name in kept]

    def measurement_names(self) -> list[str]:
        of_models = [name for model in self.loaded_models.values() for name in model.measurement_names()]
        measured = of_models + measured_by(self.loaded_calibration, self.loaded_models)
        return list(dict.fromkeys(measured + self.limits.corrected_names()))

    def model_that_measures(self, name: str) -> str | None:
        """Its name."""
        return next((own for own, model in self.loaded_models.items() if name in model.measurement_names()), None)

    def outdated_corrections(self) -> list[tuple[str, str]]:
        """The product and the name of each that was made for another model."""
        in_force = self.ids.models.values()
        return [(product, name) for product, name, own in self.limits.every_correction() if own.model not in in_force]

    def products(self) -> list[str]:
        """Those of the first model that names any or, where none does, those that have limits."""
        for model in self.loaded_models.values():
            if labels := model.labels():
                return labels
        return [name for name in self.limits.limits if name != EVERY_PRODUCT]

    def knows(self, product: str) -> bool:
        """Whether a part could be found to be this product. Where no model names products, any is taken on trust."""
        labels = [label for model in self.loaded_models.values() for label in model.labels()]
        return not labels or folded(product) in map(folded, labels)

    def product_named(self, typed: str | None) -> str | None:
        """The product as the models spell it. A station without models takes any name."""
        if not typed:
            return None
        spellings = {folded(name): name for name in self.products()}
        if self.models and folded(typed) not in spellings:
            raise UserError(f"{typed!r} is not one of this station's products: {listing(self.products()) or 'none'}.")
        return spellings.get(folded(typed), typed)


def check_only_for(setup: Setup, where: object) -> None:
    """A misspelt product would go without its model, and so without that model's doubts."""
    if (first := next(iter(setup.models), None)) in setup.only_for:
        raise UserError(f"{where}: the first model, '{first}', must run on every product. Leave out its `products`.")
    named = [label for model in setup.models_for_all for label in model.labels()] or setup.products()
    for name, products in setup.only_for.items():
        if not products:
            raise UserError(f"{where}: the model '{name}' would be left without a product. Remove it first.")
        if unknown := [product for product in products if folded(product) not in map(folded, named)]:
            raise UserError(f"{where}: the model '{name}' is for {unknown[0]!r}, which is none of {listing(named)}.")
        for product, own in setup.limits.limits.items():
            lacking = own.ranges.keys() & setup.models[name].content.measurement_names()
            if lacking and product not in map(folded, products):
                raise UserError(
                    f"{where}: `limits.{product}.{min(lacking)}` needs the model '{name}', which runs only on "
                    f"{listing(products)}. Move the limit, or add to the model's `products`."
                )


def measured_by(calibration: AnyCalibration | None, models: Mapping[str, Model]) -> list[str]:
    """The measurements that rectifying yields. A calibration that is yet to come may yield any."""
    if isinstance(calibration, FlatField) or any(model.reads != "cube" for model in models.values()):
        return []
    finds_height = calibration is None or (calibration.aligner and calibration.aligner.finds_height)
    return [HEIGHT, VOLUME] if finds_height else []


def check_limits(
    limits: Limits, models: Mapping[str, Model], calibration: AnyCalibration | None, where: object
) -> None:
    """Refuse models that clash, and limits that they could never be held to."""
    owners = dict.fromkeys(measured_by(calibration, models), "calibration")
    for model_name, model in models.items():
        for name in model.measurement_names():
            if owners.setdefault(name, model_name) != model_name:
                raise UserError(f"{where}: the models '{owners[name]}' and '{model_name}' both yield {name}. Keep one.")
    if not models:
        return
    products = [label for model in models.values() for label in model.labels()]
    for table, of_products in (("limits", limits.limits), ("corrections", limits.corrections or {})):
        for product in of_products:
            # Where no model names products, the expected product picks the limits.
            if products and product not in (EVERY_PRODUCT, *map(folded, products)):
                raise UserError(
                    f"{where}: `{table}.{product}` is for a product that no model names. Use {listing(products)}."
                )
    _check_corrections(limits, [name for model in models.values() for name in model.measurement_names()], owners, where)
    known = list(dict.fromkeys([*owners, *limits.corrected_names()]))
    for product, own in limits.limits.items():
        if unknown := [name for name in own.ranges if name not in known]:
            raise UserError(
                f"{where}: `limits.{product}.{unknown[0]}` is no model's measurement. Use one of {listing(known)}."
            )
    if limits.box and not any({"box", "background"} <= set(model.about.painted) for model in models.values()):
        raise UserError(
            f"{where}: `[box]` needs a model that tells the box from the belt. "
            "Paint them as the classes `box` and `background` and train again, or remove `[box]`."
        )


def _check_corrections(limits: Limits, sources: list[str], measured: Collection[str], where: object) -> None:
    for product, name, correction in limits.every_correction():
        key = f"{where}: `corrections.{product}.{name}`"
        if correction.source not in sources:
            raise UserError(f"{key} is worked out from {correction.source}, which no model measures. Remove it first.")
        if not correction.is_plausible_for(name):
            raise UserError(
                f"{key} has a slope of {correction.slope:g}, so the two cannot be one quantity in one unit."
            )
        if name != measurement_name(name, "") or name.endswith((*INTERVAL_ENDS, RAW)):
            raise UserError(f"{key} is no name for a measurement. Write it like chemical_lean_pct.")
        if name != correction.source and name in measured:
            raise UserError(f"{key} would hide the station's own {name}. Work it out from that, or name it otherwise.")
