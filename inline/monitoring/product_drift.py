"""Control charts for each product. They follow the stored results, so a restart loses and repeats nothing."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from inline.config.plant import DriftConfig
from inline.errors import UserError
from inline.monitoring.alarms import Cause
from inline.store.changes import log_change
from inline.store.database import Database
from inline.store.results import Filter, Result, Results, product_of
from models.charts.monitor import QUIET_ROWS, Baseline, Monitor, learn_baseline
from models.core.errors import ModelError

NO_PRODUCT = "all"
NOT_OF_THE_PRODUCT = ("unknown_pct", "fill_height_mm", "volume_l", "foreign_mm2", "foreign_px")


@dataclass
class _Chart:
    since_seq: int  # where the first run began
    seen: int = 0
    monitor: Monitor | None = None
    baseline: Baseline | None = None
    cause: str | None = None
    quiet: int = 0


class Drift:
    def __init__(self, database: Database, config: DriftConfig) -> None:
        self._database, self._results, self._config = database, Results(database), config
        self._lock = threading.Lock()
        self._load()

    def _load(self) -> None:
        saved = self._database.fact("charts", {"seq": 0, "products": {}})
        self._seq: int = saved["seq"]
        self._charts: dict[str, _Chart] = {}
        for product, each in saved["products"].items():
            chart = self._charts[product] = _Chart(
                each["since_seq"], each["seen"], cause=each["cause"], quiet=each["quiet"]
            )
            if each["state"] is not None:
                chart.baseline = Baseline.from_json(self._database.fact(f"baseline {product}"))
                chart.monitor = Monitor(chart.baseline, each["state"])

    def follow(self) -> None:
        with self._lock:
            if not (new := self._results.after(self._seq, 500)):
                return
            try:
                for result in filter(_is_chartable, new):
                    self._add(result)
                self._seq = new[-1]["seq"]
                self._save()
            except BaseException:
                self._load()
                raise

    def causes(self) -> dict[str, Cause]:
        action = "Check the raw material and the cutting. If the change is meant, set a new baseline."
        charts = list(self._charts.items())
        return {
            f"drift {name}": Cause("product", "medium", chart.cause, action) for name, chart in charts if chart.cause
        }

    def describe(self) -> dict[str, Any]:
        return {
            product: {
                "parts": chart.baseline.rows,
                "bands": {name: chart.baseline.band(name) for name in chart.baseline.names},
            }
            if chart.baseline
            else {"parts": chart.seen, "needs": self._config.baseline_parts, "bands": {}}
            for product, chart in list(self._charts.items())
        }

    def set_baseline(self, product: str, since: str | None, until: str | None, who: str) -> None:
        """From a chosen period or, without one, from the parts to come."""
        with self._lock:
            old, chart = self.describe().get(product), _Chart(self._seq + 1)
            if since:
                try:
                    self._learn(product, chart, Filter(since, until))
                except ModelError as error:
                    raise UserError(f"That period gives no baseline for {product}: {error}.") from None
            self._charts[product] = chart
            self._save()
            with self._database.writing() as db:
                log_change(db, who, f"baseline of {product}", old, self.describe()[product])

    def _add(self, result: Result) -> None:
        product, measurements = product_of(result) or NO_PRODUCT, result["measurements"]
        chart = self._charts.setdefault(product, _Chart(result["seq"]))
        if chart.monitor is None or chart.baseline is None:
            chart.seen += result["reason_code"] != "mislabelled"
            if chart.seen >= self._config.baseline_parts:
                first = self._results.get(chart.since_seq) or result
                try:
                    self._learn(product, chart, Filter(first["time"]), result["seq"])
                except ModelError:
                    chart.since_seq, chart.seen = result["seq"], 0
        elif measurements.keys() >= set(
            chart.baseline.names
        ):  # over-fat lean trim counts, and ribs in its place do not
            point = chart.monitor.update(measurements)
            chart.quiet = 0 if point.alarm else chart.quiet + 1
            if point.alarm:
                shifts = (f"{name} {'up' if by > 0 else 'down'} {abs(by):.2g}" for name, by in point.contributors[:3])
                chart.cause = f"{'The product' if product == NO_PRODUCT else product} has drifted: {', '.join(shifts)}"
            elif chart.quiet >= QUIET_ROWS:
                chart.cause = None

    def _learn(self, product: str, chart: _Chart, period: Filter, last_seq: int = 2**63 - 1) -> None:
        rows = [
            each["measurements"]
            for each in self._results.every(period)
            if _is_chartable(each) and each["reason_code"] != "mislabelled" and each["seq"] <= last_seq
            if (product_of(each) or NO_PRODUCT) == product
        ]
        wanted = self._config.measurements
        names = [
            name
            for name in (rows[-1] if rows else ())
            if (name in wanted if wanted else name not in NOT_OF_THE_PRODUCT and not name.endswith(("_low", "_high")))
        ]
        if not names:
            raise ModelError("it has no graded parts with a measurement to chart")
        values = np.array([[row[name] for name in names] for row in rows if row.keys() >= set(names)])
        # Every part feeds one chart, so this rate a part holds for the whole station.
        chart.baseline = learn_baseline(
            names, values, self._config.false_alarms_per_shift / self._config.parts_per_shift
        )
        chart.monitor = Monitor(chart.baseline)
        self._database.set_fact(f"baseline {product}", chart.baseline.to_json())

    def _save(self) -> None:
        products = {
            product: {name: getattr(chart, name) for name in ("since_seq", "seen", "cause", "quiet")}
            | {"state": chart.monitor.state if chart.monitor else None}
            for product, chart in self._charts.items()
        }
        self._database.set_fact("charts", {"seq": self._seq, "products": products})


def _is_chartable(result: Result) -> bool:
    """A number from a drifting instrument must not be blamed on the product."""
    return bool(result["verdict"] != "manual" and result["steady"])
