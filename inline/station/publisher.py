"""Puts results on disk before anyone sees them, and holds on to them while the disk fails."""

import logging
import sqlite3
from collections import deque

from inline.domain.reasons import Reason
from inline.store.results import Result, Results

log = logging.getLogger(__name__)

MOST_HELD = 50_000  # more than a day of boxes


class Publisher:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._held: deque[Result] = deque()
        self.fault: str | None = None
        self.lost = 0

    def publish(self, *new: Result) -> list[Result]:
        """Store what is held and what is new, and return what became visible."""
        if not new and not self._held:
            return []
        try:
            stored = self._results.add([*self._held, *(map(self._too_old, new) if self.fault else new)])
        except sqlite3.Error as error:
            if self.fault is None:
                log.error("results cannot be stored: %s", error)
            self.fault = f"results cannot be stored: {error}"
            room = MOST_HELD - len(self._held)
            self._held.extend(map(self._too_old, new[:room]))
            self.lost += len(new[room:])
            return []
        self._held.clear()
        self.fault = None
        return stored

    def _too_old(self, result: Result) -> Result:
        """By the time that it is stored, its part is past the diverter."""
        return result | {"verdict": "manual", "reason": self.fault, "reason_code": Reason.store_failed.name}
