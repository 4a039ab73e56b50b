"""What a guided study says of one measurement, and of the verdicts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from inline.domain.checks import StudyRun, Way
from inline.quality.gauge import crossed_study

WAYS: tuple[Way, ...] = get_args(Way)
LYING, TURNED, REMIXED = range(len(WAYS))


@dataclass(frozen=True)
class Errors:
    """Variances."""

    repeatability: float  # of a box that is laid down again
    turning: float
    surface: float  # of seeing only what lies on top
    boxes: float  # between their contents, which is no error

    @property
    def instrument(self) -> float:
        return self.repeatability + self.turning

    @property
    def whole(self) -> float:
        return self.instrument + self.surface


def readings_of(runs: Sequence[StudyRun], name: str) -> dict[int, NDArray[np.float64]]:
    """(way, repeat) for each box that has this measurement in every run."""
    cells: defaultdict[int, list[list[float]]] = defaultdict(lambda: [[] for _ in WAYS])
    for run in runs:
        cells[run.box][WAYS.index(run.way)].append((run.measurements or {}).get(name, np.nan))
    return {box: np.array(own) for box, own in cells.items() if np.isfinite(own).all()}


def errors_in(readings: NDArray[np.float64]) -> Errors:
    """`readings` is (box, way, repeat).

    Remixing scatters far more than laying down does, so it cannot be a third operator of the crossed study. It is
    nested: each remix is a new surface of the same contents, and so is the one that the box came with.
    """
    unmixed = readings[:, [LYING, TURNED]]
    repeatability = turning = 0.0
    if np.ptp(unmixed, axis=2).any():
        crossed = crossed_study(unmixed)
        repeatability, turning = crossed.repeatability, crossed.reproducibility
    surfaces = np.concatenate([readings[:, LYING, :1], readings[:, REMIXED]], axis=1)
    within = float(surfaces.var(axis=1, ddof=1).mean())
    between = float(surfaces.mean(axis=1).var(ddof=1)) - within / surfaces.shape[1]
    return Errors(repeatability, turning, max(within - repeatability, 0), max(between, 0))


@dataclass(frozen=True)
class Agreement:
    boxes: int
    agreeing: int  # all of whose runs got one verdict
    contradicting: list[int]  # the numbers of those that both passed and were rejected


def agreement_in(runs: Sequence[StudyRun]) -> Agreement:
    verdicts: defaultdict[int, set[str]] = defaultdict(set)
    for run in runs:
        verdicts[run.box].add(run.verdict)
    contradicting = [box for box, own in verdicts.items() if own >= {"pass", "reject"}]
    return Agreement(len(verdicts), sum(len(own) == 1 for own in verdicts.values()), contradicting)
