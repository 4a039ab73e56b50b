"""The report of a lot or a period, for an auditor or a customer."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.domain.limits import Limits, Range
from inline.domain.reasons import VALIDLY_MEASURED, Reason
from inline.domain.result import NotedResult, SetupIds
from inline.errors import UserError
from inline.reports.distributions import Distribution, range_in_words
from inline.reports.kept_pictures import KeptPictures
from inline.reports.page import write_page
from inline.store import Store
from inline.store.changes import Change
from inline.store.filters import Filter
from models.core.training_set import Progress

MOST_PARTS = 200_000
OUTCOMES = ("Passed", "Passed by a person", "Rejected", "Rejected by a person", "Not yet decided")
ALL_PRODUCTS = "All"


@dataclass
class _Outcomes:
    parts: Counter[str] = field(default_factory=Counter)
    kg: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    unweighed: int = 0

    def add(self, result: NotedResult) -> None:
        self.parts[_outcome(result)] += 1
        self.kg[_outcome(result)] += result.weight_kg or 0
        self.unweighed += result.weight_kg is None


class LotReport:
    """It reads the same record as the history, the totals and the export: what the PLC was told, and later notes."""

    def __init__(self, folder: StationFolder, config: StationConfig, store: Store, wanted: Filter) -> None:
        self._folder = folder
        self._config = config
        self._store = store
        self._wanted = store.results.so_far(wanted)
        self._limits = cache(lambda identity: Limits.model_validate(store.results.limits(identity) or {}))
        self._by_product: defaultdict[str, _Outcomes] = defaultdict(_Outcomes)
        self._of_all = _Outcomes()
        self._distributions: defaultdict[tuple[str, str], Distribution] = defaultdict(Distribution)
        self._not_passed: list[NotedResult] = []
        self._setups: list[tuple[SetupIds, NotedResult]] = []  # each with its first part
        self._times: list[str] = []
        self._origins: set[str] = set()

        counts, _ = store.sums.by_lot(self._wanted)
        if not 0 < (parts := sum(count.boxes for count in counts)) <= MOST_PARTS:
            mend = f"A report takes at most {MOST_PARTS:,}." if parts else "Check its name, or the times."
            raise UserError(f"That {'lot' if wanted.lot else 'period'} has {parts:,} parts. {mend}")
        for result in store.results.every(self._wanted):
            if result.counts:
                self._add(result)

    def write(self, path: Path, progress: Progress) -> None:
        since, until = self._wanted.since or min(self._times), self._wanted.until or max(self._times)
        first = self._setups[0][1]
        pictures = KeptPictures(self._folder.recordings)
        write_page(
            path,
            "lot.html",
            title=f"Lot {first.lot}" if self._wanted.lot else f"{self._local(since)} to {self._local(until)}",
            station=self._config.name,
            other_origins=sorted(self._origins - {"live"}),
            period=(self._local(since), self._local(until), self._config.plant.time_zone.key),
            release=version("inline-inspection"),
            outcomes=OUTCOMES,
            by_product=[*sorted(self._by_product.items()), (ALL_PRODUCTS, self._of_all)],
            plots=dict(sorted(self._distributions.items())),
            not_passed=[(part, pictures.data_url(part)) for part in progress(self._not_passed, "Drawing")],
            alarms=self._store.alarms.during(since, until),
            changes=[
                (change, _change_in_words(change))
                for change in self._store.changes.during(since, until)
                if change.subject in SetupIds.model_fields
            ],
            setups=self._setups,
            local=self._local,
        )

    def _add(self, result: NotedResult) -> None:
        held = result.label if result.reason_code is Reason.mislabelled else result.product
        self._by_product[held or "Not named"].add(result)
        self._of_all.add(result)
        self._times.append(result.time)
        self._origins.add(result.origin)
        if result.verdict != "pass":
            self._not_passed.append(result.model_copy(update={"objects": None}))
        if not self._setups or self._setups[-1][0] != result.setup_ids:
            self._setups.append((result.setup_ids, result))
        if result.reason_code in VALIDLY_MEASURED | {Reason.withheld}:
            for name, allowed in _narrowest(self._limits(result.limits).ranges(held)).items():
                if name in result.measurements:
                    distribution = self._distributions[held or "Not named", name]
                    distribution.add(result.measurements[name], self._local(result.time), allowed)

    def _local(self, time: str) -> str:
        return f"{datetime.fromisoformat(time).astimezone(self._config.plant.time_zone):%Y-%m-%d %H:%M:%S}"


def _outcome(result: NotedResult) -> str:
    passed, passed_by_hand, rejected, rejected_by_hand, undecided = OUTCOMES
    if result.verdict != "manual":
        return passed if result.verdict == "pass" else rejected
    if result.decision is None:
        return undecided
    return passed_by_hand if result.decision.verdict == "pass" else rejected_by_hand


def _narrowest(ranges: list[tuple[str, Range]]) -> dict[str, Range]:
    """A measurement may have a limit of its product's, and another that holds for all."""
    narrowest: dict[str, Range] = {}
    for name, allowed in ranges:
        both = (allowed, narrowest.get(name, allowed))
        least = max((own.min for own in both if own.min is not None), default=None)
        most = min((own.max for own in both if own.max is not None), default=None)
        narrowest[name] = allowed.model_copy(update={"min": least, "max": most})
    return narrowest


def _change_in_words(change: Change) -> list[str]:
    before, after = (_by_subject(change.subject, side) for side in (change.old, change.new))
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    return [f"{name}: from {before.get(name, 'none')} to {after.get(name, 'none')}" for name in changed]


def _by_subject(subject: str, logged: Any) -> dict[str, str]:
    if subject == "calibration":
        return {"Calibration": logged} if logged else {}
    if subject == "models":
        return {f"Model {name}": identity for name, identity in (logged or {}).items()}
    if subject == "only_for":
        return {f"Products of the model {name}": ", ".join(products) for name, products in (logged or {}).items()}
    limits = Limits.model_validate(logged or {})
    words = (
        {"Box": f"{limits.box.length_mm:g} x {limits.box.width_mm:g} mm ± {limits.box.tolerance_pct:g} %"}
        if limits.box
        else {}
    )
    for product, own in limits.limits.items():
        words |= {f"Limits of {product}": "measure only"} if own.measure_only else {}
        for name, allowed in own.ranges.items():
            how = ", without its interval" if allowed.use_interval is False else ""
            words[f"Limit of {product}, {name}"] = range_in_words(allowed) + how
    return words
