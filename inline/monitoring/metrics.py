"""A station's metrics, for Prometheus. No label holds a product, lot or part id, so their number stays bounded."""

import shutil
from collections import Counter as Tally
from collections.abc import Callable, Iterator
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from inline.domain.alarm import KINDS, PRIORITIES
from inline.domain.events import Event, ResultPublished
from inline.domain.reasons import Reason
from inline.monitoring.alarms import Alarms
from inline.monitoring.health import BandHealth, Monitored

SECONDS = (0.002, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)


class Metrics(Collector):
    """Results are counted as they are published. All else is read off the station when Prometheus asks."""

    def __init__(self, station: Monitored, alarms: Alarms, folder: Path, dropped_webhooks: Callable[[], int]) -> None:
        self._station = station
        self._alarms = alarms
        self._folder = folder
        self._dropped_webhooks = dropped_webhooks
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._parts = Counter("inline_parts", "Results stored", ["verdict", "reason_code"], registry=self._registry)
        self._stages = Histogram(
            "inline_stage_seconds", "Time a part spends", ["stage"], buckets=SECONDS, registry=self._registry
        )
        for reason in Reason:  # so that a rule sees the first of each as a rise
            self._parts.labels(reason.verdict, reason)
        self._registry.register(self)

    def as_text(self) -> bytes:
        return generate_latest(self._registry)

    def on_event(self, event: Event) -> None:
        if not isinstance(event, ResultPublished):
            return
        self._parts.labels(event.result.verdict, event.result.reason_code).inc()
        if times := event.times:
            self._stages.labels("queue").observe(times.taken_up_s - times.captured_s)
            self._stages.labels("measure").observe(times.graded_s - times.taken_up_s)
            self._stages.labels("store").observe(times.published_s - times.graded_s)
            self._stages.labels("total").observe(times.published_s - times.captured_s)

    def collect(self) -> Iterator[Metric]:
        status = self._station.status()
        health = self._station.health()
        for name, meaning, value in (
            ("queue_depth", "Captures that wait to be graded", status.waiting),
            ("faults", "Faults that keep parts from passing", len(status.faults)),
            ("disk_free_bytes", "Free space in the station's folder", shutil.disk_usage(self._folder).free),
        ):
            yield GaugeMetricFamily(f"inline_{name}", meaning, value)
        for name, meaning, value in (
            ("lost_frames", "Frames that were missing or broken", health.lost_frames),
            ("discarded_frames", "Frames that were late or doubled", health.discarded_frames),
            ("lost_results", "Triggers that got no result", status.lost_results),
            ("unrecorded_parts", "Parts that could not be recorded", status.unrecorded_parts),
            ("expired_announcements", "Announced parts that never came", health.expired_announcements),
            ("dropped_webhooks", "Alarms that the webhook never took", self._dropped_webhooks()),
        ):
            yield CounterMetricFamily(f"inline_{name}", meaning, value)
        yield from _band_metrics(health.bands)
        yield self._active_alarms()

    def _active_alarms(self) -> Metric:
        active = (alarm for alarm in self._alarms.current() if alarm.state in ("unacknowledged", "acknowledged"))
        counts = Tally((alarm.kind, alarm.priority) for alarm in active)
        metric = GaugeMetricFamily("inline_active_alarms", "Neither returned nor shelved", labels=["kind", "priority"])
        for kind in KINDS:
            for priority in PRIORITIES:
                metric.add_metric([kind, priority], counts[kind, priority])
        return metric


def _band_metrics(bands: list[BandHealth]) -> tuple[Metric, Metric]:
    up = GaugeMetricFamily("inline_camera_up", "Whether a band's camera is connected", labels=["band"])
    light = GaugeMetricFamily("inline_band_brightness_ratio", "Of the reference, against its baseline", labels=["band"])
    for band in bands:
        labels = [f"{band.wavelength_nm:g}"]
        up.add_metric(labels, band.camera_fault is None)
        if band.drift:
            light.add_metric(labels, band.drift.brightness)
    return up, light
