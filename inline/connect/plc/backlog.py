"""The results that a PLC has yet to acknowledge, and the record of what it was told of them."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from inline.connect.plc.fields import WHY_WITHHELD, Withheld
from inline.domain.events import PartTimes, ResultPublished
from inline.domain.result import Result
from inline.errors import UserError
from inline.files.journal import Journal
from inline.store import Store
from inline.store.state import PLC_ACKNOWLEDGED_SEQ

MOST_TIMES = 10_000
MOST_TOLD = 100  # an overrun moves the head between a read and its answer


@dataclass(frozen=True)
class Head:
    result: Result | None = None  # the oldest that waits
    times: PartTimes | None = None  # None for a result of an earlier start
    queued: int = 0
    overrun: bool = False  # older ones were dropped


class Backlog:
    """Only `save` writes to the store. Until then, the journal keeps an acknowledgement from being undone by a kill.

    A withheld pass gets a note in its record. Until that is stored, the journal takes no further acknowledgement, so a
    kill brings the result back, and it is withheld again as one of an earlier start. Meanwhile the PLC must not be
    shown a pass, which the kill would bring back too.
    """

    def __init__(self, store: Store, journal: Journal, depth: int, on_withheld: Callable[[Withheld], None]) -> None:
        self._store = store
        self._journal = journal
        self._depth = depth
        self._on_withheld = on_withheld
        self._last_noted_seq = 0
        self._lock = threading.Lock()
        self._stored_seq = store.state.get(PLC_ACKNOWLEDGED_SEQ) or 0
        self._acknowledged_seq = max(self._stored_seq, journal.plc_acknowledged_seq)
        latest = store.results.latest()
        self._latest_seq = latest.seq if latest else 0
        self._times: OrderedDict[int, PartTimes] = OrderedDict()
        self._told: OrderedDict[int, Withheld | None] = OrderedDict()  # by seq: why it was withheld, if it was
        if journal.plc_passed_seq:  # its acknowledgement may still be on its way
            self._told[journal.plc_passed_seq] = None
        self._unsaved_notes: dict[int, str] = {}

    @property
    def has_unsaved_notes(self) -> bool:
        return bool(self._unsaved_notes)

    def add(self, published: ResultPublished) -> None:
        if published.times:
            self._times[published.result.seq] = published.times
            if len(self._times) > MOST_TIMES:
                self._times.popitem(last=False)
        self._latest_seq = published.result.seq  # last, so that no result is shown before its times are known

    def head(self) -> Head:
        results, latest_seq = self._store.results, self._latest_seq
        if latest_seq <= self._acknowledged_seq:  # as in most of a PLC's cycles
            return Head()
        count, seq = results.newest_counted(self._acknowledged_seq, latest_seq, self._depth + 1)
        overrun = count > self._depth
        if seq and overrun:
            count, seq = results.newest_counted(seq, latest_seq, self._depth)
        if seq is None:
            return Head()
        return Head(results.get(seq), self._times.get(seq), count, overrun)

    def times_of(self, seq: int) -> PartTimes | None:
        return self._times.get(seq)

    @property
    def has_a_plc(self) -> bool:
        """Until one has acknowledged a result, whoever reads the queue is only looking."""
        return self._acknowledged_seq > 0

    def tell(self, result: Result, withheld: Withheld | None, is_surely_the_plc: bool) -> Withheld | None:
        """Note that this result is read. Returns why it is withheld: one that is noted as withheld stays so.

        What any other reader was told counts only once it is acknowledged, since anyone may look.
        """
        with self._lock:
            if result.seq == self._last_noted_seq:
                withheld = self._told[result.seq]
            self._told[result.seq] = withheld
            if len(self._told) > MOST_TOLD:
                self._told.popitem(last=False)
            if result.verdict == "pass":
                self._journal.plc_passed_seq = 0 if withheld else result.seq
            if self.has_a_plc and is_surely_the_plc:
                self._note_if_withheld(result.seq)
            return withheld

    def has_told_a_pass(self, seq: int) -> bool:
        with self._lock:
            return seq in self._told and self._told[seq] is None

    def acknowledge(self, seq: int) -> bool:
        """Whether the queue moved on."""
        with self._lock:
            if seq <= self._acknowledged_seq:
                return False
            if seq not in self._told:
                raise UserError(f"Result {seq} has not been read. Acknowledge the `seq` of the reply.")
            self._note_if_withheld(seq)
            self._acknowledged_seq = seq
            self._update_the_journal()
            return True

    def save(self) -> None:
        with self._lock:
            seq, notes = self._acknowledged_seq, dict(self._unsaved_notes)
        if seq == self._stored_seq and not notes:
            return
        with self._store.transaction(synced=bool(notes)):
            self._store.results.withhold(notes)
            self._store.state.set(PLC_ACKNOWLEDGED_SEQ, seq)
        self._stored_seq = seq
        with self._lock:
            for noted_seq in notes:
                del self._unsaved_notes[noted_seq]
            self._update_the_journal()

    def holds(self, part_id: str) -> bool:
        _, oldest_seq = self._store.results.newest_counted(self._acknowledged_seq, self._latest_seq, self._depth)
        return oldest_seq is not None and self._store.results.has_part_id(part_id, oldest_seq)

    def _note_if_withheld(self, seq: int) -> None:
        if (withheld := self._told[seq]) and seq > self._last_noted_seq:
            self._last_noted_seq = seq
            self._unsaved_notes[seq] = f"the PLC was told manual, because {WHY_WITHHELD[withheld]}"
            self._on_withheld(withheld)

    def _update_the_journal(self) -> None:
        if not self._unsaved_notes:
            self._journal.plc_acknowledged_seq = self._acknowledged_seq
