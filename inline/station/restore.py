"""Puts a backup in a station's place, without using a number twice or bringing a revoked account back."""

import shutil
import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from inline.config.folder import StationFolder
from inline.config.plc import LARGEST_DINT
from inline.domain.clock import SYSTEM_CLOCK, Clock
from inline.domain.record import Record
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.journal import open_journal
from inline.files.recordings import highest_recorded_seq
from inline.station.backup import REPLACED, Copier, check_whole
from inline.store import Store, StoreError
from inline.store.accounts import AccountRow
from inline.store.backup import damage_in
from inline.store.numbering import Numbers
from inline.store.state import PLC_ACKNOWLEDGED_SEQ, WAITING_POSTS

MARK_FILE = ".inline-restored"
GAP = Numbers(result=1_000_000, lab_sample=1000)
# No station averages more over days, and at this rate the numbers fit a PLC's integer for over thirty years.
MOST_PARTS_PER_S = 2


class _Mark(Record):
    """Where the numbering stood at one time."""

    seq: int
    lab_sample: int
    time: datetime

    def reach_at(self, now: datetime) -> Numbers:
        """How far it can have come since."""
        elapsed_s = max(0.0, (now - max(self.time, _BEGINNING.time)).total_seconds())
        return Numbers(self.seq + round(MOST_PARTS_PER_S * elapsed_s), self.lab_sample)


_BEGINNING = _Mark(seq=0, lab_sample=0, time=datetime(2026, 1, 1, tzinfo=UTC))  # no station is older


@dataclass(frozen=True)
class Restored:
    next_seq: int
    replaced: Path | None  # holds what was in the station's folder
    dropped_accounts: list[str]


def restore(
    backup: StationFolder, folder: StationFolder, keep_accounts: bool, who: str, clock: Clock = SYSTEM_CLOCK
) -> Restored:
    _check_places(backup, folder)
    staged = StationFolder(folder.path / ".restoring")
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        with folder.sole_use():
            try:
                _stage(backup, staged)
                next_seq, dropped = _prepare_database(backup, staged, folder, keep_accounts, who, clock)
                return Restored(next_seq, _swap_in(staged, folder, clock), dropped)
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
    files = copier.files(left_out=[f"{REPLACED}*"])
    copier.check_room_for(files)
    copier.copy(files)
    for path in staged.path.rglob("*"):  # a backup may have been made read-only
        path.chmod(path.stat().st_mode | 0o200)
    try:
        if backup.versions.exists() and not staged.database.exists():
            raise UserError(f"{staged.database} is missing.")
        check_whole(staged)
        if staged.database.exists() and (damage := damage_in(staged.database)):
            raise UserError(f"{staged.database} is damaged: {damage}.")
    except (UserError, StoreError) as error:
        words = str(error).replace(str(staged.path), str(backup.path))
        raise UserError(f"The backup is not whole, so nothing was restored. {words}") from None


def _prepare_database(
    backup: StationFolder, staged: StationFolder, folder: StationFolder, keep_accounts: bool, who: str, clock: Clock
) -> tuple[int, list[str]]:
    """Returns the next result's number, and the names of the backup's accounts that were left out."""
    used, accounts_now = _what_the_station_knows(folder)
    with closing(Store(staged.database, clock=clock)) as store, store.transaction():
        latest = store.results.latest()
        backed_up = _Mark(
            seq=latest.seq if latest else 0,
            lab_sample=store.numbering.last().lab_sample,
            time=datetime.fromisoformat(latest.time) if latest else _BEGINNING.time,
        )
        last = _claim_numbers(used, backed_up, {backup.path.resolve().parent, folder.path.resolve().parent}, clock)
        store.numbering.go_on_after(last)
        # The PLC and the webhook have had these long ago.
        store.state.set(PLC_ACKNOWLEDGED_SEQ, backed_up.seq)
        store.state.set(WAITING_POSTS, [])

        accounts_then = store.accounts.rows()
        accounts = accounts_then if keep_accounts else accounts_now
        store.accounts.replace_all(accounts)
        store.changes.add(who, "restored from a backup", None, {"backup": backup.path.name, "last_seq": backed_up.seq})
    return last.result + 1, sorted({name for name, *_ in accounts_then} - {name for name, *_ in accounts})


def _what_the_station_knows(folder: StationFolder) -> tuple[Numbers, list[AccountRow]]:
    """The numbers that it has used, and its accounts. Its database may be gone or damaged."""
    used = [Numbers(max(map(highest_recorded_seq, (folder.recordings, folder.laboratory))), 0)]
    accounts: list[AccountRow] = []
    if folder.journal.exists():
        journal = open_journal(folder.journal)
        used.append(Numbers(journal.published_seq, journal.lab_sample))
    for database in (folder.database, folder.rescued_database):
        if database.exists():
            with suppress(UserError, StoreError), closing(Store(database)) as store:
                used.append(store.numbering.last())
                accounts = accounts or store.accounts.rows()
    return _highest(used), accounts


def _claim_numbers(used: Numbers, backed_up: _Mark, places: set[Path], clock: Clock) -> Numbers:
    """Numbers beyond all that can have been used. A mark in each place tells later restores of them."""
    now = clock.now()
    marks = [_BEGINNING, backed_up]
    for place in places:
        with suppress(OSError, ValueError):
            marks.append(_Mark.model_validate_json((place / MARK_FILE).read_bytes()))
    reached = _highest([used, *(mark.reach_at(now) for mark in marks)])
    last = Numbers(reached.result + GAP.result, reached.lab_sample + GAP.lab_sample)
    if last.result > LARGEST_DINT - 100 * GAP.result:
        raise UserError(f"The clock says {now:%Y-%m-%d}, which leaves too few numbers for results. Set it right.")
    for place in places:
        with suppress(UserError), replacing(place / MARK_FILE) as temporary:  # a backup's disk may be read-only
            temporary.write_text(_Mark(seq=last.result, lab_sample=last.lab_sample, time=now).model_dump_json())
    return last


def _highest(all_numbers: list[Numbers]) -> Numbers:
    return Numbers(*map(max, zip(*all_numbers, strict=True)))


def _swap_in(staged: StationFolder, folder: StationFolder, clock: Clock) -> Path | None:
    """station.toml leaves first and arrives last, so that a restore that is cut short leaves nothing to serve."""
    stays = set() if staged.recordings.exists() else {folder.recordings}
    old = [path for path in (*_contents(folder), folder.journal) if path.exists() and path not in stays]
    replaced = None
    if old:
        replaced = Path(tempfile.mkdtemp(prefix=f"{REPLACED}{clock.now():%Y%m%d-%H%M%S}-", dir=folder.path))
        for path in sorted(old, key=lambda path: path != folder.config):
            path.rename(replaced / path.name)
    for path in sorted(_contents(staged), key=lambda path: path == staged.config):
        path.rename(folder.path / path.name)
    return replaced


def _contents(folder: StationFolder) -> list[Path]:
    return [path for path in folder.path.iterdir() if not path.name.startswith((".", REPLACED, "lost+found"))]
