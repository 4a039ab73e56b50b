"""The results that a PLC has yet to acknowledge: the stored results after the last one that it did."""

from collections import OrderedDict, deque
from dataclasses import dataclass

from inline.domain.events import PartTimes, ResultPublished
from inline.domain.result import Result
from inline.errors import UserError
from inline.store import Store
from inline.store.state import PLC_ACKNOWLEDGED_SEQ

MOST_TIMES = 10_000


@dataclass(frozen=True)
class Head:
    result: Result | None = None  # the oldest that waits
    times: PartTimes | None = None  # None for a result of an earlier start
    queued: int = 0
    overrun: bool = False  # older ones were dropped


class Backlog:
    def __init__(self, store: Store, depth: int) -> None:
        self._store = store
        self._depth = depth
        self._acknowledged_seq = store.state.get(PLC_ACKNOWLEDGED_SEQ) or 0
        latest = store.results.latest()
        self._latest_seq = latest.seq if latest else 0
        self._times: OrderedDict[int, PartTimes] = OrderedDict()
        self._shown: deque[int] = deque(maxlen=100)  # an overrun moves the head between a read and its answer

    def add(self, published: ResultPublished) -> None:
        if published.times:
            self._times[published.result.seq] = published.times
            if len(self._times) > MOST_TIMES:
                self._times.popitem(last=False)
        self._latest_seq = published.result.seq  # last, so that no result is shown before its times are known

    def head(self, may_acknowledge: bool) -> Head:
        results, latest_seq = self._store.results, self._latest_seq
        count, seq = results.newest_counted(self._acknowledged_seq, latest_seq, self._depth + 1)
        overrun = count > self._depth
        if seq and overrun:
            count, seq = results.newest_counted(seq, latest_seq, self._depth)
        if seq is None:
            return Head()
        if may_acknowledge and seq not in self._shown:
            self._shown.append(seq)
        return Head(results.get(seq), self._times.get(seq), count, overrun)

    def acknowledge(self, seq: int) -> bool:
        """Whether the queue moved on."""
        if seq <= self._acknowledged_seq:
            return False
        if seq not in self._shown:
            raise UserError(f"Result {seq} has not been read. Acknowledge the `seq` of the reply.")
        self._store.state.set(PLC_ACKNOWLEDGED_SEQ, seq)
        self._acknowledged_seq = seq
        return True

    def holds(self, part_id: str) -> bool:
        _, oldest_seq = self._store.results.newest_counted(self._acknowledged_seq, self._latest_seq, self._depth)
        return oldest_seq is not None and self._store.results.has_part_id(part_id, oldest_seq)
