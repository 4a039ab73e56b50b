"""Follows a series row by row. The multivariate chart raises alarms, and each measurement's charts explain them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtri

from models.charts import textbook
from models.charts.baseline import WEIGHT, Baseline, learn_baseline

__all__ = ["Baseline", "Monitor", "Point", "learn_baseline"]
QUIET_ROWS = 20  # flagged rows with fewer quiet ones between them are one alarm


@dataclass(frozen=True)
class Point:
    """Every score is a distance as a share of its limit. Those of the single charts have a sign."""

    alarm: bool
    score: float  # the largest of `t2`, `q` and `mewma`
    t2: float | None = None
    q: float | None = None
    mewma: float | None = None
    contributors: list[tuple[str, float]] = field(default_factory=list)  # shifts in own units, weightiest first
    individuals: dict[str, float] = field(default_factory=dict)
    ewma: dict[str, float] = field(default_factory=dict)
    cusum: dict[str, float] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)


class Monitor:
    def __init__(self, baseline: Baseline, state: dict[str, Any] | None = None) -> None:
        self._baseline = baseline
        count = len(baseline.names)
        self._memory = np.array(state["memory"]) if state else np.zeros(count)
        self._sums = np.array(state["sums"]) if state else np.zeros((2, count))
        rate = baseline.false_alarm_rate / (2 * count)  # for each side of each measurement
        lag_one = baseline.lag_one
        self._ewma_limits = -ndtri(rate) * textbook.ewma_sigma(WEIGHT, lag_one=lag_one)
        # With a slack of half a sigma, a sum passes h about exp(-h / long-run variance) of the time.
        self._cusum_limits = -np.log(rate) * (1 + lag_one) / (1 - lag_one)

    @property
    def state(self) -> dict[str, Any]:
        return {"memory": self._memory.tolist(), "sums": self._sums.tolist()}

    def update(self, row: Mapping[str, float]) -> Point:
        """A row with a gap is an alarm with an infinite score, and leaves the state as it was."""
        baseline = self._baseline
        shape = baseline.shape
        names = baseline.names
        values = np.array([row.get(name) for name in names], dtype=float)
        present = np.isfinite(values)
        if not present.all():
            return Point(alarm=True, score=np.inf, missing=[names[at] for at in np.flatnonzero(~present)])
        deviations = baseline.standardised(values) - shape.mean

        # Each statistic is split into one squared term for each measurement. Signed terms would blame two closely
        # correlated measurements, whose large terms cancel.
        t2_terms = (shape.axes @ (deviations @ shape.axes / np.sqrt(shape.variances))) ** 2
        q_terms = (deviations - shape.axes @ (deviations @ shape.axes)) ** 2
        pulled = deviations * shape.pull(t2_terms.sum())
        self._memory = memory = self._memory + WEIGHT * (pulled - self._memory)
        self._sums = np.minimum(textbook.cusum_step(self._sums, pulled), 2 * self._cusum_limits)
        memory_terms = (shape.axes @ (memory @ shape.axes / np.sqrt(shape.memory_variances))) ** 2
        terms = np.array([t2_terms, q_terms, memory_terms])
        scores = np.sqrt(terms.sum(axis=1) / baseline.limits)

        worst = int(scores.argmax())
        behind_each_statistic = (deviations, deviations, memory)
        shifts = (behind_each_statistic[worst] * baseline.scale).tolist()
        least = terms[worst].max() / 10
        contributors = [(names[at], shifts[at]) for at in np.argsort(-terms[worst]) if terms[worst, at] >= least]
        below, above = baseline.bands
        t2, q, mewma = scores.tolist()
        upper, lower = self._sums
        return Point(
            alarm=bool(scores[worst] > 1),
            score=float(scores[worst]),
            t2=t2,
            q=q,
            mewma=mewma,
            contributors=contributors,
            individuals=self._named(deviations / np.where(deviations < 0, below, above)),
            ewma=self._named(memory / self._ewma_limits),
            cusum=self._named(np.where(upper >= lower, upper, -lower) / self._cusum_limits),
        )

    def _named(self, scores: np.ndarray) -> dict[str, float]:
        return dict(zip(self._baseline.names, scores.tolist(), strict=True))
