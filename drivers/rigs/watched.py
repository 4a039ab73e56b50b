"""A folder into which a scanner, a microscope or a recorder saves its files. Nothing in it is ever changed."""

import hashlib
import os
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

HIDDEN = (".", "~$", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
UNFINISHED = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload")
OF_A_FILE_BROWSER = (".db", ".ini")
SIDECARS = (".txt", ".log", ".xml", ".json", ".md5", ".sha256", ".done", ".lock", ".csv", *OF_A_FILE_BROWSER)
ENVI_DATA = ("", ".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".bin", ".cube")
HEADER_BYTES, BEGINNING_BYTES = 16_384, 65_536  # a recorder writes the header again when it closes a file
RECHECKED = 2


class File(NamedTuple):
    name: str
    size: int
    written_ns: int


@dataclass(frozen=True)
class Entry:
    """A file, or a folder with all that it holds."""

    path: Path
    files: tuple[File, ...]
    unchanged_since_s: float

    @property
    def name_key(self) -> str:
        return _digest(self.path.name)

    @property
    def key(self) -> str:
        """The same after a restart, and another once it has been written again."""
        return _digest([tuple(file) for file in self.files])

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def is_unchanged(self) -> bool:
        return _files_of(self.path) == self.files

    @property
    def is_unfinished(self) -> bool:
        return any(file.name.lower().endswith(UNFINISHED) for file in self.files)

    def beginning(self) -> str:
        """A key that stays the same while it only grows."""
        if self.path.is_dir():
            return _digest(tuple(min(self.files, key=lambda file: file.written_ns)))
        try:
            with self.path.open("rb") as file:
                file.seek(HEADER_BYTES)
                beginning = file.read(BEGINNING_BYTES)
        except OSError:  # its result will say so
            return self.key
        return _digest(beginning) if beginning else self.key


class WatchedFolder:
    """It polls, since a network share tells of no changes. A file's own time is never compared with our clock."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._waiting: dict[str, Entry] = {}  # by name
        self._finished: dict[str, Entry] = {}  # by name, the latest last
        self._to_recheck: deque[str] = deque()

    def waiting(self, now_s: float) -> list[Entry]:
        """All that is not finished, the oldest first. Raises OSError if the folder cannot be read."""
        with os.scandir(self._path) as listed:
            is_a_folder = {entry.name: entry.is_dir() for entry in listed if _may_be_a_part(entry.name)}
        names = is_a_folder.keys() - _data_of_envi_headers(set(is_a_folder))
        self._finished = {name: entry for name, entry in self._finished.items() if name in names}
        for name in self._due_for_a_check(is_a_folder):
            if not self._finished[name].is_unchanged:
                del self._finished[name]

        before, self._waiting = self._waiting, {}
        for name in names - self._finished.keys():
            if files := _files_of(self._path / name):
                is_unchanged = name in before and before[name].files == files
                self._waiting[name] = before[name] if is_unchanged else Entry(self._path / name, files, now_s)
        return sorted(self._waiting.values(), key=lambda entry: max(file.written_ns for file in entry.files))

    def finish(self, entry: Entry) -> None:
        self._finished[entry.path.name] = entry

    def _due_for_a_check(self, is_a_folder: dict[str, bool]) -> set[str]:
        """Every file. Folders take long to list, so only the latest, which may still grow, and the others in turn."""
        folders = [name for name in self._finished if is_a_folder[name]]
        if not self._to_recheck:
            self._to_recheck.extend(folders)
        in_turn = [self._to_recheck.pop() for _ in range(min(RECHECKED, len(self._to_recheck)))]
        return (self._finished.keys() - folders) | (self._finished.keys() & {*folders[-RECHECKED:], *in_turn})


def _may_be_a_part(name: str) -> bool:
    return not (name.startswith(HIDDEN) or name.lower().endswith(UNFINISHED + SIDECARS))


def _data_of_envi_headers(names: set[str]) -> set[str]:
    """An ENVI image is two files, and goes by its header."""
    headers = {name for name in names if name.lower().endswith(".hdr")}
    stems = {Path(name).stem for name in headers}
    return {name for name in names - headers if stems and {name, Path(name).stem} & stems}


def _files_of(path: Path) -> tuple[File, ...]:
    if path.is_dir():
        paths = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
    elif path.suffix.lower() == ".hdr":
        paths = [path, *(path.with_name(path.stem + ending) for ending in ENVI_DATA)]
    else:
        paths = [path]
    files = []
    for own in paths:
        if own.name.startswith(HIDDEN) or own.name.lower().endswith(OF_A_FILE_BROWSER):
            continue
        with suppress(OSError):  # it may have gone since it was listed
            facts = own.stat()
            files.append(File(str(own.relative_to(path.parent)), facts.st_size, facts.st_mtime_ns))
    return tuple(sorted(files))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
