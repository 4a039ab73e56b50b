"""The source of a station that watches a folder: whatever arrives there is graded once, when it is complete.

A result is stored together with the note that its file has been graded. So after a kill, a file either has its result,
or is graded again.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from drivers.capture import DeviceFault
from drivers.rigs.watched import Entry, WatchedFolder
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.domain.alarm import Cause
from inline.domain.clock import Clock
from inline.domain.reasons import Reason
from inline.domain.result import Arrival
from inline.domain.setup import Setup
from inline.grading.parts import PartReader
from inline.station.measuring_process import Job, MeasuredPart, MeasuringProcess
from inline.station.recovery import Report
from inline.station.running_label import RunningLabel
from inline.store import Store, StoreError

log = logging.getLogger(__name__)

POLL_S = 1
MOST_UNSTORED = 100  # the intake waits while the store fails, so only those in the loop's queue can be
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
        running: RunningLabel,
        deliver: Callable[[Arrived], None],
        report: Report,
        store: Store,
        clock: Clock,
    ) -> None:
        """Files wait while `setup_if_ready` gives none."""
        assert config.watch
        self._config = config.watch
        self._deadline_s = config.deadline_ms / 1000
        self._watched = WatchedFolder(folder.file(config.watch.folder))
        self._setup_if_ready = setup_if_ready
        self._running = running
        self._deliver = deliver
        self._report = report
        self._store = store
        self._clock = clock
        self._process: MeasuringProcess | None = None
        self._delivered: deque[Arrival] = deque(maxlen=MOST_UNSTORED)  # the store may not have these yet
        self._tried_once: set[str] = set()  # the keys of those that could not be read
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="intake", daemon=True)
        self.faults: list[DeviceFault] = []
        self.waiting = 0

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """What is being measured is left for the next start."""
        self._stopping.set()
        self._thread.join(STOPPING_S)
        if self._process:
            self._process.end()

    def _run(self) -> None:
        while not self._stopping.wait(min(self._config.quiet_s, POLL_S)):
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
        entries = self._watched.waiting(now_s)
        self._tried_once &= {entry.key for entry in entries}
        self.waiting = len(entries)
        for entry in entries:
            earlier = self._latest_of(entry)
            looks_broken = entry.is_unfinished or entry.key in self._tried_once
            wait_s = self._config.give_up_s if looks_broken else self._config.quiet_s
            if earlier and earlier.key == entry.key and earlier.is_the_last:
                self._finish(entry)
            elif now_s - entry.unchanged_since_s >= wait_s and entry.is_unchanged and (setup := self._ready()):
                self._grade(entry, earlier, setup)

    def _latest_of(self, entry: Entry) -> Arrival | None:
        """The last result from a file of its name."""
        unstored = (arrival for arrival in reversed(self._delivered) if arrival.name_key == entry.name_key)
        return next(unstored, None) or self._store.results.latest_arrival(entry.name_key)

    def _grade(self, entry: Entry, earlier: Arrival | None, setup: Setup) -> None:
        beginning, taken_up_s = entry.beginning(), self._clock.monotonic()
        is_the_same_or_grown = earlier and earlier.beginning == beginning and earlier.size <= entry.size
        continued = earlier if is_the_same_or_grown else None
        done = continued.measured if continued and setup.models_for_all[0].reads == "clip" else 0
        job = Job(entry.path, done, self._running.now.expected_product, entry.is_unfinished)

        def is_wanted() -> bool:
            return self._ready() is setup and self._running.now.expected_product == job.expected_product

        with closing(self._process_for(setup).parts(job, is_wanted)) as parts:
            for part in parts:
                if part is None:
                    self._finish(entry)
                    return
                if not (is_wanted() and entry.is_unchanged) or self._may_yet_be_completed(entry, part):
                    return
                if continued and continued.measured and entry.path.is_dir() and entry.size > GROWN * continued.size:
                    self._report_as_grown(entry, part)
                arrival = Arrival(
                    name_key=entry.name_key,
                    key=entry.key,
                    beginning=beginning,
                    size=entry.size,
                    measured=part.done,
                    is_the_last=part.is_the_last,
                )
                self._deliver(Arrived(arrival, part, setup, taken_up_s))
                self._delivered.append(arrival)
                taken_up_s = self._clock.monotonic()

    def _finish(self, entry: Entry) -> None:
        self._watched.finish(entry)
        self.waiting -= 1

    def _ready(self) -> Setup | None:
        return None if self._stopping.is_set() else self._setup_if_ready()

    def _may_yet_be_completed(self, entry: Entry, part: MeasuredPart) -> bool:
        """A copy that has stalled looks damaged, so it gets more time, and a second try."""
        failure = part.measured.failure
        if not (failure and failure.code == Reason.unreadable) or entry.key in self._tried_once:
            return False
        self._tried_once.add(entry.key)
        return True

    def _report_as_grown(self, entry: Entry, part: MeasuredPart) -> None:
        words = f"{part.part_id} got more files after it had been graded"
        action = "Disregard its earlier result. Raise `watch.quiet_s` above the longest pause of the export."
        self._report(f"grown {entry.key}", Cause("station", "high", words, action))

    def _process_for(self, setup: Setup) -> MeasuringProcess:
        if self._process and self._process.setup is not setup:
            self._process.end()
            self._process = None
        if self._process is None:
            config = self._config
            kind = setup.models_for_all[0].reads
            reader = PartReader(kind, None, config.wavelengths_nm, config.mm_per_px, config.check_ends)
            self._process = MeasuringProcess(setup, reader, self._deadline_s)
        return self._process
