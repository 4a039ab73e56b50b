"""Opens a station's database, and brings its tables up to date."""

import json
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
        json TEXT NOT NULL
    );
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

    def __init__(self, path: Path, origin: str | None = None) -> None:
        self._path, self._lock = path, threading.Lock()
        self._readers: list[sqlite3.Connection] = []  # idle ones; never more than the threads that read
        self._first_seen: dict[str, Any] = {}
        try:
            self._writer = self._connect()
            self._migrate()
            held = origin and self.first_seen("origin", origin)
        except sqlite3.Error as error:
            raise UserError(f"{path} cannot be used: {error}. Check the disk, or restore a backup.") from None
        if held != origin:
            self.close()
            raise UserError(
                f"{path} holds {held} results, and this station's are {origin}. Move it away, or use a new folder."
            )

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on disk when the block ends."""
        with self._lock, self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    def read(self, query: str, *values: object) -> list[Any]:
        try:
            db = self._readers.pop()
        except IndexError:
            db = self._connect()
        try:
            return db.execute(query, values).fetchall()
        finally:
            self._readers.append(db)

    def first_seen(self, name: str, value: Any) -> Any:
        """The first value that was ever given under this name."""
        if name not in self._first_seen:
            with self.writing() as db:
                db.execute("INSERT OR IGNORE INTO facts VALUES (?, ?)", (name, json.dumps(value)))
                (text,) = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
            self._first_seen[name] = json.loads(text)
        return self._first_seen[name]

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
