"""The source of a station that watches a folder: whatever arrives there is graded once, when it is complete.

A result is stored together with the note that its file has been graded. So after a kill, a file either has its result,
or is graded again.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from drivers.capture import DeviceFault
from drivers.rigs.watched import Entry, WatchedFolder
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.domain.clock import Clock
from inline.domain.reasons import Reason
from inline.domain.result import Arrival
from inline.domain.setup import Setup
from inline.grading.parts import PartReader
from inline.station.measuring_process import MeasuredPart, MeasuringProcess
from inline.store import Store, StoreError

log = logging.getLogger(__name__)

POLL_S = 0.25
STOPPING_S = 5  # a share that has gone can hold a call for minutes
GROWN = 1.001  # more than by a file of corrections


@dataclass(frozen=True)
class Arrived:
    arrival: Arrival
    part: MeasuredPart
    setup: Setup  # that measured it
    taken_up_s: float


class Intake:
    def __init__(
        self,
        folder: StationFolder,
        config: StationConfig,
        setup_if_ready: Callable[[], Setup | None],
        deliver: Callable[[Arrived], None],
        store: Store,
        clock: Clock,
    ) -> None:
        """Files wait while `setup_if_ready` gives none."""
        assert config.watch
        self._config = config.watch
        self._deadline_s = config.deadline_ms / 1000
        self._watched = WatchedFolder(folder.file(config.watch.folder))
        self._setup_if_ready = setup_if_ready
        self._deliver = deliver
        self._store = store
        self._clock = clock
        self._process: tuple[Setup, MeasuringProcess] | None = None
        self._delivered: dict[str, Arrival] = {}  # by key, the latest; the store may not have it yet
        self._unreadable: set[str] = set()  # the keys of those that have been tried once
        self._graded_sizes: dict[str, int] = {}  # of folders, by name
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="intake", daemon=True)
        self.faults: list[DeviceFault] = []
        self.grown = 0  # folders that got more files after they had been graded

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """What is being measured is left for the next start."""
        self._stopping.set()
        self._thread.join(STOPPING_S)
        if self._process:
            self._process[1].kill()

    def _run(self) -> None:
        while not self._stopping.wait(POLL_S):
            try:
                self._take_what_is_complete()
                self.faults = []
            except Exception as error:
                if not self.faults:
                    log.error("the watched folder: %s", error, exc_info=not isinstance(error, OSError | StoreError))
                words = getattr(error, "strerror", None) or str(error)
                self.faults = [DeviceFault("device_failed", "watched folder", words)]

    def _take_what_is_complete(self) -> None:
        now_s = self._clock.monotonic()
        for entry in self._watched.waiting(now_s):
            latest = self._delivered.get(entry.key) or self._store.results.latest_arrival(entry.key)
            wait_s = self._config.give_up_s if entry.key in self._unreadable else self._config.quiet_s
            if latest and latest.is_the_last:
                self._watched.finish(entry)
            elif now_s - entry.unchanged_since_s >= wait_s and entry.is_unchanged and (setup := self._ready()):
                self._grade(entry, latest.number if latest else 0, setup)

    def _grade(self, entry: Entry, done: int, setup: Setup) -> None:
        process = self._process_for(setup)
        taken_up_s = self._clock.monotonic()

        def is_wanted() -> bool:
            if self._clock.monotonic() - taken_up_s > self._deadline_s:
                process.kill()
            return self._ready() is setup

        with closing(process.parts(entry.path, done, is_wanted)) as parts:
            for part in parts:
                if self._ready() is not setup or not entry.is_unchanged or self._may_yet_be_completed(entry, part):
                    return
                arrival = Arrival(key=entry.key, number=part.number, is_the_last=part.is_the_last)
                self._deliver(Arrived(arrival, part, setup, taken_up_s))
                self._delivered[entry.key] = arrival
                self._note_its_size(entry, part)
                taken_up_s = self._clock.monotonic()

    def _ready(self) -> Setup | None:
        return None if self._stopping.is_set() else self._setup_if_ready()

    def _may_yet_be_completed(self, entry: Entry, part: MeasuredPart) -> bool:
        """A copy that has stalled looks damaged, so it gets more time, and a second try."""
        failure = part.measured.failure
        if not (failure and failure.code == Reason.unreadable) or entry.key in self._unreadable:
            return False
        self._unreadable.add(entry.key)
        return True

    def _note_its_size(self, entry: Entry, part: MeasuredPart) -> None:
        if entry.path.is_dir() and not part.measured.failure:
            self.grown += entry.size > GROWN * self._graded_sizes.get(entry.path.name, entry.size)
            self._graded_sizes[entry.path.name] = entry.size

    def _process_for(self, setup: Setup) -> MeasuringProcess:
        if self._process and self._process[0].ids.models == setup.ids.models:
            return self._process[1]
        if self._process:
            self._process[1].end()
        models = list(setup.loaded_models.values())
        reader = PartReader(models[0].reads, None, self._config.wavelengths_nm, self._config.mm_per_px)
        self._process = setup, MeasuringProcess(models, reader)
        return self._process[1]
