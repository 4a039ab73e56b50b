"""Opens a station's database, and brings its tables up to date."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from inline.errors import UserError

BUSY_TIMEOUT_S = 1.0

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
)


class Database:
    """One writer at a time, and any number of readers beside it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._is_writing = False
        self._readers: list[sqlite3.Connection] = []  # idle ones; never more than the threads that read
        if not path.exists():
            path.touch(0o640)  # it holds password hashes
        self._writer = self._connect()
        self._migrate()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the block ends. One that starts inside another is part of that."""
        with self._lock:
            if self._is_writing:
                yield self._writer
                return
            self._is_writing = True
            try:
                with self._writer:
                    self._writer.execute("BEGIN IMMEDIATE")
                    yield self._writer
            finally:
                self._is_writing = False

    def read(self, query: str, *values: object) -> list[Any]:
        try:
            db = self._readers.pop()
        except IndexError:
            db = self._connect()
        try:
            return db.execute(query, values).fetchall()
        finally:
            self._readers.append(db)

    def close(self) -> None:
        with self._lock:
            for db in (*self._readers, self._writer):
                db.close()
            self._readers.clear()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False)

    def _migrate(self) -> None:
        (version,) = self._writer.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            self.close()
            raise UserError(f"{self._path} has format {version}, from a later release. Upgrade inline.")
        self._writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self._writer.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
