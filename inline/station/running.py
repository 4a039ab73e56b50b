"""The owner of the running product and lot."""

import threading
from collections import deque

from inline.domain.result import PartLabel
from inline.store import Store
from inline.store.state import RUNNING_LABEL

REMEMBERED_CHANGES = 20  # a capture comes a little after its trigger, when the next run may have begun


class Running:
    """A change holds from the moment that it arrived, however long the disk then takes to store it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stored = store.state.get(RUNNING_LABEL) or PartLabel()
        self._since_s = deque([(float("-inf"), self._stored)], REMEMBERED_CHANGES)  # oldest first
        self._changing = threading.Lock()
        self._storing = threading.Lock()  # apart from the other, since it waits for the disk

    @property
    def now(self) -> PartLabel:
        return self._since_s[-1][1]

    def at(self, triggered_s: float) -> PartLabel:
        with self._changing:
            earlier = (label for since_s, label in reversed(self._since_s) if since_s <= triggered_s)
            return next(earlier, self._since_s[0][1])

    def change(self, product: str | None, lot: str | None, at_s: float, who: str) -> None:
        """Undone if it cannot be stored."""
        change = (at_s, PartLabel(expected_product=product, lot=lot))
        with self._changing:
            self._since_s.append(change)
        try:
            self.store(who)
        except BaseException:
            with self._changing:
                self._since_s.remove(change)
            raise

    def change_product(self, product: str | None, at_s: float) -> None:
        """For a caller that must not wait for the disk. It calls `store` later."""
        with self._changing:
            self._since_s.append((at_s, PartLabel(expected_product=product, lot=self.now.lot)))

    def store(self, who: str) -> None:
        with self._storing:
            old, new = self._stored, self.now
            if new == old:
                return
            with self._store.transaction():
                self._store.state.set(RUNNING_LABEL, new)
                self._store.changes.add(
                    who, "running product and lot", [old.expected_product, old.lot], [new.expected_product, new.lot]
                )
            self._stored = new
