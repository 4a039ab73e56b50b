"""A copy of a station that can be served in its place."""

import shutil
from pathlib import Path

from inline.config.folder import StationFolder
from inline.errors import UserError
from inline.store import StoreError
from inline.store.backup import copy_database


def back_up(folder: StationFolder, target: Path, recordings: bool = False) -> None:
    def lies_inside(path: Path) -> bool:
        return folder.path.resolve() in path.resolve().parents

    config = folder.read_config()
    if target.exists() or lies_inside(target):
        raise UserError(f"{target} exists, or lies inside the station. Name a new folder elsewhere.")
    if outside := [model.file for model in config.models if not lies_inside(folder.file(model.file))]:
        raise UserError(f"The model {outside[0]} lies outside the station, so a backup would lack it. Move it in.")

    left_out = [".*", f"{folder.database.name}*"]
    if not recordings:
        left_out.append(folder.recordings.name)
    copy = StationFolder(target.with_name(f".{target.name}.partial"))
    try:
        shutil.rmtree(copy.path, ignore_errors=True)
        copy.path.mkdir(parents=True)
        # The database first: whatever it names was written before it, and so is copied too.
        if folder.database.exists():
            copy_database(folder.database, copy.database)
        shutil.copytree(folder.path, copy.path, ignore=shutil.ignore_patterns(*left_out), dirs_exist_ok=True)
        copy.path.rename(target)
    except (OSError, StoreError) as error:
        shutil.rmtree(copy.path, ignore_errors=True)
        raise UserError(f"The backup to {target} failed: {error}. Check the free space and try again.") from None
