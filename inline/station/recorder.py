"""Writes recordings on a thread of its own, and keeps them within their share of the disk."""

import logging
import queue
import shutil
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from inline.config.station import StationConfig
from inline.domain.clock import Clock
from inline.domain.graded import Graded
from inline.errors import UserError
from inline.files.recordings import capture_file, day_folder, record

log = logging.getLogger(__name__)

MOST_WAITING = 8
GB = 10**9
TIDY_S = 10


@dataclass(frozen=True)
class _Image:
    path: Path
    size: int
    written_s: float


class Recorder:
    def __init__(self, recordings: Path, config: StationConfig, clock: Clock) -> None:
        self._recordings = recordings
        self._config = config.recording
        self._wavelengths_nm = config.wavelengths_nm
        self._clock = clock
        self._waiting: queue.Queue[Graded | None] = queue.Queue(MOST_WAITING)  # None asks the thread to end
        self._images: deque[_Image] = deque()  # oldest first
        self._bytes = 0
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._not_queued = 0  # counted by the inspection thread
        self._not_written = 0  # and by this one
        self.problem: str | None = None

    @property
    def missed(self) -> int:
        return self._not_queued + self._not_written

    def start(self) -> None:
        self._recordings.mkdir(exist_ok=True)
        self._thread.start()

    def stop(self) -> None:
        self._waiting.put(None)
        self._thread.join()

    def offer(self, part: Graded) -> None:
        """Never waits: the line matters more than its recording."""
        if self._is_wanted(part):
            try:
                self._waiting.put_nowait(part)
            except queue.Full:
                self._not_queued += 1

    def _is_wanted(self, part: Graded) -> bool:
        result = part.result
        if not result.counts:
            return False
        if self._config.keep == "all" or not part.setup.models:  # the first model is trained on such parts
            return True
        is_sampled = result.seq % self._config.sample_every == 0
        return self._config.keep == "not_passed" and (result.verdict != "pass" or is_sampled)

    def _run(self) -> None:
        for path in sorted(self._recordings.glob("*/captures/*.tif")):
            self._count(path)
        while True:
            try:
                part = self._waiting.get(timeout=TIDY_S)
            except queue.Empty:
                self._make_room()
                continue
            if part is None:
                return
            try:
                self._write(part)
                self.problem = None
            except (UserError, OSError, ValueError) as error:
                if self.problem is None:
                    log.error("parts cannot be recorded: %s", error)
                self._not_written += 1
                self.problem = str(error)

    def _write(self, part: Graded) -> None:
        self._make_room()
        if self._is_short_of_space():
            raise UserError(f"The disk is down to its reserve of {self._config.reserve_gb:g} GB. Free some space.")
        folder = day_folder(self._recordings, part.result)
        record(folder, part, self._wavelengths_nm)
        self._count(capture_file(folder, part.result.seq))

    def _count(self, path: Path) -> None:
        with suppress(FileNotFoundError):  # a part without frames has no image
            facts = path.stat()
            self._images.append(_Image(path, facts.st_size, facts.st_mtime))
            self._bytes += facts.st_size

    def _make_room(self) -> None:
        """Delete the oldest images until age, size and reserve are in order, or none is left."""
        while self._images and self._must_go(self._images[0]):
            image = self._images.popleft()
            self._bytes -= image.size
            with suppress(OSError):
                image.path.unlink(missing_ok=True)
                image.path.parent.rmdir()  # fails unless that was the day's last
                shutil.rmtree(image.path.parents[1])

    def _must_go(self, oldest: _Image) -> bool:
        age_s = self._clock.now().timestamp() - oldest.written_s
        too_old = age_s > self._config.max_days * timedelta(days=1).total_seconds()
        return too_old or self._bytes > self._config.max_gb * GB or self._is_short_of_space()

    def _is_short_of_space(self) -> bool:
        return shutil.disk_usage(self._recordings.parent).free < self._config.reserve_gb * GB
