"""A folder into which a scanner, a microscope or a recorder saves its files. Nothing in it is ever changed."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

HIDDEN = (".", "~", "__", "@", "$")
UNFINISHED = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload")
SIDECARS = (".txt", ".log", ".xml", ".json", ".ini", ".db", ".md5", ".sha256", ".done", ".lock", ".csv")

Files = tuple[tuple[str, int, int], ...]  # the name, size and time of each


@dataclass(frozen=True)
class Entry:
    """A file, or a folder with all that it holds."""

    path: Path
    files: Files
    unchanged_since_s: float

    @property
    def key(self) -> str:
        """The same after a restart, and another once it has been written again."""
        return hashlib.sha256(ascii(self.files).encode()).hexdigest()[:32]

    @property
    def size(self) -> int:
        return sum(size for _, size, _ in self.files)

    @property
    def is_unchanged(self) -> bool:
        return _files_of(self.path) == self.files


class WatchedFolder:
    """It polls, since a network share tells of no changes. A file's own time is never compared with our clock."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._waiting: dict[str, Entry] = {}  # by name
        self._finished: dict[str, tuple[int, int]] = {}  # by name: its own size and time, which are quick to get

    def waiting(self, now_s: float) -> list[Entry]:
        """All that is not finished, the oldest first. Raises OSError if the folder cannot be read."""
        with os.scandir(self._path) as listed:
            names = {entry.name for entry in listed if _may_be_a_part(entry.name)}
        with_a_header = {name[: -len(".hdr")] for name in names if name.lower().endswith(".hdr")}
        names -= {
            name for name in names if {name, Path(name).stem} & with_a_header and Path(name).suffix.lower() != ".hdr"
        }

        self._finished = {
            name: stamp
            for name, stamp in self._finished.items()
            if name in names and _stamp(self._path / name) == stamp
        }
        before, self._waiting = self._waiting, {}
        for name in names - self._finished.keys():
            if files := _files_of(self._path / name):
                is_unchanged = name in before and before[name].files == files
                self._waiting[name] = before[name] if is_unchanged else Entry(self._path / name, files, now_s)
        return sorted(self._waiting.values(), key=lambda entry: (max(time for *_, time in entry.files), entry.path))

    def finish(self, entry: Entry) -> None:
        """It is not looked into again, until its own size or time changes."""
        stamp = _stamp(entry.path)
        if stamp and entry.is_unchanged:
            self._finished[entry.path.name] = stamp


def _may_be_a_part(name: str) -> bool:
    return not (name.startswith(HIDDEN) or name.lower().endswith(UNFINISHED + SIDECARS))


def _files_of(path: Path) -> Files:
    """None while a part of it has a temporary name."""
    if path.is_dir():
        paths = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
    elif path.suffix.lower() == ".hdr":  # an ENVI image is a header and its data
        paths = [other for other in path.parent.glob("*") if path.stem in (other.stem, other.name)]
    else:
        paths = [path]
    if any(own.name.lower().endswith(UNFINISHED) for own in paths):
        return ()
    # A file browser leaves its own files in a folder that someone only looks at.
    wanted = (own for own in paths if not own.name.startswith(HIDDEN) and own.suffix.lower() not in (".db", ".ini"))
    return tuple(sorted((str(own.relative_to(path.parent)), *stamp) for own in wanted if (stamp := _stamp(own))))


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        facts = path.stat()
    except OSError:
        return None
    return facts.st_size, facts.st_mtime_ns
