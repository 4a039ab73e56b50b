"""Opens a station's database, and brings its tables up to date."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from inline.errors import UserError

BUSY_TIMEOUT_S = 1.0
BUSY_RETRY_S = 0.01
STEPS_BETWEEN_CHECKS = 100_000  # of SQLite's engine, which is some milliseconds

_is_cancelled: ContextVar[Callable[[], bool] | None] = ContextVar("is_cancelled", default=None)

# Format n is the first n of these. A released one is never edited.
MIGRATIONS = (
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE limits (id TEXT PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE results (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, even after a deletion
        time TEXT NOT NULL,
        verdict TEXT NOT NULL,
        product TEXT,
        lot TEXT,
        part_id TEXT,
        json TEXT NOT NULL
    );
    CREATE INDEX results_by_time ON results (time);
    CREATE INDEX results_by_product ON results (product);
    CREATE INDEX results_by_verdict ON results (verdict);
    CREATE INDEX results_by_lot ON results (lot) WHERE lot IS NOT NULL;
    CREATE INDEX results_by_part_id ON results (part_id) WHERE part_id IS NOT NULL;
    CREATE TABLE notes (seq INTEGER PRIMARY KEY, weight_kg REAL, decision TEXT);
    CREATE TABLE alarms (id INTEGER PRIMARY KEY AUTOINCREMENT, closed INTEGER NOT NULL, json TEXT NOT NULL);
    CREATE TABLE accounts (name TEXT PRIMARY KEY, role TEXT NOT NULL, password TEXT, token TEXT UNIQUE);
    CREATE TABLE sessions (hash TEXT PRIMARY KEY, name TEXT NOT NULL, expires TEXT NOT NULL);
    CREATE TABLE changes (id INTEGER PRIMARY KEY, time TEXT, who TEXT, subject TEXT, old TEXT, new TEXT);
    CREATE TRIGGER changes_stay BEFORE UPDATE ON changes BEGIN SELECT raise(ABORT, 'append only'); END;
    CREATE TRIGGER changes_last BEFORE DELETE ON changes BEGIN SELECT raise(ABORT, 'append only'); END;
    CREATE TABLE lab_samples (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        seq INTEGER NOT NULL UNIQUE,
        bucket TEXT,
        lab_values TEXT NOT NULL DEFAULT '{}'
    );
    """,
    """
    ALTER TABLE notes ADD COLUMN withheld TEXT;  -- why the PLC was told `manual` of a pass
    DROP INDEX results_by_lot;
    DROP INDEX results_by_part_id;
    CREATE INDEX results_by_lot ON results (lot COLLATE NOCASE) WHERE lot IS NOT NULL;
    CREATE INDEX results_by_part_id ON results (part_id COLLATE NOCASE) WHERE part_id IS NOT NULL;
    CREATE TABLE arrivals (name_key TEXT PRIMARY KEY, latest TEXT NOT NULL);  -- it outlives their results
    CREATE TABLE checks (
        id INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        passed INTEGER NOT NULL,
        after_seq INTEGER NOT NULL,
        json TEXT NOT NULL
    );
    CREATE TABLE studies (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE holds (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        first_seq INTEGER,
        last_seq INTEGER,
        spellings TEXT,  -- of its lot, if it holds one
        is_open INTEGER NOT NULL,
        json TEXT NOT NULL
    );
    CREATE INDEX open_holds ON holds (last_seq, first_seq) WHERE is_open;
    """,
)
# By format: what takes a database back to the one before, for a station that returns to an earlier release.
UNDOINGS = {
    2: """
    ALTER TABLE notes DROP COLUMN withheld;
    DROP INDEX results_by_lot;
    DROP INDEX results_by_part_id;
    CREATE INDEX results_by_lot ON results (lot) WHERE lot IS NOT NULL;
    CREATE INDEX results_by_part_id ON results (part_id) WHERE part_id IS NOT NULL;
    DROP TABLE arrivals;
    DROP TABLE checks;
    DROP TABLE studies;
    DROP TABLE holds;
    """,
}


