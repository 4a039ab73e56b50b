"""Starts a station's parts in order, and stops them in reverse."""

import fcntl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.demo.scenarios import DemoScenarios
from inline.errors import UserError
from inline.monitoring.supervisor import INTERVAL_S, Supervisor
from inline.station.devices import Devices
from inline.station.hardware import Hardware
from inline.station.setup_checks import load_setup
from inline.station.setup_history import SetupHistory
from inline.station.station import Station
from inline.station.washdown import Washdown
from inline.store.database import Database


@contextmanager
def sole_use(folder: StationFolder) -> Iterator[None]:
    """The kernel lets go of this lock however the process ends."""
    with (folder.path / ".lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another process is using the station {folder.path}. Stop it first.") from None
        yield


@contextmanager
def every(interval_s: float, job: Callable[[], object]) -> Iterator[None]:
    stopping = threading.Event()

    def run() -> None:
        while not stopping.wait(interval_s):
            with suppress(UserError):
                job()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


@dataclass(frozen=True)
class Service:
    station: Station
    supervisor: Supervisor
    changer: SetupHistory
    washdown: Washdown
    mischief: DemoScenarios
    devices: Devices

    def status(self) -> dict[str, Any]:
        station = self.station
        faults, running = station.faults(), station.labels.running
        return {
            "name": station.config.name,
            "state": station.state,
            "origin": station.origin,
            "faults": faults,
            "latest_seq": station.latest_seq or None,
            "product": running.expected_product,
            "lot": running.lot,
            "heartbeat": station.heartbeat,
            "waiting": station.queue_depth,
            "lost_results": station.publisher.lost,
            "unrecorded_parts": station.recorder.missed,
            **station.setup.ids(),
        }


@contextmanager
def running_service(
    folder: StationFolder, config: StationConfig, alive: Callable[[], None] = lambda: None
) -> Iterator[Service]:
    with ExitStack() as stack:
        stack.enter_context(sole_use(folder))
        setup, hardware = load_setup(folder, config), Hardware(folder, config)
        database = stack.enter_context(closing(Database(folder.database, hardware.origin)))
        station = Station(hardware, setup, database, alive)
        supervisor = Supervisor(station)
        washdown, mischief = Washdown(station), DemoScenarios(station, supervisor.drift)
        service = Service(
            station, supervisor, SetupHistory(station), washdown, mischief, Devices(station, washdown.apply)
        )
        stack.callback(supervisor.webhook.stopping.set)
        station.start()
        stack.callback(station.stop)
        stack.callback(service.devices.stop)
        service.devices.start()
        stack.enter_context(every(INTERVAL_S, supervisor.look))
        if config.trigger.interval_s:
            stack.enter_context(every(config.trigger.interval_s, lambda: None if station.halted else station.trigger()))
        yield service
