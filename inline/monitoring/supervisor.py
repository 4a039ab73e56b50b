"""Turns what is wrong into alarms. It runs on a thread of its own, so that it cannot hold up the line."""

from collections.abc import Callable
from dataclasses import replace

from inline.config.station import StationConfig
from inline.domain.advice import ON_FAULTS, ON_MANUAL_PARTS
from inline.domain.alarm import Cause
from inline.domain.clock import Clock
from inline.domain.events import Event, ResultPublished
from inline.domain.reasons import Reason
from inline.domain.result import Result
from inline.monitoring.alarms import Alarms
from inline.monitoring.health import Monitored
from inline.monitoring.lasting_labels import LastingLabels
from inline.monitoring.manual_parts import LATEST_PARTS, ManualParts
from inline.monitoring.product_drift import ProductDrift
from inline.store import Store

STARTING_S = 5  # devices get this long to connect before their absence is an alarm
RISE_COUNTS_FOR_S = 60

# By the key of its alarm. Each is counted, and its words take the count.
MISHAPS = {
    "lost": Cause(
        "station", "high", "Triggers that got no result: {}", "Inspect those parts by hand. The log has the cause."
    ),
    "announcements": Cause(
        "station",
        "medium",
        "Announced ids that expired unused: {}",
        "Look for those boxes. Check the photo-eye, and how long before its trigger each id is sent.",
    ),
    "ids missed": Cause(
        "station", "medium", "Boxes that came without an id: {}", "Check the scanner or the PLC, and its network."
    ),
    "webhook": Cause(
        "station", "medium", "Alarms that the webhook never took: {}", "Check its receiver. This page has them all."
    ),
    "withheld": Cause(
        "station", "medium", "Passes that the PLC had to read as manual: {}", "Decide on them in the review queue."
    ),
    "overrun": Cause(
        "station",
        "medium",
        "The PLC fell so far behind that it never read some results",
        "Check its connection, and what became of the boxes meanwhile.",
    ),
}


class _Rise:
    """Follows a count of mishaps."""

    def __init__(self) -> None:
        self._count = 0
        self._count_before = 0
        self._rose_s = float("-inf")

    def lately(self, count: int, now_s: float) -> int:
        """By how much it has risen since it last stood still for a while."""
        if now_s - self._rose_s > RISE_COUNTS_FOR_S:
            self._count_before = self._count
        if count > self._count:
            self._count, self._rose_s = count, now_s
        return self._count - self._count_before


class Supervisor:
    def __init__(
        self,
        station: Monitored,
        config: StationConfig,
        alarms: Alarms,
        drift: ProductDrift,
        dropped_posts: Callable[[], int],
        store: Store,
        clock: Clock,
    ) -> None:
        self._station = station
        self._max_idle_s = config.instrument.max_idle_s
        self._alarms = alarms
        self._drift = drift
        self._dropped_posts = dropped_posts
        self._clock = clock
        self._started_s = clock.monotonic()
        self._belt_running_since_s: float | None = None
        earlier = _latest_results(store)
        self._manual_parts = ManualParts(earlier)
        self._lasting_labels = LastingLabels(station.lasting_troubles, earlier)
        self._withheld_passes = 0
        self._overruns = 0
        self._watched: list[Callable[[], dict[str, Cause]]] = []
        self._rises = {key: _Rise() for key in MISHAPS}

    def watch(self, causes: Callable[[], dict[str, Cause]]) -> None:
        """`causes` tells what is wrong with a connection to another system, by the key of its alarm."""
        self._watched.append(causes)

    def on_event(self, event: Event) -> None:
        if isinstance(event, ResultPublished):
            self._manual_parts.add(event.result)
            self._lasting_labels.add(event.result)

    def count_withheld(self) -> None:
        """The PLC was told `manual` of a pass."""
        self._withheld_passes += 1

    def count_overrun(self) -> None:
        """The PLC has gone on past results that it never read."""
        self._overruns += 1

    def set_belt(self, running: bool) -> None:
        if not running:
            self._belt_running_since_s = None
        elif self._belt_running_since_s is None:
            self._belt_running_since_s = self._clock.monotonic()

    def check_alarms(self) -> None:
        unwatched = self._station.unwatched_causes() | ({"fault"} if self._is_starting else set())
        causes = self._drift.causes() | self._station.instrument_causes() | self._station_causes()
        for watched in self._watched:
            causes |= watched()
        self._alarms.update(causes | self._lasting_labels.causes(), unwatched)

    @property
    def _is_starting(self) -> bool:
        return self._clock.monotonic() - self._started_s <= STARTING_S

    def _station_causes(self) -> dict[str, Cause]:
        status = self._station.status()
        health = self._station.health()
        now_s = self._clock.monotonic()
        causes = {}
        if status.faults and not self._is_starting:
            words = f"No part can pass: {'; '.join(status.faults)}"
            faults = status.fault_details
            action = " ".join(dict.fromkeys(ON_FAULTS[fault.code] for fault in faults))
            causes["fault"] = Cause(
                "station", "high", words, action, {fault.device or fault.code: 1 for fault in faults}
            )
        if manual := self._manual_parts.cause:
            causes["manual"] = manual
        counts = {
            "lost": health.lost_results,
            "announcements": health.expired_announcements,
            "ids missed": health.ids_missed,
            "webhook": self._dropped_posts(),
            "withheld": self._withheld_passes,
            "overrun": self._overruns,
        }
        for key, mishap in MISHAPS.items():
            if count := self._rises[key].lately(counts[key], now_s):
                causes[key] = replace(mishap, cause=mishap.cause.format(count), sizes={key: count})
        if health.database_damage:
            words = f"The database is damaged: {health.database_damage}"
            causes["database"] = Cause("station", "high", words, "Check the disk, and restore a backup.")
        for product, name in health.outdated_corrections:
            words = f"The correction of {name} for {product} was made for another model, so those parts are manual"
            causes[f"correction {product} {name}"] = Cause(
                "station", "high", words, ON_MANUAL_PARTS[Reason.outdated_correction]
            )
        if health.recording_problem:
            causes["recording"] = Cause("station", "low", "Parts are not being recorded", health.recording_problem)
        belt_since_s = self._belt_running_since_s
        if belt_since_s is not None and status.state != "halted":
            idle_s = now_s - max(health.last_trigger_s, belt_since_s)
            if idle_s > self._max_idle_s:
                words = f"The belt runs, but nothing has triggered for {idle_s:.0f} s"
                causes["triggers"] = Cause("instrument", "high", words, "Clean the photo-eye, and check its cable.")
        return causes


def _latest_results(store: Store) -> list[Result]:
    """Enough to tell whether a run of `manual` parts was going on when the station stopped."""
    latest = store.results.latest()
    enough = 5 * LATEST_PARTS
    return store.results.after(latest.seq - enough, enough) if latest else []
