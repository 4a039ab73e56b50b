"""Puts results on disk before anyone sees them, and holds on to them while the disk fails."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

from drivers.capture import Capture
from inline.domain.clock import Clock
from inline.domain.events import PartTimes, ResultPublished
from inline.domain.fault import Fault, FaultCode
from inline.domain.graded import Context, Graded
from inline.domain.reasons import Reason
from inline.domain.result import NewResult, Result
from inline.domain.setup import Setup
from inline.files.journal import Journal
from inline.grading.judge import lateness
from inline.station.kept_parts import KeptParts
from inline.station.subscribers import Subscribers
from inline.store import Store, StoreError
from models.core.findings import Drawing

log = logging.getLogger(__name__)

MOST_HELD = 50_000  # more than a day of boxes
HELD_AT_ONCE = 500


@dataclass(frozen=True)
class Unpublished:
    capture: Capture
    setup: Setup
    context: Context
    result: NewResult
    taken_up_s: float
    graded_s: float
    drawing: Drawing | None
    draw_small: Callable[[], bytes | None]


class Publisher:
    """Only the inspection thread calls it. Any thread may read its attributes."""

    def __init__(
        self,
        store: Store,
        journal: Journal,
        kept_parts: KeptParts,
        subscribers: Subscribers,
        deadline_ms: float,
        clock: Clock,
    ) -> None:
        self._store = store
        self._journal = journal
        self._kept_parts = kept_parts
        self._subscribers = subscribers
        self._deadline_ms = deadline_ms
        self._clock = clock
        self._graded: list[Unpublished] = []
        self._storing_took_s = 0.0
        self.held: deque[NewResult] = deque()
        latest = store.results.latest()
        self.latest_seq = latest.seq if latest else None
        self.fault: Fault | None = None
        self.lost = 0

    def add(self, part: Unpublished, more_are_waiting: bool) -> None:
        """On a disk that is slower than the grading, the parts that wait are stored together, with one sync."""
        self._graded.append(part)
        spent_grading_s = self._clock.monotonic() - self._graded[0].taken_up_s
        if not more_are_waiting or spent_grading_s >= self._storing_took_s:
            self.publish()

    def publish(self) -> None:
        """Store and announce all that is held or graded."""
        parts, self._graded = self._graded, []
        if not (parts or self.fault):
            return
        started_s = self._clock.monotonic()
        try:
            if self.fault:
                self._hold(parts, self.fault)
                parts = []
                self._publish_held()
            else:
                self._publish_graded(parts)
        except StoreError as error:
            if self.fault is None:
                log.error("results cannot be stored: %s", error)
            self.fault = Fault(code=FaultCode.store_failed, text=f"results cannot be stored: {error}")
            self._hold(parts, self.fault)
        except Exception:
            self.lost += len(parts)
            raise
        self._storing_took_s = self._clock.monotonic() - started_s

    def _publish_graded(self, parts: list[Unpublished]) -> None:
        with self._store.results.out_of_sight():
            results = self._store.results.add([part.result for part in parts])
            self._journal.published_seq = results[-1].seq
            stored = [
                Graded(part.capture, part.setup, part.context, result, part.drawing)
                for part, result in zip(parts, results, strict=True)
            ]
            stored, published_s = self._mark_late(stored)
        for part, graded in zip(parts, stored, strict=True):
            capture = part.capture
            self._kept_parts.keep(graded)
            times = PartTimes(capture.triggered_s, capture.completed_s, part.taken_up_s, part.graded_s, published_s)
            self._announce(graded.result, times)
        for part, graded in zip(parts, stored, strict=True):  # only once the PLC can read them all
            self._kept_parts.keep_picture(graded.result, part.draw_small)

    def _mark_late(self, stored: list[Graded]) -> tuple[list[Graded], float]:
        """Only now is it known whether the disk has made a result late. Also returns when they were all final."""
        while True:
            now_s = self._clock.monotonic()
            late = {part.result.seq: late for part in stored if (late := self._made_late(part, now_s))}
            if not late:
                return stored, now_s
            try:
                self._store.results.correct([part.result for part in late.values()])
            except StoreError:  # they are stored all the same, and their times keep the PLC from reading a pass
                return stored, self._clock.monotonic()
            stored = [late.get(part.result.seq, part) for part in stored]

    def _made_late(self, part: Graded, now_s: float) -> Graded | None:
        late_by_ms = 1000 * (now_s - part.capture.triggered_s) - self._deadline_ms
        if late_by_ms <= 0 or part.result.verdict == "manual" or part.capture.recorded:
            return None
        too_late = {"verdict": "manual", "reason": lateness(late_by_ms).reason, "reason_code": Reason.too_late}
        context = replace(part.context, late_by_ms=late_by_ms)  # so that a replay gives the same
        return replace(part, context=context, result=part.result.model_copy(update=too_late))

    def _hold(self, parts: list[Unpublished], fault: Fault) -> None:
        """While the store fails, a part is past the diverter by the time that its result is stored."""
        too_old = {"verdict": "manual", "reason": fault.text, "reason_code": Reason.store_failed}
        for part in parts:
            if len(self.held) >= MOST_HELD:
                self.lost += 1
            else:
                self.held.append(part.result.model_copy(update=too_old) if part.result.counts else part.result)

    def _publish_held(self) -> None:
        while self.held:
            results = self._store.results.add(list(islice(self.held, HELD_AT_ONCE)))
            self._journal.published_seq = results[-1].seq
            for result in results:
                self.held.popleft()
                self._announce(result, None)
        self.fault = None

    def _announce(self, result: Result, times: PartTimes | None) -> None:
        self.latest_seq = result.seq
        self._subscribers.tell(ResultPublished(result, times))
