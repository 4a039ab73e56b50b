"""Writes recordings on a thread of its own, and keeps them within their share of the disk."""

import logging
import queue
import shutil
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from drivers.capture import Capture
from inline.config.station import StationConfig
from inline.errors import UserError
from inline.files.recordings import capture_file, day_folder, record
from inline.files.setup_archive import Setup
from inline.grading.judge import Context
from inline.store.results import Result

log = logging.getLogger(__name__)

WAITING = 8
GB = 10**9
TIDY_S = 10


@dataclass(frozen=True)
class Graded:
    capture: Capture
    setup: Setup
    context: Context
    result: Result


class Recorder:
    def __init__(self, recordings: Path, config: StationConfig) -> None:
        self._recordings, self._config = recordings, config.recording
        self._wavelengths_nm = config.wavelengths_nm
        self._waiting: queue.Queue[Graded | None] = queue.Queue(WAITING)
        self._images: deque[tuple[Path, int, float]] = deque()  # oldest first, with size and time
        self._bytes = 0
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self.missed = 0
        self.problem: str | None = None

    def start(self) -> None:
        self._recordings.mkdir(exist_ok=True)
        self._thread.start()

    def stop(self) -> None:
        self._waiting.put(None)
        self._thread.join()

    def offer(self, graded: Graded) -> None:
        """Never waits: the line matters more than its recording."""
        keep, result = self._config.keep, graded.result
        if result["reason_code"] == "halted":
            return
        sampled = result["verdict"] != "pass" or result["seq"] % self._config.sample_every == 0
        if keep == "all" or (keep == "not_passed" and sampled) or not graded.setup.models:
            try:
                self._waiting.put_nowait(graded)
            except queue.Full:
                self.missed += 1

    def _run(self) -> None:
        for image in sorted(self._recordings.glob("*/captures/*.tif")):
            self._count(image)
        while True:
            try:
                graded = self._waiting.get(timeout=TIDY_S)
            except queue.Empty:
                self._make_room()
                continue
            if graded is None:
                return
            try:
                self._write(graded)
                self.problem = None
            except (UserError, OSError, ValueError) as error:
                if self.problem is None:
                    log.error("parts cannot be recorded: %s", error)
                self.missed, self.problem = self.missed + 1, str(error)

    def _write(self, graded: Graded) -> None:
        if not self._make_room():
            raise UserError(f"The disk is down to its reserve of {self._config.reserve_gb:g} GB. Free some space.")
        folder = day_folder(self._recordings, graded.result)
        record(folder, graded.capture, self._wavelengths_nm, graded.setup, graded.context.to_json(), graded.result)
        self._count(capture_file(folder, graded.result["seq"]))

    def _count(self, image: Path) -> None:
        with suppress(FileNotFoundError):
            facts = image.stat()
            self._images.append((image, facts.st_size, facts.st_mtime))
            self._bytes += facts.st_size

    def _make_room(self) -> bool:
        """Delete the oldest images until age, size and reserve are in order. False if that is not enough."""
        config = self._config

        def short_of_space() -> bool:
            return shutil.disk_usage(self._recordings.parent).free < config.reserve_gb * GB

        oldest_s = time.time() - config.max_days * 86400
        while self._images and (self._bytes > config.max_gb * GB or self._images[0][2] < oldest_s or short_of_space()):
            image, size, _ = self._images.popleft()
            self._bytes -= size
            with suppress(OSError):
                image.unlink(missing_ok=True)
                image.parent.rmdir()  # fails unless that was the day's last
                shutil.rmtree(image.parents[1])
        return not short_of_space()
