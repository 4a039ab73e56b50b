"""The correction that a product's laboratory samples suggest, from names as someone typed them."""

from dataclasses import dataclass

from inline.domain.correction import INTERVAL_ENDS, RAW, Correction
from inline.domain.limits import EVERY_PRODUCT, Limits
from inline.domain.names import folded, listing
from inline.domain.quantities import measurement_named, split
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.quality.correction import FEWEST_ANALYSES, Fit, analyses_in, fit_line
from inline.quality.lab_pairs import LabPairs, Pair

FRACTIONS_SLOPE = 0.05  # a share of 0.85 for 85 % gives a hundredth of the true one


@dataclass(frozen=True)
class Proposal:
    product: str
    name: str  # of the laboratory's value, and so of the corrected one
    source: str
    model_id: str
    pairs: list[Pair]
    left_out: list[str]  # samples, with why
    fit: Fit | None

    @property
    def refusal(self) -> str | None:
        """Why the samples give no correction, and what to do."""
        if (analyses := analyses_in(self.pairs)) < FEWEST_ANALYSES:
            return f"It needs {FEWEST_ANALYSES} analyses of {self.name}, and there are {analyses}."
        if self.fit is None:
            return "The values are all alike, or copied from the station's. Check them."
        if not self.fit.follows:
            words = f"The laboratory's values do not clearly follow the station's (p = {self.fit.follows_p:.2g})"
            return f"{words}. Add samples from both ends of the range."
        line = self.fit.correction
        are_fractions = split(self.name)[1] == "pct" and max(pair.laboratory for pair in self.pairs) <= 1
        if not line.is_plausible_for(self.name) or (are_fractions and abs(line.slope) < FRACTIONS_SLOPE):
            return f"A slope of {line.slope:.2g} means that the values are in another unit, or are not {self.name}."
        return None

    @property
    def correction(self) -> Correction | None:
        return self.fit.correction if self.fit and not self.refusal else None

    @property
    def is_warranted(self) -> bool:
        """A value that the station does not measure itself has nothing to differ from."""
        return bool(self.fit and self.correction and (self.fit.changes or self.name != self.source))

    def applied_to(self, limits: Limits) -> Limits:
        if self.correction is None:
            raise UserError(f"These samples give no correction. {self.refusal}")
        return limits.with_correction(self.product, self.name, self.correction)


def propose(setup: Setup, lab_pairs: LabPairs, product: str, value: str, source: str | None) -> Proposal:
    """Without a `source`, the station's own `value` is corrected."""
    sources = correctable(setup)
    name = measurement_named(value, setup.measurement_names())
    source = measurement_named(source, sources) if source else name
    if source not in sources:
        raise UserError(f"No model measures {source}. Say from which of {listing(sources)} to work {name} out.")
    if name != source and (name in sources or name.endswith((*INTERVAL_ENDS, RAW))):
        raise UserError(f"The station measures {name} itself. Correct that, or give the value another name.")
    if folded(product) != EVERY_PRODUCT:
        product = setup.product_named(product) or EVERY_PRODUCT

    model_id = setup.models[setup.model_that_measures(source) or ""].id
    pairs, left_out = lab_pairs.of(setup, product, name, source)
    fit = fit_line(pairs, source, model_id) if analyses_in(pairs) >= FEWEST_ANALYSES else None
    return Proposal(product, name, source, model_id, pairs, left_out, fit)


def without_correction(setup: Setup, product: str, value: str) -> Limits:
    return setup.limits.with_correction(product, measurement_named(value, setup.measurement_names()), None)


def correctable(setup: Setup) -> list[str]:
    names = (name for model in setup.loaded_models.values() for name in model.measurement_names())
    return [name for name in names if not name.endswith(INTERVAL_ENDS)]
