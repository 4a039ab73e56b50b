"""Builds a station with everything around it, starts them in order, and stops them in reverse."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol

from inline.commissioning.jobs import CalibrationJob, QualityJob
from inline.commissioning.operator import Operator
from inline.connect.extras import check_extras
from inline.connect.plc.handshake import Handshake
from inline.connect.webhook import Webhook
from inline.domain.clock import SYSTEM_CLOCK, Clock
from inline.errors import UserError
from inline.files.journal import open_journal
from inline.monitoring.alarms import Alarms
from inline.monitoring.metrics import Metrics
from inline.monitoring.product_drift import ProductDrift
from inline.monitoring.supervisor import Supervisor
from inline.station.hardware import Hardware
from inline.station.rescue import sort_out_database_files
from inline.station.retention import ResultRetention
from inline.station.setup_checks import load_setup
from inline.station.station import Station
from inline.store import Store, StoreError, unusable
from inline.training.job import TrainingJob

if TYPE_CHECKING:
    from inline.connect.mqtt.sender import MqttSender

log = logging.getLogger(__name__)

ALARM_CHECK_S = 0.25
CHARTING_S = 0.25
HOUSEKEEPING_S = 0.5
DELETION_S = 0.25  # each time deletes a page at most


class Simulation(Protocol):
    """What a simulated line adds to a service. `inline.demo` has it, and a real line has none."""

    @property
    def switches(self) -> Mapping[str, bool]: ...

    def set_switches(self, switches: Mapping[str, bool]) -> None: ...

    def follow(self, station: Station, drift: ProductDrift) -> None:
        """Called once, before the station runs."""

    def operator(self, person: Operator) -> Operator:
        """An operator who lays simulated plates and parts, once the person has been asked."""


@dataclass(frozen=True)
class Line:
    hardware: Hardware
    simulation: Simulation | None = None

    def operator(self, person: Operator) -> Operator:
        return self.simulation.operator(person) if self.simulation else person


@dataclass(frozen=True)
class Service:
    station: Station
    store: Store
    clock: Clock
    alarms: Alarms
    drift: ProductDrift
    supervisor: Supervisor
    metrics: Metrics
    plc: Handshake
    calibration: CalibrationJob
    quality: QualityJob
    training: TrainingJob
    simulation: Simulation | None


@contextmanager
def running_service(
    line: Line, clock: Clock = SYSTEM_CLOCK, feed_watchdog: Callable[[], None] = lambda: None
) -> Iterator[Service]:
    folder, config, origin = line.hardware.folder, line.hardware.config, line.hardware.origin
    with ExitStack() as stack:
        stack.enter_context(folder.sole_use())
        check_extras(config)
        setup = load_setup(folder, config)
        sort_out_database_files(folder, clock)
        store = stack.enter_context(closing(Store(folder.database, origin, clock)))
        journal = open_journal(folder.journal)
        url = str(config.alarms.webhook) if config.alarms.webhook else None
        try:
            webhook = stack.enter_context(closing(Webhook(url, config.name, origin, store)))
            alarms = Alarms(store, journal, config.alarms.off_delay_s, clock)
            alarms.subscribe(webhook.send)
            mqtt = _mqtt_sender(line.hardware, store, alarms, clock)
            station = Station(line.hardware, setup, store, journal, alarms.report, clock, feed_watchdog)
        except StoreError as error:
            raise unusable(folder.database, error) from None

        drift = ProductDrift(store, config.drift, lambda: station.busy)
        supervisor = Supervisor(station, config, alarms, drift, lambda: webhook.dropped, store, clock)
        metrics = Metrics(station, alarms, folder.path, lambda: webhook.dropped)
        station.subscribe(supervisor.on_event)
        station.subscribe(metrics.on_event)
        plc = Handshake(station, store, journal, supervisor, clock)
        if line.simulation:
            line.simulation.follow(station, drift)

        if mqtt:  # it stops after the station, so that it can still send the last results
            supervisor.watch(mqtt.causes)
            stack.enter_context(mqtt.running(station))
        stack.callback(station.keep_house)
        stack.enter_context(station.running())
        stack.enter_context(plc.running())
        stack.enter_context(_every(ALARM_CHECK_S, "alarms", supervisor.check_alarms))
        stack.enter_context(_every(CHARTING_S, "charts", drift.follow))
        stack.enter_context(_every(HOUSEKEEPING_S, "housekeeping", station.keep_house))
        if days := config.recording.delete_results_after_days:
            retention = stack.enter_context(closing(ResultRetention(store, days, station.retention_clock, clock)))
            stack.enter_context(_every(DELETION_S, "deletion", retention.delete_a_page))
        if interval_s := config.trigger.interval_s:
            stack.enter_context(_every(interval_s, "timer", partial(_trigger_by_timer, station)))

        calibration, quality = CalibrationJob(station, line.operator), QualityJob(station, line.operator, store, clock)
        stack.callback(calibration.dialogue.close)
        stack.callback(quality.dialogue.close)
        training = stack.enter_context(closing(TrainingJob(folder)))
        yield Service(
            station,
            store,
            clock,
            alarms,
            drift,
            supervisor,
            metrics,
            plc,
            calibration,
            quality,
            training,
            line.simulation,
        )


def _mqtt_sender(hardware: Hardware, store: Store, alarms: Alarms, clock: Clock) -> "MqttSender | None":
    if (config := hardware.config.mqtt) is None:
        return None
    from inline.connect.mqtt.messages import Messages
    from inline.connect.mqtt.sender import MqttSender

    sender = MqttSender(hardware.folder, config, Messages.of(hardware.config, hardware.origin), store, clock)
    alarms.subscribe(sender.send_alarm)
    return sender


def _trigger_by_timer(station: Station) -> None:
    if not station.halted:
        with suppress(UserError):  # someone else has just triggered
            station.trigger()


@contextmanager
def _every(interval_s: float, name: str, job: Callable[[], None]) -> Iterator[None]:
    """Repeat a job on a thread of its own. It outlives failures such as a locked store, and logs each once."""
    stopping = threading.Event()

    def run() -> None:
        failure = None
        while not stopping.wait(interval_s):
            try:
                job()
                failure = None
            except Exception as error:
                if failure != str(error):
                    log.error("the %s thread is held up: %s", name, error, exc_info=not isinstance(error, StoreError))
                failure = str(error)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
