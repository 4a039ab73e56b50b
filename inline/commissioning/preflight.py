"""Whether this release can take a station over. It changes nothing, so the station may still be running."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from inline.commissioning.checks import Check, of_the_steps
from inline.config.folder import StationFolder
from inline.connect.extras import check_extras
from inline.domain.names import listing
from inline.errors import UserError
from inline.files.recordings import listed_parts
from inline.grading.replay import Replacements, UnreadablePartError, regrade
from inline.grading.workers import in_turn
from inline.station.setup_checks import load_setup
from inline.store import Store, StoreError
from inline.store.backup import copy_database

REPLAYED_PARTS = 50
MOST_LOST_PASSES = 0.2  # of the replayed ones; parts near a limit may go either way


def preflight(folder: StationFolder) -> Iterator[Check]:
    try:
        config = folder.read_config()
        check_extras(config)
        setup = load_setup(folder, config)
    except UserError as error:
        yield Check("setup", False, str(error))
        return
    yield Check("setup", True, "station.toml, the calibration and the models open")
    for name, model in setup.loaded_models.items():
        yield from (check for check in of_the_steps(name, model) if not check.ok)
    if folder.database.exists():
        yield _database(folder)
    yield _replay(folder)


def _database(folder: StationFolder) -> Check:
    """On a copy, since opening it may bring it to a format that the running release cannot read."""
    size = folder.database.stat().st_size
    if shutil.disk_usage(folder.path).free < 2 * size:  # or the running station might lose results
        return Check("database", False, f"The disk needs {2 * size / 1e9:.1f} GB free to try a copy. Free some space.")
    with tempfile.TemporaryDirectory(prefix=".preflight", dir=folder.path) as place:
        copy = Path(place) / folder.database.name
        try:
            copy_database(folder.database, copy)
            with closing(Store(copy, create=False)) as store:
                latest = store.results.latest()
                store.alarms.not_closed()
        except (UserError, StoreError, ValueError) as error:
            return Check("database", False, str(error).replace(str(copy), str(folder.database)))
    return Check("database", True, f"a copy opens, with results up to {latest.seq}" if latest else "a copy opens")


def _replay(folder: StationFolder) -> Check:
    try:
        parts = [part for part in listed_parts(folder.path.absolute()) if part.is_whole][-REPLAYED_PARTS:]
    except UserError:
        parts = []
    verdicts = {}  # then and now, by seq
    for part in parts:
        try:
            replayed = regrade(part, Replacements(), map_tiles=in_turn)
        except UnreadablePartError:  # the station may have just deleted it
            continue
        verdicts[replayed.then.seq] = (replayed.then.verdict, replayed.now.verdict)
    if not verdicts:
        return Check("replay", True, "nothing is recorded, so no verdict could be compared")
    changed = [f"part {seq} from {then} to {now}" for seq, (then, now) in verdicts.items() if then != now]
    words = f"{len(changed)} of the latest {len(verdicts)} recorded parts change their verdict"
    of_the_passes = [now for then, now in verdicts.values() if then == "pass"]
    loses_passes = sum(now != "pass" for now in of_the_passes) > MOST_LOST_PASSES * len(of_the_passes)
    if loses_passes or ("reject", "pass") in verdicts.values():
        return Check("replay", False, f"{words}: {listing(changed, 5)}. See why with `inline replay {folder.path}`.")
    return Check("replay", True, f"{words}: {listing(changed, 5)}" if changed else words)
