"""What a station keeps, in one SQLite database. No other package holds SQL."""

import sqlite3
from contextlib import AbstractContextManager
from pathlib import Path

from inline.domain.clock import SYSTEM_CLOCK, Clock
from inline.domain.result import Origin
from inline.errors import UserError
from inline.store.accounts import Accounts
from inline.store.alarms import AlarmTable
from inline.store.changes import ChangeLog
from inline.store.checks import Checks, Studies
from inline.store.database import Database, cancelled_when
from inline.store.holds import Holds
from inline.store.laboratory import Laboratory
from inline.store.numbering import Numbering
from inline.store.results import Results
from inline.store.state import ORIGIN, StateTable
from inline.store.sums import Sums
from inline.store.trends import Trends

__all__ = ["Store", "StoreError", "cancelled_when", "unusable"]

StoreError = sqlite3.Error  # what any method raises when the disk is full, or the database is locked or damaged


def unusable(path: Path, error: Exception) -> UserError:
    return UserError(f"{path} cannot be used: {error}. Check the disk, or restore a backup.")


class Store:
    """Any thread may use it. With an `origin`, it refuses a database that holds results of another kind."""

    def __init__(
        self, path: Path, origin: Origin | None = None, clock: Clock = SYSTEM_CLOCK, create: bool = True
    ) -> None:
        try:
            self._database = Database(path, create)
            self.state = StateTable(self._database)
            held = self.state.first_seen(ORIGIN, origin) if origin else None
        except (StoreError, OSError) as error:
            raise unusable(path, error) from None
        if held != origin:
            self.close()
            raise UserError(
                f"{path} holds {held} results, and this station's are {origin}. Move it away, or use a new folder."
            )
        self.changes = ChangeLog(self._database, clock)
        self.numbering = Numbering(self._database)
        self.results = Results(self._database, self.numbering, self.changes, clock)
        self.sums = Sums(self._database)
        self.trends = Trends(self._database)
        self.accounts = Accounts(self._database, self.changes, clock)
        self.alarms = AlarmTable(self._database)
        self.laboratory = Laboratory(self._database, self.changes)
        self.checks = Checks(self._database)
        self.studies = Studies(self._database)
        self.holds = Holds(self._database, self.changes, clock)

    @property
    def is_in_place(self) -> bool:
        """False once the database has been deleted or replaced. Nothing can be written then."""
        return self._database.is_in_place

    def transaction(self, synced: bool = True) -> AbstractContextManager[object]:
        """All that this thread writes within the block is stored together, or not at all.

        Unless it is `synced`, it does not wait for the disk, and a power cut before the next result may undo it.
        """
        return self._database.writing(synced)

    @property
    def damage(self) -> str | None:
        """What a query has found to be wrong with the database's pages."""
        return self._database.damage

    def size_bytes(self) -> int:
        return self._database.size_bytes()

    def checkpoint(self) -> None:
        self._database.checkpoint()

    def rescue(self, target: Path) -> None:
        """Save what a deleted database held, while this process still has it open."""
        self._database.copy_open_files(target)

    def remove_orphaned_log(self) -> None:
        self._database.remove_orphaned_log()

    def close(self) -> None:
        self._database.close()
