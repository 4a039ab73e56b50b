"""All that watches the line and must not hold it up: charts, alarms and the webhook."""

import logging
import time
from datetime import UTC, datetime, timedelta

from inline.connect.webhook import Webhook
from inline.domain.clock import stamp
from inline.monitoring.alarms import Alarms, Cause
from inline.monitoring.product_drift import Drift
from inline.station.station import Station

log = logging.getLogger(__name__)

INTERVAL_S = 0.25
STARTING_S = 5  # devices get this long to connect before their absence is an alarm


class Supervisor:
    def __init__(self, station: Station) -> None:
        self._station, config = station, station.config
        url = config.alarms.webhook
        self.webhook = Webhook(str(url) if url else None, {"station": config.name, "origin": station.origin})
        self.alarms = Alarms(station.database, config.alarms.off_delay_s, self.webhook.send)
        self.drift = Drift(station.database, config.drift)
        self._started_s = time.monotonic()
        self._belt_running_since_s: float | None = None
        self._failure = ""

    def set_belt(self, running: bool) -> None:
        self._belt_running_since_s = (self._belt_running_since_s or time.monotonic()) if running else None

    def look(self) -> None:
        try:
            self.drift.follow()
            if days := self._station.config.recording.delete_results_after_days:
                self._station.results.delete_before(stamp(datetime.now(UTC) - timedelta(days)))
            watch = self._station.watch
            self.alarms.update(self.drift.causes() | (watch.causes() if watch else {}) | self._station_causes())
            self._failure = ""
        except Exception as error:  # such as a failing store, which the station reports as a fault
            if self._failure != str(error):
                log.exception("charts and alarms are held up")
            self._failure = str(error)

    def _station_causes(self) -> dict[str, Cause]:
        station, now_s, causes = self._station, time.monotonic(), {}
        if (faults := station.faults()) and now_s - self._started_s > STARTING_S:
            causes["fault"] = Cause("station", "high", f"No part can pass: {'; '.join(faults)}", "Call maintenance.")
        if problem := station.recorder.problem:
            causes["recording"] = Cause("station", "low", "Parts are not being recorded", problem)
        idle_s = now_s - max(station.last_trigger_s, self._belt_running_since_s or now_s)
        if not station.halted and idle_s > station.config.instrument.max_idle_s:
            words = f"The belt runs, but nothing has triggered for {idle_s:.0f} s"
            causes["triggers"] = Cause("instrument", "high", words, "Clean the photo-eye, and check its cable.")
        return causes
