"""Messages that wait for another system. They are stored, and outlive a restart."""

import threading
from collections import deque
from contextlib import suppress
from typing import Generic, TypeVar

from inline.store import Store, StoreError
from inline.store.state import Slot

MOST_WAITING = 1000

Message = TypeVar("Message")


class Outbox(Generic[Message]):
    """Any thread may use it. Once it is full, each new message pushes out the oldest."""

    def __init__(self, store: Store, slot: Slot[list[Message]]) -> None:
        self._store = store
        self._slot = slot
        self._stored = store.state.get(slot) or []
        self._waiting = deque(self._stored, MOST_WAITING)
        self._changing = threading.Lock()
        self._saving = threading.Lock()
        self.pushed_out = 0

    def add(self, message: Message) -> None:
        with self._changing:
            self.pushed_out += len(self._waiting) == MOST_WAITING
            self._waiting.append(message)
        self.save()

    def oldest(self) -> Message | None:
        with self._changing:
            return self._waiting[0] if self._waiting else None

    def forget(self, message: Message) -> None:
        with self._changing:
            if self._waiting[0] is message:  # unless it has been pushed out meanwhile
                self._waiting.popleft()
        self.save()

    def save(self) -> None:
        with self._saving, suppress(StoreError):  # it is sent all the same, and saved with the next change
            with self._changing:
                waiting = list(self._waiting)
            if waiting != self._stored:
                with self._store.transaction(synced=False):
                    self._store.state.set(self._slot, waiting)
                self._stored = waiting
