"""Puts a backup in a station's place. It brings back the results and the setup, and nothing that has ended since."""

import shutil
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inline.config.folder import StationFolder
from inline.domain.checks import Check
from inline.domain.clock import SYSTEM_CLOCK, Clock
from inline.domain.record import LARGEST_ID
from inline.domain.result import PartLabel
from inline.errors import UserError
from inline.files.journal import Journal, open_journal
from inline.station.copying import Copier, check_whole
from inline.station.recovery import used_numbers
from inline.station.renumbering import renumber
from inline.store import Store, StoreError, state
from inline.store.accounts import AccountRow
from inline.store.backup import LATEST_FORMAT, take_back_to
from inline.store.holds import Hold
from inline.store.numbering import Numbers

# These describe the line as it is now, and not as it was.
OF_THE_PRESENT: tuple[state.Slot[Any], ...] = (
    state.HALTED,
    state.RUNNING_LABEL,
    state.PLC_USED_IDS,
    state.PLC_PRODUCT,
    state.MQTT_ALARMS,
)


@dataclass(frozen=True)
class Restored:
    next_seq: int
    running: PartLabel
    dropped_accounts: list[str]
    replaced: Path | None = None  # holds what was in the station's folder
    dropped_holds: int = 0  # open ones, which an earlier format cannot keep
    unsent_seqs: range = range(0)  # of results that neither the backup nor the MQTT broker has


@dataclass
class _Present:
    """What the station that is replaced still knows. Its database may be gone or damaged."""

    used: Numbers
    accounts: list[AccountRow] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)  # by the key of their slot
    checks: list[Check] = field(default_factory=list)
    open_holds: list[Hold] = field(default_factory=list)
    unsent_seqs: range = range(0)


def restore(
    backup: StationFolder,
    folder: StationFolder,
    keep_accounts: bool,
    who: str,
    clock: Clock = SYSTEM_CLOCK,
    database_format: int | None = None,
) -> Restored:
    """With the `database_format` of the release that made the backup, that release can serve the station."""
    _check_places(backup, folder)
    staged = StationFolder(folder.path / ".restoring")
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        with folder.sole_use():
            try:
                _stage(backup, staged)
                journal = open_journal(folder.journal)
                present = _read_the_present(folder, journal)
                with closing(Store(staged.database, clock=clock)) as store, store.transaction():
                    places = {backup.path.resolve().parent, folder.path.resolve().parent}
                    restored = _bring_up_to_date(store, present, places, keep_accounts, clock)
                    store.changes.add(who, "restored from a backup", None, backup.path.resolve().name)
                if database_format and database_format < LATEST_FORMAT:
                    take_back_to(staged.database, database_format)
                    restored = replace(restored, dropped_holds=len(present.open_holds))
                replaced = _swap_in(staged, folder, clock)
                journal.count_from(restored.next_seq - 1, lost=journal.triggers_beyond(present.used.result))
                return replace(restored, replaced=replaced)
            finally:
                shutil.rmtree(staged.path, ignore_errors=True)
    except (OSError, StoreError) as error:
        raise UserError(f"{backup.path} cannot be restored: {error}. Check both disks and try again.") from None


def _check_places(backup: StationFolder, folder: StationFolder) -> None:
    if not backup.config.is_file():
        raise UserError(f"{backup.path} holds no station.toml. Give a folder that `inline backup` made.")
    source, target = backup.path.resolve(), folder.path.resolve()
    if source.is_relative_to(target) or target.is_relative_to(source):
        raise UserError(f"One of {backup.path} and {folder.path} lies inside the other. Move the backup elsewhere.")
    is_a_station = any(path.exists() for path in (folder.config, folder.database, folder.journal, folder.versions))
    if target.is_dir() and _contents(folder) and not is_a_station:
        raise UserError(f"{folder.path} holds files, but no station. Name the station's folder, or a new one.")


