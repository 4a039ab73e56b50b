"""Takes over from the last run: stores the results that it could not, and reports what it lost."""

import logging
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from inline.config.folder import StationFolder
from inline.domain.alarm import Cause
from inline.domain.record import Record
from inline.domain.result import NewResult
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.journal import Journal
from inline.files.reading import reading
from inline.files.recordings import highest_recorded_seq
from inline.store import Store, StoreError
from inline.store.numbering import Numbers

log = logging.getLogger(__name__)

Report = Callable[[str, Cause], None]  # raises an alarm under a key, and stores it


class _HeldResults(Record):
    after_seq: int  # tells whether they have been stored since
    results: list[NewResult]


class Rescue:
    """What a deleted database held is there for as long as the process has it open."""

    def __init__(self, folder: StationFolder, store: Store) -> None:
        self._folder = folder
        self._store = store
        self._has_tried = False

    def if_deleted(self) -> None:
        if self._has_tried or self._store.is_in_place:
            return
        self._has_tried = True
        name, rescued = self._folder.database.name, self._folder.rescued_database
        try:
            with replacing(rescued) as temporary:
                self._store.rescue(temporary)
            log.error("%s has been deleted or replaced; all that it held is now in %s", name, rescued)
        except (UserError, StoreError) as error:
            log.error("%s has been deleted or replaced, and cannot be rescued: %s", name, error)


def put_aside(folder: StationFolder, results: Sequence[NewResult], after_seq: int) -> None:
    """Keep results that the database would not take until the next start. If that fails, it counts them as lost."""
    try:
        with replacing(folder.held_results) as temporary:
            held = _HeldResults(after_seq=after_seq, results=list(results))
            temporary.write_text(held.model_dump_json(), encoding="utf-8")
        log.warning("%d results could not be stored, and wait in %s", len(results), folder.held_results)
    except UserError as error:
        log.error("%d results are lost: %s", len(results), error)


def open_store(folder: StationFolder) -> Store:
    """For a command beside the service. An empty database must not take the place of one that has gone missing."""
    if not folder.database.exists() and folder.journal.exists():
        raise UserError(f"{folder.database} is missing. Put it back or restore a backup, or start the station first.")
    return Store(folder.database)


def put_back_a_rescued_database(folder: StationFolder) -> None:
    """Call it before the store is opened. A database that someone has put in the deleted one's place stays."""
    if folder.rescued_database.exists() and not folder.database.exists():
        for suffix in ("-wal", "-shm"):
            Path(f"{folder.database}{suffix}").unlink(missing_ok=True)
        folder.rescued_database.rename(folder.database)
        log.warning("%s had been deleted, and its rescued copy has been put back", folder.database)


def take_over(folder: StationFolder, journal: Journal, store: Store, report: Report) -> int:
    """Returns how many triggers of the last run have no result. The journal is then that of this run."""
    _number_past_what_is_missing(folder, journal, store, report)
    _store_held_results(folder, store)
    last = store.numbering.last()
    triggers = max(journal.requested, journal.captured)
    lost = max(0, journal.seq_at_start + triggers - last.result)
    if lost:
        words = f"{lost} {'trigger' if lost == 1 else 'triggers'} after result {last.result} got no result"
        action = "Inspect those parts by hand, and any that came while the station was down. Its log has the cause."
        key = f"lost {uuid.uuid4()}"  # each loss keeps an alarm of its own, with its count
        report(key, Cause("station", "high", words, action))
    elif journal.is_running:
        words = "The station was killed or lost power, and has started again"
        report("killed", Cause("station", "medium", words, "Inspect by hand the parts that came while it was down."))

    journal.requested = journal.captured = 0
    journal.seq_at_start = journal.published_seq = last.result
    journal.lab_sample = last.lab_sample
    journal.is_running = 0
    return lost


def _number_past_what_is_missing(folder: StationFolder, journal: Journal, store: Store, report: Report) -> None:
    """The database may have been deleted, or replaced by an older one."""
    stored_seq = store.numbering.last().result
    used_seq = journal.published_seq or max(map(highest_recorded_seq, (folder.recordings, folder.laboratory)))
    if used_seq > stored_seq:
        words = f"{folder.database.name} was deleted or replaced: results {stored_seq + 1} to {used_seq} are missing"
        action = "Stop the station, and put the database back or restore a backup."
        report(f"missing up to {used_seq}", Cause("station", "high", words, action))
        store.numbering.skip_to(Numbers(used_seq, journal.lab_sample))


def _store_held_results(folder: StationFolder, store: Store) -> None:
    if not folder.held_results.exists():
        return
    with reading(folder.held_results):
        held = _HeldResults.model_validate_json(folder.held_results.read_bytes())
    if held.after_seq == store.numbering.last().result:
        store.results.add(held.results)
    folder.held_results.unlink()
