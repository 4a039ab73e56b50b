"""Notices a run of parts whose labels a model calls trouble, such as animals that block a passage."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable

from inline.domain.alarm import Cause
from inline.domain.result import Result
from models.core.step import LastingTrouble


class LastingLabels:
    def __init__(self, troubles: Callable[[], list[LastingTrouble]], earlier: Iterable[Result]) -> None:
        """`earlier` are the results from before the start, oldest first."""
        self._troubles = troubles
        self._lock = threading.Lock()
        self._runs: Counter[LastingTrouble] = Counter()
        self._unreported: set[LastingTrouble] = set()  # a video's scenes come in a burst, between two checks
        for result in earlier:
            self.add(result)
        self._unreported.clear()

    def add(self, result: Result) -> None:
        if result.label is None:
            return
        with self._lock:
            going_on = [trouble for trouble in self._troubles() if result.label in trouble.labels]
            self._runs = Counter({trouble: self._runs[trouble] + 1 for trouble in going_on})
            self._unreported |= self._lasting()

    def causes(self) -> dict[str, Cause]:
        with self._lock:
            troubles, self._unreported = self._unreported | self._lasting(), set()
        return {f"lasting {own.labels[0]}": Cause("product", "high", own.cause, own.action) for own in troubles}

    def _lasting(self) -> set[LastingTrouble]:
        return {trouble for trouble, parts in self._runs.items() if parts >= trouble.parts}
