"""What a backup and a restore share: copying a station's files, and checking the copy."""

import os
import shutil
from collections.abc import Sequence
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

from inline.config.folder import StationFolder
from inline.config.station import GB
from inline.errors import UserError
from inline.station.setup_checks import load_setup
from inline.store import Store
from inline.store.backup import damage_in
from inline.store.state import SETUP

HEADROOM_BYTES = 50_000_000  # for what the station writes meanwhile


class Copier:
    """Copies a station's files, and never fills the disk so far that a station on it deletes its images."""

    def __init__(self, source: StationFolder, target: Path, reserve_gb: float) -> None:
        self._source = source
        self._target = target
        self._reserve_bytes = reserve_gb * GB + HEADROOM_BYTES

    def files(self, left_out: Sequence[str]) -> list[Path]:
        """Images come last, since they are of use only with their index. `left_out` holds patterns of top names."""
        paths = []
        for parent, folders, names in os.walk(self._source.path, onerror=self._unless_it_expired, followlinks=True):
            patterns = [".*"]
            if Path(parent) == self._source.path:
                patterns += [f"{StationFolder.REPLACED}*", *left_out]
            for entries in (folders, names):
                entries[:] = [name for name in entries if not any(fnmatch(name, pattern) for pattern in patterns)]
            paths += [Path(parent, name) for name in names]
        return sorted(paths, key=lambda path: (path.parent.name == "captures", path))

    def check_room_for(self, paths: Sequence[Path]) -> None:
        needed = sum(map(self._size, paths))
        usable = shutil.disk_usage(self._target).free - self._reserve_bytes
        if needed > usable:
            raise UserError(
                f"The copy needs {needed / GB:.3g} GB, and {self._target.parent} has {max(usable, 0) / GB:.3g} GB "
                "to spare. Free some space, use another disk, or leave out the recordings."
            )

    def copy(self, paths: Sequence[Path]) -> None:
        for path in paths:
            self.check_room_for([path])  # others write to the disk too
            copy = self._target / path.relative_to(self._source.path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            try:
                shutil.copy2(path, copy)
            except FileNotFoundError as error:
                self._unless_it_expired(error)
                continue
            with copy.open("rb") as file:
                os.fsync(file.fileno())

    def _size(self, path: Path) -> int:
        try:
            return path.stat().st_size
        except FileNotFoundError:
            return 0

    def _unless_it_expired(self, error: OSError) -> None:
        if not (isinstance(error, FileNotFoundError) and {*self._source.expiring} & {*Path(error.filename).parents}):
            raise error


def check_whole(copy: StationFolder) -> None:
    """Refuse a copy that could not grade as its station did, or that has lost results."""
    setup = load_setup(copy, copy.read_config())
    if not copy.database.exists():
        if copy.versions.exists():  # so it has run
            raise UserError(f"{copy.database} is missing.")
        return
    if damage := damage_in(copy.database):
        raise UserError(f"{copy.database} is damaged: {damage}.")
    with closing(Store(copy.database)) as store:
        in_force = store.state.get(SETUP)
    if in_force and in_force.calibration and not setup.calibration:
        raise UserError(f"{copy.calibration} is missing. Put it back, or calibrate again.")
