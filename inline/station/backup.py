"""A copy of a station that can be served in its place."""

import os
import shutil
from collections.abc import Sequence
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

from inline.config.folder import StationFolder
from inline.errors import UserError
from inline.station.setup_checks import load_setup
from inline.store import Store, StoreError
from inline.store.backup import copy_database
from inline.store.numbering import Numbers
from inline.store.state import SETUP

GB = 10**9
REPLACED = "replaced-"  # the start of the folders in which a restore keeps what it replaced
HEADROOM_BYTES = 50_000_000  # for what the station writes meanwhile
# The station goes on numbering after the copy is made. A copy that is served as it is must start beyond all of those.
SKIPPED = Numbers(result=100_000_000, lab_sample=10_000)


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
            patterns = [".*", *left_out] if Path(parent) == self._source.path else [".*"]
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
        """A running station deletes its oldest recordings all the time."""
        if not (isinstance(error, FileNotFoundError) and self._source.recordings in Path(error.filename).parents):
            raise error


def back_up(folder: StationFolder, target: Path, recordings: bool = False) -> None:
    def lies_inside(path: Path) -> bool:
        return folder.path.resolve() in path.resolve().parents

    config = folder.read_config()
    if target.exists() or lies_inside(target):
        raise UserError(f"{target} exists, or lies inside the station. Name a new folder elsewhere.")
    if outside := [model.file for model in config.models if not lies_inside(folder.file(model.file))]:
        raise UserError(f"The model {outside[0]} lies outside the station, so a backup would lack it. Move it in.")
    if folder.journal.exists() and not folder.database.exists():
        raise UserError(f"{folder.database} is missing, so a backup would hold no results. Put it back first.")
    load_setup(folder, config)

    left_out = [f"{folder.database.name}*", f"{REPLACED}*", *([] if recordings else [folder.recordings.name])]
    copy = StationFolder(target.with_name(f".{target.name}.partial"))
    try:
        shutil.rmtree(copy.path, ignore_errors=True)
        copy.path.mkdir(0o750, parents=True)
        shares_the_disk = copy.path.stat().st_dev == folder.path.stat().st_dev
        copier = Copier(folder, copy.path, config.recording.reserve_gb if shares_the_disk else 0)
        copier.check_room_for([*copier.files(left_out), *folder.path.glob(f"{folder.database.name}*")])
        # The database first: whatever it names was written before it, and so is copied too.
        if folder.database.exists():
            copy_database(folder.database, copy.database)
            with closing(Store(copy.database)) as store:
                last = store.numbering.last()
                store.numbering.skip_to(Numbers(last.result + SKIPPED.result, last.lab_sample + SKIPPED.lab_sample))
        copier.copy(copier.files(left_out))
        check_whole(copy)
        copy.path.rename(target)
    except (OSError, StoreError, UserError) as error:
        words = str(error).replace(str(copy.path), str(folder.path)).rstrip(".")
        raise UserError(f"The backup to {target} failed: {words}.") from None
    finally:
        shutil.rmtree(copy.path, ignore_errors=True)


def check_whole(copy: StationFolder) -> None:
    """Refuse a copy that could not grade as its station did."""
    setup = load_setup(copy, copy.read_config())
    if not copy.database.exists():
        return
    with closing(Store(copy.database)) as store:
        in_force = store.state.get(SETUP)
    if in_force and in_force.calibration and not setup.calibration:
        raise UserError(f"{copy.calibration} is missing. Put it back, or calibrate again.")
