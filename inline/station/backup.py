"""A copy of a station that can be served in its place."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from inline.config.folder import StationFolder
from inline.errors import UserError

# The station goes on numbering after the copy is made. A restored one must start beyond all of those.
SKIPPED = {"results": 100_000_000, "lab_samples": 10_000}


def back_up(folder: StationFolder, target: Path, recordings: bool = False) -> None:
    config, copy = folder.read_config(), StationFolder(target.with_name(f".{target.name}.partial"))
    if target.exists() or folder.path.resolve() in target.resolve().parents:
        raise UserError(f"{target} exists, or lies inside the station. Name a new folder elsewhere.")
    if outside := [
        each.file for each in config.models if folder.path.resolve() not in folder.file(each.file).resolve().parents
    ]:
        raise UserError(f"The model {outside[0]} lies outside the station, so a backup would lack it. Move it in.")
    left_out = shutil.ignore_patterns(".*", f"{folder.database.name}*", *[] if recordings else [folder.recordings.name])
    try:
        shutil.rmtree(copy.path, ignore_errors=True)
        copy.path.mkdir(parents=True)
        # The database first: whatever it names was written before it, and so is copied too.
        if folder.database.exists():
            with closing(sqlite3.connect(folder.database)) as live, closing(sqlite3.connect(copy.database)) as db:
                live.backup(db)
                with db:
                    for table, gap in SKIPPED.items():
                        if not db.execute(
                            "UPDATE sqlite_sequence SET seq = seq + ? WHERE name = ?", (gap, table)
                        ).rowcount:
                            db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, gap))
            shutil.copymode(folder.database, copy.database)
        shutil.copytree(folder.path, copy.path, ignore=left_out, dirs_exist_ok=True)
        copy.path.rename(target)
    except (OSError, sqlite3.Error) as error:
        shutil.rmtree(copy.path, ignore_errors=True)
        raise UserError(f"The backup to {target} failed: {error}. Check the free space and try again.") from None
