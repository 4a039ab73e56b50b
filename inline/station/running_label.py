"""The owner of the running product and lot."""

import threading
from collections import deque

from inline.domain.result import PartLabel
from inline.store import Store
from inline.store.state import RUNNING_LABEL

REMEMBERED_CHANGES = 20  # a part is graded a little after its trigger, when the next run may have begun


class RunningLabel:
    """A change holds from the moment that it arrived, however long the disk then takes to store it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stored = store.state.get(RUNNING_LABEL) or PartLabel()
        self._since_s = deque([(float("-inf"), self._stored)], REMEMBERED_CHANGES)  # oldest first
        self._storing = threading.Lock()
        self._deciding = threading.Lock()  # held until it is known whether a change takes effect

    @property
    def now(self) -> PartLabel:
        return self._since_s[-1][1]

    def at(self, triggered_s: float) -> PartLabel:
        """It waits for a change that is being stored, since that may have arrived before the trigger."""
        with self._deciding:
            changes = list(self._since_s)
        return next((label for since_s, label in reversed(changes) if since_s <= triggered_s), changes[0][1])

    def change(self, product: str | None, lot: str | None, at_s: float, who: str) -> None:
        """Only if it can be stored."""
        label = PartLabel(expected_product=product, lot=lot)
        with self._deciding, self._storing:
            self._write(label, who)
            self._since_s.append((at_s, label))

    def change_product(self, product: str | None, at_s: float) -> None:
        """For a caller that must not wait for the disk. It calls `store` later."""
        self._since_s.append((at_s, PartLabel(expected_product=product, lot=self.now.lot)))

    def store(self, who: str) -> None:
        with self._storing:
            self._write(self.now, who)

    def _write(self, new: PartLabel, who: str) -> None:
        old = self._stored
        if new == old:
            return
        with self._store.transaction():
            self._store.state.set(RUNNING_LABEL, new)
            self._store.changes.add(
                who, "running product and lot", [old.expected_product, old.lot], [new.expected_product, new.lot]
            )
        self._stored = new
