"""A database that is deleted or replaced under its station."""

import logging
import shutil
from pathlib import Path

from inline.config.folder import StationFolder
from inline.domain.clock import Clock
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.store import Store, StoreError
from inline.store.backup import is_an_unused_backup

log = logging.getLogger(__name__)


class Rescue:
    """What a deleted database held is there for as long as the process has it open."""

    def __init__(self, folder: StationFolder, store: Store) -> None:
        self._folder = folder
        self._store = store
        self._is_done = False
        self._has_failed = False

    def if_deleted(self) -> None:
        if self._is_done or self._store.is_in_place:
            return
        name, rescued = self._folder.database.name, self._folder.rescued_database
        try:
            if shutil.disk_usage(self._folder.path).free < self._store.size_bytes():
                raise UserError("the disk has no room for it")
            with replacing(rescued) as temporary:
                self._store.rescue(temporary)
        except (UserError, StoreError) as error:
            if not self._has_failed:
                log.error("%s has been deleted or replaced, and cannot be rescued yet: %s", name, error)
            self._has_failed = True
            return
        self._is_done = True
        self._store.remove_orphaned_log()
        log.error("%s has been deleted or replaced; all that it held is now in %s", name, rescued)


def open_store(folder: StationFolder) -> Store:
    """For a command beside the service. An empty database must not take the place of one that has gone missing."""
    if not folder.database.exists() and folder.journal.exists():
        raise UserError(f"{folder.database} is missing. Put it back or restore a backup, or start the station first.")
    return Store(folder.database)


def sort_out_database_files(folder: StationFolder, clock: Clock) -> None:
    """Call it before the station opens its store. Nothing is deleted."""

    def set_aside(path: Path) -> None:
        if path.exists():
            aside = path.rename(folder.replaced(path.name, clock.now()))
            log.warning("%s does not belong to the database that is there now, and is kept as %s", path, aside.name)

    # SQLite would apply the last database's log to any file that it finds in its place, and ruin that.
    if not folder.database.exists() or (folder.journal.exists() and is_an_unused_backup(folder.database)):
        set_aside(Path(f"{folder.database}-wal"))
    if folder.database.exists():
        set_aside(folder.rescued_database)  # or it could come back long afterwards
    elif folder.rescued_database.exists():
        folder.rescued_database.rename(folder.database)
        log.warning("%s had been deleted, and its rescued copy has been put back", folder.database)
