"""A copy of a station that can be served in its place."""

import shutil
from contextlib import closing
from functools import partial
from pathlib import Path

from inline.config.editing import put_models
from inline.config.folder import StationFolder
from inline.errors import UserError
from inline.station.copying import Copier, check_whole
from inline.station.setup_checks import load_setup
from inline.store import Store, StoreError
from inline.store.backup import copy_database
from inline.store.numbering import Numbers
from inline.store.state import IS_A_BACKUP

# The station goes on numbering after the copy is made. A copy that is served as it is must start beyond all of those.
SKIPPED = Numbers(result=100_000_000, lab_sample=10_000)


def back_up(folder: StationFolder, target: Path, recordings: bool = False) -> None:
    def lies_inside(path: Path) -> bool:
        return folder.path.resolve() in path.resolve().parents

    config = folder.read_config()
    if target.exists() or lies_inside(target):
        raise UserError(f"{target} exists, or lies inside the station. Name a new folder elsewhere.")
    if outside := [model.file for model in config.models if not lies_inside(folder.file(model.file))]:
        raise UserError(f"The model {outside[0]} lies outside the station, so a backup would lack it. Move it in.")
    load_setup(folder, config)

    left_out = [f"{folder.database.name}*", *([] if recordings else [path.name for path in folder.expiring])]
    copy = StationFolder(target.with_name(f".{target.name}.partial"))
    try:
        shutil.rmtree(copy.path, ignore_errors=True)
        copy.path.mkdir(0o750, parents=True)
        shares_the_disk = copy.path.stat().st_dev == folder.path.stat().st_dev
        copier = Copier(folder, copy.path, config.recording.reserve_gb if shares_the_disk else 0)
        copier.check_room_for([*copier.files(left_out), *folder.path.glob(f"{folder.database.name}*")])
        # The database first: whatever it names was written before it, and so is copied too.
        if folder.database.exists():
            copy_database(folder.database, copy.database)
        copier.copy(copier.files(left_out))
        _name_its_own_models(copy, folder)
        check_whole(copy)
        if copy.database.exists():
            _mark_as_a_backup(copy)
        copy.path.rename(target)
    except (OSError, StoreError, UserError) as error:
        words = str(error).replace(str(copy.path), str(folder.path)).rstrip(".")
        raise UserError(f"The backup to {target} failed: {words}.") from None
    finally:
        shutil.rmtree(copy.path, ignore_errors=True)


def _name_its_own_models(copy: StationFolder, folder: StationFolder) -> None:
    """A model's full path would lead back to the station, which may be gone when the backup is needed."""
    models = copy.read_config().models
    listed = {model.name: model.file for model in models}
    inside = {
        name: str(folder.file(file).resolve().relative_to(folder.path.resolve())) for name, file in listed.items()
    }
    if inside != listed:
        copy.edit_config(
            partial(put_models, inside, {model.name: model.products for model in models if model.products})
        )


def _mark_as_a_backup(copy: StationFolder) -> None:
    with closing(Store(copy.database)) as store, store.transaction():
        last = store.numbering.last()
        store.numbering.skip_to(Numbers(last.result + SKIPPED.result, last.lab_sample + SKIPPED.lab_sample))
        store.state.set(IS_A_BACKUP, True)
