"""A copy of a database that a station may be writing to."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from inline.store.database import MIGRATIONS, UNDOINGS
from inline.store.state import IS_A_BACKUP

LATEST_FORMAT = len(MIGRATIONS)


def copy_database(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
        live.backup(copy)
    shutil.copymode(source, target)


def take_back_to(database: Path, earlier_format: int) -> None:
    """From the latest format. What that added is lost, so it is for a backup that had the earlier one."""
    with closing(sqlite3.connect(database)) as db:
        for number in range(LATEST_FORMAT, earlier_format, -1):
            db.executescript(f"BEGIN; {UNDOINGS[number]}; PRAGMA user_version = {number - 1}; COMMIT")


def damage_in(database: Path) -> str | None:
    """The first thing that is wrong with its pages, if any is."""
    try:
        with closing(sqlite3.connect(database)) as db:
            (finding,) = db.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        return str(error)
    return None if finding == "ok" else " ".join(finding.split())


def is_an_unused_backup(database: Path) -> bool:
    """By its own file alone, whatever log lies beside it."""
    try:
        with closing(sqlite3.connect(f"{database.absolute().as_uri()}?immutable=1", uri=True)) as db:
            return db.execute("SELECT value FROM facts WHERE name = ?", (IS_A_BACKUP.key,)).fetchall() == [("true",)]
    except sqlite3.Error:
        return False
