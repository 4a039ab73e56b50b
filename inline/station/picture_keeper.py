"""Writes every part's small picture on a thread of its own, and deletes the oldest."""

import logging
import os
import queue
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from inline.config.station import GB, RecordingConfig
from inline.domain.clock import Clock
from inline.domain.result import Result
from inline.files.small_pictures import picture_file
from inline.station.retention import DeletionLog, RetentionClock

log = logging.getLogger(__name__)

SHARE_OF_THE_BUDGET = 0.2
MOST_WAITING = 2000
TIDY_S = 10
BLOCK_BYTES = 512  # the unit of `st_blocks`


@dataclass
class _Folder:
    size: int = 0  # on the disk, where a small file fills whole blocks
    written_s: float = 0.0  # its latest picture


class PictureKeeper:
    def __init__(
        self,
        pictures: Path,
        config: RecordingConfig,
        has_room: Callable[[], bool],
        retention_clock: RetentionClock,
        clock: Clock,
    ) -> None:
        """`has_room` is false once the disk is down to its reserve, and nothing else is left to delete."""
        self._pictures = pictures
        self._config = config
        self._has_room = has_room
        self._retention_clock = retention_clock
        self._deletions = DeletionLog("folders of small pictures", clock)
        self._waiting: queue.Queue[tuple[Result, bytes] | None] = queue.Queue(MOST_WAITING)  # None ends the thread
        self._folders: dict[Path, _Folder] = {}  # in the order of their parts
        self._thread = threading.Thread(target=self._run, name="pictures", daemon=True)
        self.size = 0
        self.problem: str | None = None

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._waiting.put(None)
        self._thread.join()
        self._deletions.write()

    def offer(self, result: Result, draw: Callable[[], bytes | None]) -> None:
        """Never waits for the disk."""
        if not (self._config.pictures and result.counts):
            return
        try:
            if picture := draw():
                self._waiting.put_nowait((result, picture))
        except Exception as error:  # the part has its result, which matters more
            self._note(error)

    def _run(self) -> None:
        for folder in sorted(path for path in self._pictures.glob("*") if path.name.isdecimal()):
            with suppress(OSError):
                self._count(folder, [entry.stat() for entry in os.scandir(folder)])
        while True:
            try:
                with suppress(queue.Empty):
                    if (offered := self._waiting.get(timeout=TIDY_S)) is None:
                        return
                    self._write(*offered)
                self._make_room()
            except OSError as error:
                self._note(error)

    def _write(self, result: Result, picture: bytes) -> None:
        if not self._has_room():
            return
        path = picture_file(self._pictures, result)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Not synced, since that would make the next result wait for the disk.
        unfinished = path.with_name(".unfinished")
        unfinished.write_bytes(picture)
        self._count(path.parent, [unfinished.replace(path).stat()])
        self.problem = None

    def _count(self, path: Path, files: list[os.stat_result]) -> None:
        folder = self._folders.setdefault(path, _Folder())
        size = sum(file.st_blocks * BLOCK_BYTES for file in files)
        folder.size += size
        folder.written_s = max([folder.written_s, *(file.st_mtime for file in files)])
        self.size += size

    def _make_room(self) -> None:
        while self._folders and (cause := self._why_the_oldest_must_go()):
            path = next(iter(self._folders))
            self.size -= self._folders.pop(path).size
            shutil.rmtree(path, ignore_errors=True)
            self._deletions.add(int(path.name), cause)
        self._deletions.write_now_and_then()

    def _why_the_oldest_must_go(self) -> str | None:
        config = self._config
        if self.size > SHARE_OF_THE_BUDGET * config.max_gb * GB:
            return f"to stay within {SHARE_OF_THE_BUDGET * config.max_gb:g} GB"
        if not self._has_room():
            return f"to leave {config.reserve_gb:g} GB of the disk free"
        if self._retention_clock.has_expired((folder.written_s for folder in self._folders.values()), config.max_days):
            return f"as older than {config.max_days:g} days"
        return None

    def _note(self, error: Exception) -> None:
        if self.problem is None:
            log.error("small pictures cannot be kept: %r", error, exc_info=not isinstance(error, OSError))
        self.problem = f"Small pictures cannot be kept: {getattr(error, 'strerror', None) or type(error).__name__}."
