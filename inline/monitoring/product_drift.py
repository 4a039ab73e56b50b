"""Control charts for each product. They follow the stored results, so a restart loses and repeats nothing."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from inline.config.plant import DriftConfig
from inline.domain.advice import on_product_drift
from inline.domain.alarm import Cause
from inline.domain.correction import INTERVAL_ENDS, RAW
from inline.domain.limits import EVERY_PRODUCT
from inline.domain.reasons import VALIDLY_MEASURED, Reason
from inline.domain.result import Result
from inline.errors import UserError
from inline.grading.workers import GivingWay
from inline.store import Store
from inline.store.filters import Filter
from inline.store.state import BASELINE, CHARTS, ChartsState, ChartState
from models.charts.monitor import QUIET_ROWS, Baseline, Monitor, learn_baseline
from models.core.errors import ModelError
from models.sieving.analysis import d_name, is_of_a_curve

RESULTS_AT_ONCE = 500
MOST_IN_A_BASELINE = 30_000  # of a longer period, the latest
PATIENCE_S = 3  # a line that never rests must still get its baseline
NOT_OF_THE_PRODUCT = ("unknown_pct", "fill_height_mm", "volume_l", "foreign_mm2", "foreign_px")


@dataclass
class _Chart:
    since_seq: int  # the first result that counts towards the baseline
    seen: int = 0
    cause: str | None = None
    quiet: int = 0
    baseline: Baseline | None = None
    monitor: Monitor | None = None
    largest_shift: tuple[str, float] | None = None  # of the latest alarm since the start

    def alarm(self) -> Cause | None:
        if self.cause is None:
            return None
        if self.largest_shift is None:
            return Cause(
                "product", "medium", self.cause, on_product_drift(self.baseline.names if self.baseline else [])
            )
        name, by = self.largest_shift
        return Cause("product", "medium", self.cause, on_product_drift([name]), {f"{name} {_way(by)}": abs(by)})

    def state(self) -> ChartState:
        of_the_monitor = self.monitor.state if self.monitor else None
        return ChartState(
            since_seq=self.since_seq, seen=self.seen, cause=self.cause, quiet=self.quiet, state=of_the_monitor
        )


class ProductDrift:
    """Parts without a product share the chart called "all"."""

    def __init__(self, store: Store, config: DriftConfig, is_grading: Callable[[], bool]) -> None:
        self._store = store
        self._is_grading = is_grading
        self._config = config
        self._lock = threading.Lock()
        self._seq, self._charts = self._load()

    def follow(self) -> None:
        """Chart the results that have been stored since the last call."""
        with self._lock:
            new = self._store.results.after(self._seq, RESULTS_AT_ONCE)
            if not new:
                return
            try:
                for result in filter(_is_chartable, new):
                    self._add(result)
                self._seq = new[-1].seq
                with self._store.transaction(synced=False):  # after a power cut, they are simply charted again
                    self._save()
            except BaseException:
                self._seq, self._charts = self._load()  # so that the next call charts them once, and not twice
                raise

    def causes(self) -> dict[str, Cause]:
        return {f"drift {product}": cause for product, chart in list(self._charts.items()) if (cause := chart.alarm())}

    def has_baseline(self, product: str) -> bool:
        chart = self._charts.get(product)
        return bool(chart and chart.baseline)

    def baselines(self) -> dict[str, dict[str, Any]]:
        """By product: the parts in its baseline, and each measurement's low, centre and high."""
        return {product: self._described(chart) for product, chart in list(self._charts.items())}

    def set_baseline(self, product: str, since: str | None, until: str | None, who: str) -> None:
        """From a chosen period or, without one, from the parts to come."""
        with self._lock:
            old = self.baselines().get(product)
            chart = _Chart(self._seq + 1)
            if since:
                try:
                    self._learn(product, chart, Filter(since, until))
                except ModelError as error:
                    raise UserError(f"That period gives no baseline for {product}: {error}.") from None
            self._charts[product] = chart
            with self._store.transaction():
                self._save()
                self._store.changes.add(who, f"baseline of {product}", old, self._described(chart))

    def _described(self, chart: _Chart) -> dict[str, Any]:
        if (baseline := chart.baseline) is None:
            return {"parts": chart.seen, "needs": self._config.baseline_parts, "bands": {}}
        return {"parts": baseline.rows, "bands": {name: baseline.band(name) for name in baseline.names}}

    def _add(self, result: Result) -> None:
        product = result.product or EVERY_PRODUCT
        chart = self._charts.setdefault(product, _Chart(result.seq))
        if chart.monitor is None or chart.baseline is None:
            self._count_towards_baseline(product, chart, result)
            return
        # A mislabelled part is charted too, if it has all of the baseline's measurements.
        if not result.measurements.keys() >= set(chart.baseline.names):
            return
        point = chart.monitor.update(result.measurements)
        chart.quiet = 0 if point.alarm else chart.quiet + 1
        if point.alarm:
            shifts = (f"{name} {_way(by)} {abs(by):.2g}" for name, by in point.contributors[:3])
            chart.largest_shift = next(iter(point.contributors), None)
            chart.cause = f"{'The product' if product == EVERY_PRODUCT else product} has drifted: {', '.join(shifts)}"
        elif chart.quiet >= QUIET_ROWS:
            chart.cause = None

    def _count_towards_baseline(self, product: str, chart: _Chart, result: Result) -> None:
        if _is_fit_for_a_baseline(result):
            chart.seen += 1
        if chart.seen >= self._config.baseline_parts:
            first = self._store.results.get(chart.since_seq) or result
            try:
                self._learn(product, chart, Filter(since=first.time, last_seq=result.seq))
            except ModelError:  # try again with the parts to come
                chart.since_seq = result.seq
                chart.seen = 0

    def _learn(self, product: str, chart: _Chart, period: Filter) -> None:
        of_the_product = replace(period, graded_as=None if product == EVERY_PRODUCT else product)
        rows = [
            result.measurements
            for result in reversed(self._store.results.history(of_the_product, MOST_IN_A_BASELINE))
            if _is_fit_for_a_baseline(result) and (result.product or EVERY_PRODUCT) == product
        ]
        names = [name for name in rows[-1] if self._is_charted(name)] if rows else []
        if not names:
            raise ModelError("it has no graded parts with a measurement to chart")
        values = np.array([[row[name] for name in names] for row in rows if row.keys() >= set(names)])
        # Every part feeds one chart, so this rate a part holds for the whole station.
        false_alarm_rate = self._config.false_alarms_per_shift / self._config.parts_per_shift
        # The first baseline loads SciPy's statistics, which would delay the parts of a whole second.
        with GivingWay(self._is_grading, PATIENCE_S).between_calls():
            chart.baseline = learn_baseline(names, values, false_alarm_rate)
        chart.monitor = Monitor(chart.baseline)
        self._store.state.set(BASELINE.of(product=product), chart.baseline.to_json())

    def _is_charted(self, name: str) -> bool:
        if self._config.measurements:
            return name in self._config.measurements
        # The points of a grading curve move together, and many never move.
        is_redundant = (is_of_a_curve(name) and name != d_name(50)) or name.startswith("outlined_")
        return name not in NOT_OF_THE_PRODUCT and not name.endswith((*INTERVAL_ENDS, RAW)) and not is_redundant

    def _load(self) -> tuple[int, dict[str, _Chart]]:
        saved = self._store.state.get(CHARTS) or ChartsState(seq=0, products={})
        charts = {}
        for product, state in saved.products.items():
            chart = charts[product] = _Chart(state.since_seq, state.seen, state.cause, state.quiet)
            if state.state is not None and (baseline := self._store.state.get(BASELINE.of(product=product))):
                chart.baseline = Baseline.from_json(baseline)
                chart.monitor = Monitor(chart.baseline, state.state)
        return saved.seq, charts

    def _save(self) -> None:
        products = {product: chart.state() for product, chart in self._charts.items()}
        self._store.state.set(CHARTS, ChartsState(seq=self._seq, products=products))


def _way(shift: float) -> str:
    return "up" if shift > 0 else "down"


def _is_chartable(result: Result) -> bool:
    """A number from a drifting instrument must not be blamed on the product."""
    return result.reason_code in VALIDLY_MEASURED and result.steady


def _is_fit_for_a_baseline(result: Result) -> bool:
    return _is_chartable(result) and result.reason_code is not Reason.mislabelled
