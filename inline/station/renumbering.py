"""Numbers for a restored station to go on from: beyond all that it can have used, even if its folder is gone."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from inline.config.plc import LARGEST_DINT
from inline.domain.record import Record
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.store import Store
from inline.store.numbering import Numbers

MARK_FILE = ".inline-restored"
GAP = Numbers(result=1_000_000, lab_sample=1000)
# No station averages more over days, and at this rate the numbers fit a PLC's integer for over thirty years.
MOST_PARTS_PER_S = 2
BEGINNING = datetime(2026, 1, 1, tzinfo=UTC)  # no station is older


class _Mark(Record):
    """Where the numbering stood at one time."""

    seq: int
    lab_sample: int
    time: datetime

    def reach_at(self, now: datetime) -> Numbers:
        """How far it can have come since."""
        elapsed_s = max(0.0, (now - max(self.time, BEGINNING)).total_seconds())
        return Numbers(self.seq + round(MOST_PARTS_PER_S * elapsed_s), self.lab_sample)


def renumber(backup: Store, last_seq: int, used: Numbers, places: Collection[Path], now: datetime) -> Numbers:
    """Make the backup's numbers go on beyond `last_seq` and `used`, and return the last ones that it skips.

    A mark in each of the places tells later restores of them.
    """
    latest = backup.results.latest()
    backed_up_at = datetime.fromisoformat(latest.time) if latest else now
    if now < BEGINNING and not used.result:
        raise UserError(f"The clock says {now:%Y-%m-%d}, and the numbers of results must follow from it. Set it right.")
    marks = [
        _Mark(seq=0, lab_sample=0, time=BEGINNING),
        _Mark(seq=last_seq, lab_sample=backup.numbering.last().lab_sample, time=backed_up_at),
    ]
    for place in places:
        with suppress(OSError, ValueError):
            marks.append(_Mark.model_validate_json((place / MARK_FILE).read_bytes()))
    reached = Numbers.highest([used, *(mark.reach_at(now) for mark in marks)])
    last = Numbers(reached.result + GAP.result, reached.lab_sample + GAP.lab_sample)
    if last.result > LARGEST_DINT - 100 * GAP.result:
        raise UserError(f"The clock says {now:%Y-%m-%d}, which leaves too few numbers for results. Set it right.")
    for place in places:
        with suppress(UserError), replacing(place / MARK_FILE) as temporary:  # a backup's disk may be read-only
            temporary.write_text(_Mark(seq=last.result, lab_sample=last.lab_sample, time=now).model_dump_json())
    backup.numbering.go_on_after(last)
    return last
