"""Takes over from the last run: stores the results that it could not, and reports what it lost."""

import logging
import uuid
from collections.abc import Callable, Sequence

from inline.config.folder import StationFolder
from inline.domain.alarm import Cause
from inline.domain.clock import Clock
from inline.domain.record import Record
from inline.domain.result import NewResult
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.journal import Journal
from inline.files.reading import reading
from inline.files.recordings import highest_recorded_seq
from inline.station.renumbering import renumber
from inline.store import Store
from inline.store.numbering import Numbers
from inline.store.state import IS_A_BACKUP

log = logging.getLogger(__name__)

Report = Callable[[str, Cause], None]  # raises an alarm under a key, and stores it


class _HeldResults(Record):
    results: list[NewResult]


def put_aside(folder: StationFolder, results: Sequence[NewResult]) -> None:
    """Keep results that the database would not take until the next start. If that fails, it counts them as lost."""
    try:
        with replacing(folder.held_results) as temporary:
            held = _HeldResults(results=list(results))
            temporary.write_text(held.model_dump_json(), encoding="utf-8")
        log.warning("%d results could not be stored, and wait in %s", len(results), folder.held_results)
    except UserError as error:
        log.error("%d results are lost: %s", len(results), error)


def take_over(folder: StationFolder, journal: Journal, store: Store, report: Report, clock: Clock) -> int:
    """Returns how many triggers of the last run have no result. The journal is then that of this run."""
    used = used_numbers(folder, journal)
    if store.state.get(IS_A_BACKUP):
        _adopt_a_backup(folder, journal, store, used, report, clock)
    elif used.result > (stored_seq := store.numbering.last().result):
        words = f"{folder.database.name} was deleted or replaced: results {stored_seq + 1} to {used.result} are missing"
        action = "Stop the station, and put the database back or restore a backup."
        report(f"missing up to {used.result}", Cause("station", "high", words, action))
        store.numbering.skip_to(used)
    _store_held_results(folder, store)

    last = store.numbering.last()
    lost = journal.triggers_beyond(last.result)
    if lost:
        key = f"lost {uuid.uuid4()}"  # each loss keeps an alarm of its own, with its count
        words = f"{lost} {'trigger' if lost == 1 else 'triggers'} got no result before the station stopped"
        action = "Inspect those parts by hand, and any that came while the station was down. Its log has the cause."
        report(key, Cause("station", "high", words, action))
    elif journal.is_running:
        words = "The station was killed or lost power, and has started again"
        report("killed", Cause("station", "medium", words, "Inspect by hand any boxes that passed it meanwhile."))
    journal.count_from(last.result, lost=0)
    journal.lab_sample = last.lab_sample
    journal.is_running = 0
    return lost


def used_numbers(folder: StationFolder, journal: Journal) -> Numbers:
    """As far as that can be told without the database."""
    seq = journal.published_seq or max(map(highest_recorded_seq, (folder.recordings, folder.laboratory)))
    return Numbers(seq, journal.lab_sample)


def _adopt_a_backup(
    folder: StationFolder, journal: Journal, store: Store, used: Numbers, report: Report, clock: Clock
) -> None:
    """Someone has put it in place by hand."""
    words = "The station runs on a backup that `inline restore` did not put in place"
    action = "Revoke again any account that was revoked after the backup. Check the product and the lot."
    report("backup", Cause("station", "high", words, action))
    with store.transaction():
        last = renumber(store, store.numbering.last().result, used, [folder.path.resolve().parent], clock.now())
        store.state.set(IS_A_BACKUP, False)
    store.checkpoint()  # so that the database's own file no longer says that it is a backup
    journal.count_from(last.result, lost=journal.triggers_beyond(journal.published_seq))


def _store_held_results(folder: StationFolder, store: Store) -> None:
    if not folder.held_results.exists():
        return
    with reading(folder.held_results):
        held = _HeldResults.model_validate_json(folder.held_results.read_bytes())
    latest = store.results.latest()
    were_stored_before_a_kill = latest is not None and latest.time == held.results[-1].time
    if not were_stored_before_a_kill:
        store.results.add(held.results)
    folder.held_results.unlink()
