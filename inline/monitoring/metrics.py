"""The metrics that the inspection loop counts."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from inline.domain.reasons import Reason

SECONDS = (0.002, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.parts = Counter("inline_parts", "Results stored", ["verdict", "reason_code"], registry=registry)
        self.stages = Histogram(
            "inline_stage_seconds", "Time a part spends", ["stage"], buckets=SECONDS, registry=registry
        )
        for reason in Reason:
            self.parts.labels(reason.verdict, reason.name)
