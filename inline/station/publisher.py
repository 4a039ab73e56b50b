"""Puts results on disk before anyone sees them, and holds on to them while the disk fails."""

import logging
from collections import deque
from dataclasses import dataclass

from drivers.capture import Capture
from inline.domain.clock import Clock
from inline.domain.events import PartTimes, ResultPublished
from inline.domain.fault import Fault, FaultCode
from inline.domain.graded import Context, Graded
from inline.domain.reasons import Reason
from inline.domain.result import NewResult, Result
from inline.domain.setup import Setup
from inline.station.kept_parts import KeptParts
from inline.station.subscribers import Subscribers
from inline.store import Store, StoreError

log = logging.getLogger(__name__)

MOST_HELD = 50_000  # more than a day of boxes


@dataclass(frozen=True)
class Unpublished:
    capture: Capture
    setup: Setup
    context: Context
    result: NewResult
    taken_up_s: float
    graded_s: float


class Publisher:
    """Only the inspection thread calls it. Any thread may read its attributes."""

    def __init__(self, store: Store, kept_parts: KeptParts, subscribers: Subscribers, clock: Clock) -> None:
        self._results = store.results
        self._kept_parts = kept_parts
        self._subscribers = subscribers
        self._clock = clock
        self._held: deque[NewResult] = deque()
        latest = store.results.latest()
        self.latest_seq = latest.seq if latest else None
        self.fault: Fault | None = None
        self.lost = 0

    def publish(self, part: Unpublished) -> None:
        """Store the part's result, after any that are held."""
        try:
            *held, result = self._results.add([*self._held, self._manual_if_store_fails(part.result)])
        except StoreError as error:
            self._note_failure(error)
            if len(self._held) < MOST_HELD:
                self._held.append(self._manual_if_store_fails(part.result))
            else:
                self.lost += 1
            return
        self._announce_held(held)
        self._kept_parts.keep(Graded(part.capture, part.setup, part.context, result))
        triggered_s, captured_s = part.capture.triggered_s, part.capture.completed_s
        self._announce(
            result, PartTimes(triggered_s, captured_s, part.taken_up_s, part.graded_s, self._clock.monotonic())
        )

    def retry_held(self) -> None:
        if self._held:
            try:
                self._announce_held(self._results.add(list(self._held)))
            except StoreError as error:
                self._note_failure(error)

    def _manual_if_store_fails(self, result: NewResult) -> NewResult:
        """While the store fails, a part is past the diverter by the time that its result is stored."""
        if self.fault is None:
            return result
        too_old = {"verdict": "manual", "reason": self.fault.text, "reason_code": Reason.store_failed}
        return result.model_copy(update=too_old)

    def _note_failure(self, error: Exception) -> None:
        if self.fault is None:
            log.error("results cannot be stored: %s", error)
        self.fault = Fault(code=FaultCode.store_failed, text=f"results cannot be stored: {error}")

    def _announce_held(self, stored: list[Result]) -> None:
        self._held.clear()
        self.fault = None
        for result in stored:
            self._announce(result, None)

    def _announce(self, result: Result, times: PartTimes | None) -> None:
        self.latest_seq = result.seq
        self._subscribers.tell(ResultPublished(result, times))
