"""The station's Prometheus metrics."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from inline.grading.reasons import Reason
from inline.store.results import Result

SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._parts = Counter("inline_parts", "Results stored", ["verdict", "reason_code"], registry=registry)
        self._latency = Histogram("inline_latency_seconds", "Last frame to verdict", buckets=SECONDS, registry=registry)
        self.queue_depth = Gauge("inline_queue_depth", "Captures that wait to be graded", registry=registry)
        self.faults = Gauge("inline_faults", "Faults that keep parts from passing", registry=registry)
        for reason in Reason:
            self._parts.labels(reason.verdict, reason.name)

    def count(self, result: Result) -> None:
        self._parts.labels(result["verdict"], result["reason_code"]).inc()
        self._latency.observe(result["latency_ms"] / 1000)
