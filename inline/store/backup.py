"""A copy of a database that a station may be writing to."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

# The station goes on numbering after the copy is made. A restored one must start beyond all of those.
SKIPPED_NUMBERS = {"results": 100_000_000, "lab_samples": 10_000}


def copy_database(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
        live.backup(copy)
        with copy:
            for table, gap in SKIPPED_NUMBERS.items():
                moved = copy.execute("UPDATE sqlite_sequence SET seq = seq + ? WHERE name = ?", (gap, table))
                if not moved.rowcount:  # the table has never had a row
                    copy.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, gap))
    shutil.copymode(source, target)
