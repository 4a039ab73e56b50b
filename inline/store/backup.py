"""A copy of a database that a station may be writing to."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path


def copy_database(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
        live.backup(copy)
    shutil.copymode(source, target)


def damage_in(database: Path) -> str | None:
    """The first thing that is wrong with its pages, if any is."""
    with closing(sqlite3.connect(database)) as db:
        (finding,) = db.execute("PRAGMA quick_check(1)").fetchone()
    return None if finding == "ok" else " ".join(finding.split())
