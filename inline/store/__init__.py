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
from inline.store.database import Database
from inline.store.laboratory import Laboratory
from inline.store.results import Results
from inline.store.state import ORIGIN, StateTable

StoreError = sqlite3.Error  # what any method raises when the disk is full, or the database is locked or damaged


class Store:
    """Any thread may use it. With an `origin`, it refuses a database that holds results of another kind."""

    def __init__(self, path: Path, origin: Origin | None = None, clock: Clock = SYSTEM_CLOCK) -> None:
        try:
            self._database = Database(path)
            self.state = StateTable(self._database)
            held = self.state.first_seen(ORIGIN, origin) if origin else None
        except (StoreError, OSError) as error:
            raise UserError(f"{path} cannot be used: {error}. Check the disk, or restore a backup.") from None
        if held != origin:
            self.close()
            raise UserError(
                f"{path} holds {held} results, and this station's are {origin}. Move it away, or use a new folder."
            )
        self.changes = ChangeLog(self._database, clock)
        self.results = Results(self._database, self.changes, clock)
        self.accounts = Accounts(self._database, self.changes, clock)
        self.alarms = AlarmTable(self._database)
        self.laboratory = Laboratory(self._database)

    def transaction(self) -> AbstractContextManager[object]:
        """All that this thread writes within the block is stored together, or not at all."""
        return self._database.writing()

    def close(self) -> None:
        self._database.close()