def _stage(backup: StationFolder, staged: StationFolder) -> None:
    """Copy the backup, and check the copy, before anything of the station is touched."""
    shutil.rmtree(staged.path, ignore_errors=True)
    staged.path.mkdir()
    copier = Copier(backup, staged.path, reserve_gb=0)
    files = copier.files(left_out=[])
    copier.check_room_for(files)
    copier.copy(files)
    for path in staged.path.rglob("*"):  # a backup may have been made read-only
        path.chmod(path.stat().st_mode | 0o200)
    try:
        check_whole(staged)
    except UserError as error:
        words = str(error).replace(str(staged.path), str(backup.path))
        raise UserError(f"The backup is not whole, so nothing was restored. {words}") from None


def _read_the_present(folder: StationFolder, journal: Journal) -> _Present:
    used = used_numbers(folder, journal)
    for database in (folder.rescued_database, folder.database):  # a rescued one is what the station last ran on
        with suppress(UserError, StoreError), closing(Store(database, create=False)) as store:
            values = {slot.key: value for slot in OF_THE_PRESENT if (value := store.state.get(slot)) is not None}
            highest = Numbers.highest([used, store.numbering.last()])
            checks, open_holds = store.checks.latest(LARGEST_ID), store.holds.latest(released=0)
            return _Present(highest, store.accounts.rows(), values, checks, open_holds, _unsent_seqs(store))
    return _Present(used)


def _unsent_seqs(store: Store) -> range:
    cursor, latest = store.state.get(state.MQTT_CURSOR), store.results.latest()
    return range(cursor.result_seq + 1, latest.seq + 1) if cursor and latest else range(0)


def _bring_up_to_date(
    store: Store, present: _Present, places: set[Path], keep_accounts: bool, clock: Clock
) -> Restored:
    latest = store.results.latest()
    latest_seq = latest.seq if latest else 0
    last = renumber(store, latest_seq, present.used, places, clock.now())
    store.state.set(state.IS_A_BACKUP, False)
    # What waited when the backup was made has been dealt with since.
    store.state.set(state.PLC_ACKNOWLEDGED_SEQ, latest_seq)
    store.state.set(state.WAITING_POSTS, [])
    store.state.set(state.MQTT_ALARMS, [])
    running = present.values.get(state.RUNNING_LABEL.key) or store.state.get(state.RUNNING_LABEL)
    for slot in OF_THE_PRESENT:
        if slot.key in present.values:
            store.state.set(slot, present.values[slot.key])
    store.checks.take_over(present.checks)
    store.holds.take_over(present.open_holds)

    accounts_then = store.accounts.rows()
    accounts = accounts_then if keep_accounts else present.accounts
    store.accounts.replace_all(accounts)
    dropped = {name for name, *_ in accounts_then} - {name for name, *_ in accounts}
    unsent_seqs = range(max(present.unsent_seqs.start, latest_seq + 1), present.unsent_seqs.stop)
    return Restored(last.result + 1, running or PartLabel(), sorted(dropped), unsent_seqs=unsent_seqs)


def _swap_in(staged: StationFolder, folder: StationFolder, clock: Clock) -> Path | None:
    """station.toml leaves first and arrives last, so that a restore that is cut short leaves nothing to serve."""
    stays = {own for own, brought in zip(folder.expiring, staged.expiring, strict=True) if not brought.exists()}
    if folder.certificate.parent.exists() and not staged.certificate.parent.exists():  # clients trust these
        stays.add(folder.certificate.parent)
    replaced = None
    if old := set(_contents(folder)) - stays:
        replaced = Path(tempfile.mkdtemp(prefix=folder.replaced("", clock.now()).name, dir=folder.path))
        for path in sorted(old, key=lambda path: path != folder.config):
            path.rename(replaced / path.name)
    for path in sorted(_contents(staged), key=lambda path: path == staged.config):
        path.rename(folder.path / path.name)
    return replaced


def _contents(folder: StationFolder) -> list[Path]:
    return [path for path in folder.path.iterdir() if not path.name.startswith((".", folder.REPLACED, "lost+found"))]
