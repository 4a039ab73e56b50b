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
from inline.domain.reasons import Verdict
from inline.errors import UserError
from inline.files.recordings import RecordedPart, images_by_seq, listed_parts
from inline.grading.replay import Replacements, UnreadablePartError, regrade
from inline.grading.workers import in_turn
from inline.station.setup_checks import load_setup
from inline.store import Store, StoreError
from inline.store.backup import copy_database

REPLAYED_OF_EACH = 30  # passes, and other parts
MOST_UNREADABLE = 0.2  # the station may have just deleted some
MOST_LOST_PASSES = 0.2  # of the replayed ones; parts near a limit may go either way


def preflight(folder: StationFolder, only_open: bool = False) -> Iterator[Check]:
    """With `only_open`, it does not ask how the release would grade."""
    try:
        config = folder.read_config()
        check_extras(config)
        setup = load_setup(folder, config)
    except UserError as error:
        yield Check("setup", False, str(error))
        return
    yield Check("setup", True, "station.toml, the calibration and the models open")
    if folder.database.exists():
        yield _database(folder)
    if only_open:
        return
    for name, model in setup.loaded_models.items():
        yield from (check for check in of_the_steps(name, model) if not check.ok)
    if not config.watch:  # which records only pictures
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
    see_why = f"See why with `inline replay {folder.path}`."
    try:
        parts = _latest_recorded(folder)
        verdicts = _verdicts_then_and_now(parts)
    except UserError as error:
        return Check("replay", False, f"{error} {see_why}")
    if not verdicts:
        return Check("replay", True, "nothing is recorded, so no verdict could be compared")

    of_the_passes = [now for then, now in verdicts.values() if then == "pass"]
    words = f"of {len(of_the_passes)} recorded passes and {len(verdicts) - len(of_the_passes)} other parts"
    changed = [f"part {seq} from {then} to {now}" for seq, (then, now) in verdicts.items() if then != now]
    if not changed:
        return Check("replay", True, f"{words}, none changes its verdict")
    words = f"{words}, these change their verdict: {listing(changed, 5)}"
    loses_passes = sum(now != "pass" for now in of_the_passes) > MOST_LOST_PASSES * len(of_the_passes)
    gains_a_pass = any(then != "pass" and now == "pass" for then, now in verdicts.values())
    if loses_passes or gains_a_pass:
        return Check("replay", False, f"{words.capitalize()}. {see_why}")
    return Check("replay", True, words)


def _latest_recorded(folder: StationFolder) -> list[RecordedPart]:
    """Passes are picked apart from the others, since a station records few of them."""
    if not images_by_seq(folder.recordings):
        return []
    whole = [part for part in listed_parts(folder.path.absolute()) if part.is_whole]
    passes = [part for part in whole if part.result.verdict == "pass"]
    others = [part for part in whole if part.result.verdict != "pass"]
    return passes[-REPLAYED_OF_EACH:] + others[-REPLAYED_OF_EACH:]


def _verdicts_then_and_now(parts: list[RecordedPart]) -> dict[int, tuple[Verdict, Verdict]]:
    verdicts, errors = {}, []
    for part in parts:
        try:
            replayed = regrade(part, Replacements(), map_tiles=in_turn)
            verdicts[replayed.then.seq] = (replayed.then.verdict, replayed.now.verdict)
        except UnreadablePartError as error:
            errors.append(error)
    if len(errors) > MOST_UNREADABLE * len(parts):
        raise UserError(f"{len(errors)} of {len(parts)} recorded parts cannot be read. {errors[0]}")
    return verdicts
