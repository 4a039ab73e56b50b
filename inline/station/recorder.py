"""Writes recordings on a thread of its own, and keeps them within their share of the disk."""

import logging
import queue
import shutil
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from inline.config.folder import StationFolder
from inline.config.station import GB, StationConfig
from inline.domain.clock import Clock
from inline.domain.graded import Graded
from inline.errors import UserError
from inline.files.recordings import capture_file, day_folder, images_by_seq, record, record_drawing
from inline.station.picture_keeper import PictureKeeper
from inline.station.retention import DeletionLog, RetentionClock

log = logging.getLogger(__name__)

MOST_WAITING = 8
TIDY_S = 10


@dataclass(frozen=True)
class _Image:
    seq: int
    path: Path
    size: int
    written_s: float


class Recorder:
    def __init__(
        self, folder: StationFolder, config: StationConfig, retention_clock: RetentionClock, clock: Clock
    ) -> None:
        self._recordings = folder.recordings
        self._config = config.recording
        self._wavelengths_nm = config.wavelengths_nm
        self._retention_clock = retention_clock
        self._deletions = DeletionLog("images", clock)
        self._waiting: queue.Queue[Graded | None] = queue.Queue(MOST_WAITING)  # None asks the thread to end
        self._images: deque[_Image] = deque()  # in the order of their parts, whatever the clock said
        self._bytes = 0
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._not_queued = 0  # counted by the inspection thread
        self._not_written = 0  # and by this one
        self._has_counted = False
        self.problem: str | None = None
        self.pictures = PictureKeeper(
            folder.pictures, self._config, self._has_room_for_pictures, retention_clock, clock
        )

    @property
    def missed(self) -> int:
        return self._not_queued + self._not_written

    def start(self) -> None:
        self._recordings.mkdir(exist_ok=True)
        self._thread.start()
        self.pictures.start()

    def stop(self) -> None:
        self._waiting.put(None)
        self._thread.join()
        self._deletions.write()
        self.pictures.stop()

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
        for seq, path in images_by_seq(self._recordings).items():
            self._count(seq, path)
        self._has_counted = True
        while True:
            try:
                part = self._waiting.get(timeout=TIDY_S)
            except queue.Empty:
                with suppress(OSError):  # the next part to be recorded will report it
                    self._make_room()
                continue
            if part is None:
                return
            try:
                self._write(part)
                self.problem = None
            except Exception as error:  # whatever it is, the next part gets its chance
                if self.problem is None:
                    log.error(
                        "parts cannot be recorded: %s", error, exc_info=not isinstance(error, UserError | OSError)
                    )
                self._not_written += 1
                self.problem = str(error) or type(error).__name__

    def _write(self, part: Graded) -> None:
        self._make_room()
        if self._is_short_of_space():
            raise UserError(f"The disk is down to its reserve of {self._config.reserve_gb:g} GB. Free some space.")
        folder = day_folder(self._recordings, part.result)
        if part.drawing:
            record_drawing(folder, part.result.seq, part.drawing)
        elif not part.result.arrival:
            record(folder, part, self._wavelengths_nm)
        self._count(part.result.seq, capture_file(folder, part.result.seq))

    def _count(self, seq: int, path: Path) -> None:
        with suppress(FileNotFoundError):  # a part without frames has no image
            facts = path.stat()
            self._images.append(_Image(seq, path, facts.st_size, facts.st_mtime))
            self._bytes += facts.st_size

    def _make_room(self) -> None:
        """Delete the oldest images until age, size and reserve are in order, or none is left."""
        while self._images and (cause := self._why_the_oldest_must_go()):
            image = self._images.popleft()
            self._bytes -= image.size
            with suppress(OSError):
                image.path.unlink()
                self._deletions.add(image.seq, cause)
                image.path.parent.rmdir()  # fails unless that was the day's last
                shutil.rmtree(image.path.parents[1])
        self._deletions.write_now_and_then()

    def _why_the_oldest_must_go(self) -> str | None:
        config = self._config
        if self._bytes + self.pictures.size > config.max_gb * GB:
            return f"to stay within {config.max_gb:g} GB"
        if self._is_short_of_space():
            return f"to leave {config.reserve_gb:g} GB of the disk free"
        if self._retention_clock.has_expired((image.written_s for image in self._images), config.max_days):
            return f"as older than {config.max_days:g} days"
        return None

    def _has_room_for_pictures(self) -> bool:
        """One capture makes room for hundreds, so the captures go first."""
        return bool(self._images) or not self._has_counted or not self._is_short_of_space()

    def _is_short_of_space(self) -> bool:
        return shutil.disk_usage(self._recordings.parent).free < self._config.reserve_gb * GB
