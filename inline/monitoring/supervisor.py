"""Turns what is wrong into alarms. It runs on a thread of its own, so that it cannot hold up the line."""

from inline.config.station import StationConfig
from inline.domain.alarm import Cause
from inline.domain.clock import Clock
from inline.monitoring.alarms import Alarms
from inline.monitoring.health import Monitored
from inline.monitoring.product_drift import ProductDrift

STARTING_S = 5  # devices get this long to connect before their absence is an alarm


class Supervisor:
    def __init__(
        self, station: Monitored, config: StationConfig, alarms: Alarms, drift: ProductDrift, clock: Clock
    ) -> None:
        self._station = station
        self._max_idle_s = config.instrument.max_idle_s
        self._alarms = alarms
        self._drift = drift
        self._clock = clock
        self._started_s = clock.monotonic()
        self._belt_running_since_s: float | None = None

    def set_belt(self, running: bool) -> None:
        if not running:
            self._belt_running_since_s = None
        elif self._belt_running_since_s is None:
            self._belt_running_since_s = self._clock.monotonic()

    def check_alarms(self) -> None:
        self._drift.follow()
        self._alarms.update(self._drift.causes() | self._station.instrument_causes() | self._station_causes())

    def _station_causes(self) -> dict[str, Cause]:
        status = self._station.status()
        health = self._station.health()
        now_s = self._clock.monotonic()
        causes = {}
        if status.faults and now_s - self._started_s > STARTING_S:
            words = f"No part can pass: {'; '.join(status.faults)}"
            causes["fault"] = Cause("station", "high", words, "Call maintenance.")
        if health.recording_problem:
            causes["recording"] = Cause("station", "low", "Parts are not being recorded", health.recording_problem)
        belt_since_s = self._belt_running_since_s
        if belt_since_s is not None and status.state != "halted":
            idle_s = now_s - max(health.last_trigger_s, belt_since_s)
            if idle_s > self._max_idle_s:
                words = f"The belt runs, but nothing has triggered for {idle_s:.0f} s"
                causes["triggers"] = Cause("instrument", "high", words, "Clean the photo-eye, and check its cable.")
        return causes
