"""The report of a lot or a period, for an auditor or a customer."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain

from inline.config.folder import StationFolder
from inline.config.plant import PlantConfig
from inline.domain.checks import Check
from inline.domain.clock import SYSTEM_CLOCK
from inline.domain.limits import Limits, Range
from inline.domain.reasons import VALIDLY_MEASURED, Reason, Verdict
from inline.domain.release import RELEASE
from inline.domain.result import NotedResult, SetupIds
from inline.errors import UserError
from inline.reports.assessment import on_the_plants_clock
from inline.reports.distributions import Distribution
from inline.reports.kept_pictures import KeptPictures
from inline.reports.lot_means import lot_means
from inline.reports.page import page_text
from inline.reports.setup_changes import change_in_words
from inline.store import Store
from inline.store.filters import Filter
from inline.store.sums import Count, Sums
from models.core.training_set import Progress

MOST_PARTS, MOST_NOT_PASSED = 200_000, 20_000  # each of the latter has a picture
# By the verdict, and a person's decision.
OUTCOMES: dict[tuple[Verdict, Verdict | None], str] = {
    ("pass", None): "Passed",
    ("manual", "pass"): "Passed by a person",
    ("reject", None): "Rejected",
    ("manual", "reject"): "Rejected by a person",
    ("manual", None): "Not yet decided",
}
ALL_PRODUCTS, NOT_NAMED = "All", "Not named"


def reportable_counts(sums: Sums, wanted: Filter) -> list[Count]:
    """Those of the totals. It refuses what cannot be reported."""
    is_a_lot = wanted.lot and not (wanted.since or wanted.until)
    is_a_period = wanted.since and wanted.until and not wanted.lot
    if not (is_a_lot or is_a_period):
        raise UserError("A report is of a lot, or of a period. Give either the lot, or both of the times.")
    counts, _ = sums.by_lot(wanted)
    parts = sum(count.boxes for count in counts)
    not_passed = sum(count.boxes for count in counts if count.verdict != "pass")
    has = f"That {'lot' if wanted.lot else 'period'} has {parts:,} parts"
    if not parts:
        mend = "Check its name." if wanted.lot else "Check the times; a date alone means the start of that day."
        raise UserError(f"{has}. {mend}")
    if parts > MOST_PARTS or not_passed > MOST_NOT_PASSED:
        most = f"A report takes {MOST_PARTS:,} and {MOST_NOT_PASSED:,} at most"
        raise UserError(f"{has}, of which {not_passed:,} did not pass. {most}, so report shorter periods.")
    return counts


@dataclass
class _Outcomes:
    parts: Counter[str] = field(default_factory=Counter)
    kg: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    unweighed: int = 0
    on_hold: int = 0

    def add(self, count: Count) -> None:
        outcome = OUTCOMES[count.verdict, count.decision]
        self.parts[outcome] += count.boxes
        self.kg[outcome] += count.kg
        self.unweighed += count.boxes - count.weighed
        self.on_hold += count.on_hold


class LotReport:
    """It reads the same record as the history, the totals and the export: what the PLC was told, and later notes."""

    def __init__(self, folder: StationFolder, name: str, plant: PlantConfig, store: Store, wanted: Filter) -> None:
        self._folder = folder
        self._name = name
        self._zone = plant.time_zone
        self._store = store
        self._wanted = store.results.so_far(wanted)
        self._ranges = cache(self._read_ranges)
        self._by_product: defaultdict[str, _Outcomes] = defaultdict(_Outcomes)
        self._of_all = _Outcomes()
        self._distributions: defaultdict[tuple[str, str], Distribution] = defaultdict(Distribution)
        self._not_passed: list[NotedResult] = []
        self._setups: list[NotedResult] = []  # the first part under each
        self._origins: set[str] = set()
        self._local = partial(on_the_plants_clock, zone=self._zone)

        for count in reportable_counts(store.sums, self._wanted):
            self._by_product[count.product or NOT_NAMED].add(count)
            self._of_all.add(count)
        parts = (result for result in store.results.every(self._wanted) if result.counts)
        self._first = self._last = next(parts)
        self._earliest = self._latest = self._first.time  # a clock may have jumped
        for result in chain([self._first], parts):
            self._add(result)

    def page(self, progress: Progress) -> str:
        since, until = self._wanted.since or self._earliest, self._wanted.until or self._latest
        pictures = KeptPictures(self._folder)
        return page_text(
            "lot.html",
            title=f"Lot {self._first.lot}" if self._wanted.lot else f"{self._local(since)} to {self._local(until)}",
            station=self._name,
            other_origins=sorted(self._origins - {"live"}),
            period=(self._local(since), self._local(until), self._zone.key),
            release=RELEASE,
            written=self._local(SYSTEM_CLOCK.stamp()),
            outcomes=OUTCOMES.values(),
            by_product=[*sorted(self._by_product.items()), (ALL_PRODUCTS, self._of_all)],
            on_hold=self._of_all.on_hold,
            means=lot_means(self._store.sums, self._wanted),
            plots=dict(sorted(self._distributions.items())),
            not_passed=[(part, pictures.data_url(part)) for part in progress(self._not_passed, "Drawing")],
            holds=self._store.holds.on(self._wanted),
            checks=[
                (check, self._in_doubt(check))
                for check in self._store.checks.around(self._first.seq, self._last.seq, since, until)
            ],
            alarms=self._store.alarms.during(since, until),
            changes=[
                (change, change_in_words(change))
                for change in self._store.changes.during(since, until)
                if change.subject in SetupIds.model_fields
            ],
            setups=self._setups,
            local=self._local,
        )

    def _add(self, result: NotedResult) -> None:
        held = result.label if result.reason_code is Reason.mislabelled else result.product
        self._last = result
        self._earliest, self._latest = min(self._earliest, result.time), max(self._latest, result.time)
        self._origins.add(result.origin)
        if result.verdict != "pass":
            self._not_passed.append(result.model_copy(update={"objects": None}))
        if not self._setups or _judged_by(self._setups[-1]) != _judged_by(result):
            self._setups.append(result)
        if result.reason_code in VALIDLY_MEASURED | {Reason.withheld}:
            for name, allowed in self._ranges(result.limits, held).items():
                if name in result.measurements:
                    distribution = self._distributions[held or NOT_NAMED, name]
                    distribution.add(result.measurements[name], self._local(result.time), allowed)

    def _read_ranges(self, limits_id: str, product: str | None) -> dict[str, Range]:
        return Limits.model_validate(self._store.results.limits(limits_id) or {}).narrowest_ranges(product)

    def _in_doubt(self, check: Check) -> int:
        """How many of the report's parts it puts in doubt."""
        if check.in_doubt is None:
            return 0
        last_seq = min(check.in_doubt.last_seq, self._last.seq)
        counts, _ = self._store.sums.by_lot(
            replace(self._wanted, first_seq=check.in_doubt.first_seq, last_seq=last_seq)
        )
        return sum(count.boxes for count in counts)


def _judged_by(result: NotedResult) -> tuple[object, ...]:
    return result.release, result.calibration, result.models, result.limits, result.only_for
