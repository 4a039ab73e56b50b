"""Starts a station's parts in order, and stops them in reverse."""

import fcntl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from inline.errors import UserError
from inline.files.config import StationConfig, StationFolder
from inline.station.hardware import Hardware
from inline.station.setup import load_setup
from inline.station.station import Station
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


@contextmanager
def running_station(folder: StationFolder, config: StationConfig) -> Iterator[Station]:
    with ExitStack() as stack:
        stack.enter_context(sole_use(folder))
        setup, hardware = load_setup(folder, config), Hardware(folder, config)
        database = stack.enter_context(closing(Database(folder.database, hardware.origin)))
        station = Station(hardware, setup, database)
        station.start()
        stack.callback(station.stop)
        station.rig = stack.enter_context(hardware.running(station.submit))
        if config.trigger.interval_s:
            stack.enter_context(every(config.trigger.interval_s, station.trigger))
        yield station