@contextmanager
def cancelled_when(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """Within the block, a long query of this thread ends with an error soon after `is_cancelled` turns true."""
    token = _is_cancelled.set(is_cancelled)
    try:
        yield
    finally:
        _is_cancelled.reset(token)


class Database:
    """One writer at a time, and any number of readers beside it."""

    def __init__(self, path: Path, create: bool = True) -> None:
        self._path = path
        self._log = Path(f"{path.resolve()}-wal")
        self._lock = threading.RLock()
        self._writing_thread: int | None = None
        self._readers: list[sqlite3.Connection] = []  # idle ones; never more than the threads that read
        self.damage: str | None = None  # the latest that a query has met
        if create and not path.exists():
            path.touch(0o640)  # it holds password hashes
        self._writer = self._connect()
        self._migrate()
        self._writer.execute("PRAGMA busy_timeout = 0")  # `_begin` does the waiting
        self._inodes = self._inodes_now()

    @property
    def is_in_place(self) -> bool:
        """False once its files have been deleted or replaced. SQLite would go on writing to them unawares."""
        return self._inodes_now() == self._inodes

    @contextmanager
    def writing(self, synced: bool = True) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the block ends. One that starts inside another is part of that.

        One that is not `synced` does not wait for that. It outlives a kill, and a power cut once a synced one follows.
        """
        if self._writing_thread == threading.get_ident():
            yield self._writer
            return
        if not self.is_in_place:
            raise sqlite3.OperationalError(f"{self._path.name} has been deleted or replaced")
        self._begin(synced)
        try:
            self._writing_thread = threading.get_ident()
            with self._writer:
                yield self._writer
        finally:
            self._writing_thread = None
            self._lock.release()

    def read(self, query: str, *values: object) -> list[Any]:
        try:
            db = self._idle_or_new_reader()
        except sqlite3.OperationalError:
            if self._path.exists():
                raise
            with self._lock:  # only an open connection can still read a deleted file, and the alarm must be seen
                return self._writer.execute(query, values).fetchall()
        try:
            db.set_progress_handler(_is_cancelled.get(), STEPS_BETWEEN_CHECKS)
            return db.execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_CORRUPT:
                self.damage = str(error)
            raise
        finally:
            self._readers.append(db)

    def copy_open_files(self, target: Path) -> None:
        """Write all that it holds to a new file. This works also after its own files have been deleted."""
        target.touch(0o640)
        with self._lock, closing(sqlite3.connect(target)) as copy:
            self._writer.backup(copy)

    def size_bytes(self) -> int:
        with self._lock:
            (size,) = self._writer.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()
        return int(size)

    def remove_orphaned_log(self) -> None:
        """Once its database is gone, the log would ruin whatever file is put in that one's place."""
        with suppress(OSError):
            if self._log.stat().st_ino == self._inodes[1]:
                self._log.unlink()

    def checkpoint(self) -> None:
        """Bring the database's own file up to date with its log."""
        with self._lock:
            self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            for db in (*self._readers, self._writer):
                db.close()
            self._readers.clear()

    def _begin(self, synced: bool) -> None:
        """Returns with the lock held. It waits for another program without it, or the threads' waits would add up."""
        give_up_s = time.monotonic() + BUSY_TIMEOUT_S
        while True:
            self._lock.acquire()
            try:
                self._writer.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
                self._writer.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.Error as error:
                self._lock.release()
                is_locked = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
                if not is_locked or time.monotonic() > give_up_s:
                    raise
            time.sleep(BUSY_RETRY_S)

    def _idle_or_new_reader(self) -> sqlite3.Connection:
        try:
            return self._readers.pop()
        except IndexError:
            return self._connect()

    def _connect(self) -> sqlite3.Connection:
        never_create = f"{self._path.absolute().as_uri()}?mode=rw"
        return sqlite3.connect(never_create, BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True)

    def _inodes_now(self) -> list[int]:
        try:
            return [path.stat().st_ino for path in (self._path, self._log)]
        except OSError:
            return []

    def _migrate(self) -> None:
        (version,) = self._writer.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            self.close()
            raise UserError(f"{self._path} has format {version}, from a later release. Upgrade inline.")
        self._writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self._writer.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
        self._writer.execute("PRAGMA user_version").fetchone()  # SQLite opens its log at the first read
