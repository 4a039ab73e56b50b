"""Stores what the PLC has written, behind its back. A PLC that waited for the disk would send its next id late."""

import logging
import threading
from collections.abc import Callable

from inline.store import StoreError

log = logging.getLogger(__name__)

PATIENCE_S = 0.02  # enough for a healthy disk
RETRY_S = 0.25


class Saver:
    """Calls `save` on a thread of its own, and again until it succeeds."""

    def __init__(self, save: Callable[[], None]) -> None:
        self._save = save
        self._changed = threading.Condition()
        self._asked = 0
        self._saved = 0  # of the times that it was asked
        self._waited_in_vain_for = 0
        self._is_stopping = False
        self._thread = threading.Thread(target=self._run, name="plc saver", daemon=True)
        self.is_failing = False

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        with self._changed:
            self._is_stopping = True
            self._changed.notify_all()
        self._thread.join()

    def ask(self, wait: bool) -> None:
        """With `wait`, give it a moment to finish, unless that has been in vain since it last caught up."""
        with self._changed:
            self._asked += 1
            self._changed.notify_all()
            if not wait or self._saved < self._waited_in_vain_for:
                return
            if not self._changed.wait_for(lambda: self._saved == self._asked, PATIENCE_S):
                self._waited_in_vain_for = self._asked

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._saved < self._asked or self._is_stopping)
                asked, is_the_last_try = self._asked, self._is_stopping
            self._try_to_save()
            with self._changed:
                if not self.is_failing:
                    self._saved = asked
                    self._changed.notify_all()
                if is_the_last_try:
                    return
                if self.is_failing:
                    self._changed.wait_for(lambda: self._is_stopping, RETRY_S)

    def _try_to_save(self) -> None:
        try:
            self._save()
            self.is_failing = False
        except Exception as error:
            if not self.is_failing:
                log.error("the PLC's inputs cannot be stored: %s", error, exc_info=not isinstance(error, StoreError))
            self.is_failing = True
