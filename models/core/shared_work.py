"""Work that several models would each do alike on one part."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Outcome = TypeVar("Outcome")


class SharedWork:
    """The first model to ask does the work, and any other waits for it. None may change what it gets."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._done: dict[Hashable, tuple[object, Any]] = {}  # holds each source too, or its id could be reused

    def __reduce__(self) -> tuple[type["SharedWork"], tuple[()]]:
        """A copy of the findings has other sources, so it starts with nothing to share."""
        return SharedWork, ()

    def once(self, source: object, key: Hashable, work: Callable[[], Outcome]) -> Outcome:
        """Only work on the very same `source` is shared. `key` must name all else that the outcome depends on."""
        task = (id(source), key)
        with self._locks.setdefault(task, threading.Lock()):
            if task not in self._done:
                self._done[task] = source, work()
        outcome: Outcome = self._done[task][1]
        return outcome
