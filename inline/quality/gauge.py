"""Gauge studies, as the AIAG's manual of measurement systems analysis has them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, stdtr

SIGNIFICANT = 0.05
SPREAD_SIGMAS = 6
TYPE_1_SHARE = 0.2  # of the tolerance, which a gauge's spread may take up
CATEGORY_WIDTH = 1.41  # of the gauge's sigmas, as the manual rounds the square root of 2


def two_sided_p(t: float, degrees: int) -> float:
    return float(2 * stdtr(degrees, -abs(t)))


@dataclass(frozen=True)
class Source:
    """A row of an analysis of variance."""

    name: str
    squares: float
    freedom: int

    @property
    def mean_square(self) -> float:
        return self.squares / self.freedom if self.freedom else 0.0

    def p_against(self, error: "Source") -> float:
        return float(fdtrc(self.freedom, error.freedom, self.mean_square / error.mean_square))


@dataclass(frozen=True)
class CrossedStudy:
    """Its first four fields are variances."""

    repeatability: float
    operators: float
    interaction: float
    parts: float
    anova: tuple[Source, ...]
    interaction_p: float | None  # None with one operator
    tolerance: float | None

    @property
    def reproducibility(self) -> float:
        return self.operators + self.interaction

    @property
    def grr(self) -> float:
        return self.repeatability + self.reproducibility

    @property
    def total(self) -> float:
        return self.grr + self.parts

    @property
    def grr_pct(self) -> float:
        """Of the study's standard deviation."""
        return 100 * math.sqrt(self.grr / self.total)

    @property
    def tolerance_pct(self) -> float | None:
        return self.tolerance and 100 * SPREAD_SIGMAS * math.sqrt(self.grr) / self.tolerance

    @property
    def categories(self) -> int:
        """How many groups of parts the gauge can tell apart."""
        return max(int(CATEGORY_WIDTH * math.sqrt(self.parts / self.grr)), 1)


def crossed_study(readings: NDArray[np.float64], tolerance: float | None = None) -> CrossedStudy:
    """`readings` is (part, operator, trial), and some repeats differ. Parts and operators are random effects."""
    parts, operators, trials = readings.shape
    deviations = readings - readings.mean()
    of_cells = deviations.mean(axis=2, keepdims=True)
    of_parts, of_operators = of_cells.mean(axis=1, keepdims=True), of_cells.mean(axis=0, keepdims=True)

    def source(name: str, effects: NDArray[np.float64], freedom: int) -> Source:
        return Source(name, float(np.sum(np.broadcast_to(effects, readings.shape) ** 2)), freedom)

    part = source("parts", of_parts, parts - 1)
    operator = source("operators", of_operators, operators - 1)
    interaction = source("interaction", of_cells - of_parts - of_operators, (parts - 1) * (operators - 1))
    error = source("repeatability", deviations - of_cells, parts * operators * (trials - 1))
    anova = (part, operator, interaction, error)

    interaction_p = interaction.p_against(error) if interaction.freedom else None
    if interaction_p is None or interaction_p > SIGNIFICANT:
        interaction = error = Source("pooled", interaction.squares + error.squares, interaction.freedom + error.freedom)

    def beyond(own: Source, inner: Source, readings_each: int) -> float:
        """Chance can make an estimate negative, which no variance is."""
        return max(own.mean_square - inner.mean_square, 0) / readings_each

    return CrossedStudy(
        repeatability=error.mean_square,
        operators=beyond(operator, interaction, parts * trials),
        interaction=beyond(interaction, error, trials),
        parts=beyond(part, interaction, operators * trials),
        anova=anova,
        interaction_p=interaction_p,
        tolerance=tolerance,
    )


@dataclass(frozen=True)
class Type1Study:
    """One part, measured again and again."""

    count: int
    mean: float
    sigma: float
    reference: float | None
    tolerance: float | None

    @property
    def bias(self) -> float | None:
        return None if self.reference is None else self.mean - self.reference

    @property
    def bias_p(self) -> float | None:
        if self.bias is None:
            return None
        return two_sided_p(self.bias * math.sqrt(self.count) / self.sigma, self.count - 1)

    @property
    def cg(self) -> float | None:
        return self._capability(0)

    @property
    def cgk(self) -> float | None:
        return None if self.bias is None else self._capability(self.bias)

    def _capability(self, bias: float) -> float | None:
        return self.tolerance and (TYPE_1_SHARE * self.tolerance - 2 * abs(bias)) / (SPREAD_SIGMAS * self.sigma)


def type_1_study(readings: NDArray[np.float64], reference: float | None, tolerance: float | None) -> Type1Study:
    return Type1Study(readings.size, float(readings.mean()), float(readings.std(ddof=1)), reference, tolerance)
