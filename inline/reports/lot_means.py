"""The means of a lot's corrected values, with their intervals."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from inline.domain.correction import Correction, Interval, mean_of
from inline.store.filters import Filter
from inline.store.sums import Corrected, Sums


class Mean(NamedTuple):
    interval: Interval
    boxes: int
    is_weighted: bool  # if some box has no weight, each counts the same


class LotMeans(NamedTuple):
    lot: str
    product: str
    name: str
    corrections: list[Correction]
    passed: Mean | None  # of the boxes that leave with the lot
    sampled: Mean | None  # of all the material, if the parts are only samples of it

    def cells(self) -> dict[str, float]:
        cells: dict[str, float] = {}
        for kind, mean in (("passed", self.passed), ("sampled", self.sampled)):
            if mean:
                ends = zip(("", "_low", "_high", "_boxes"), (*mean.interval, mean.boxes), strict=True)
                cells |= {f"{kind}_{self.name}{end}": round(cell, 3) for end, cell in ends}
        return cells


def lot_means(sums: Sums, wanted: Filter) -> list[LotMeans]:
    groups: defaultdict[tuple[str, str, str], list[Corrected]] = defaultdict(list)
    for group in sums.corrected_by_lot(wanted):
        groups[group.lot, group.product, group.name].append(group)
    means = []
    for (lot, product, name), own in groups.items():
        corrections = list(dict.fromkeys(group.by_count.correction for group in own))
        passed = [group for group in own if group.have_passed]
        of_the_passed = _mean(name, passed, as_samples=False) if passed else None
        shows_a_scatter = sum(group.boxes for group in own) > 1  # or the interval would leave out the draw
        of_the_sampled = _mean(name, own, as_samples=True) if shows_a_scatter else None
        means.append(LotMeans(lot, product, name, corrections, of_the_passed, of_the_sampled))
    return means


def _mean(name: str, groups: Sequence[Corrected], as_samples: bool) -> Mean:
    by_weight = [group.by_weight for group in groups if group.by_weight]
    is_weighted = len(by_weight) == len(groups)
    interval = mean_of(name, by_weight if is_weighted else [group.by_count for group in groups], as_samples)
    return Mean(interval, sum(group.boxes for group in groups), is_weighted)
