"""Guided work on a halted station, with a person at the dashboard as its operator."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

from inline.commissioning.operator import Laid
from inline.domain.finding import Finding
from inline.domain.record import Record
from inline.errors import UserError
from inline.reports.page import Facts
from inline.station.station import Station

log = logging.getLogger(__name__)

PATIENCE_S = 1800


class DialogueState(Record):
    stage: Literal["idle", "asking", "working", "doubting", "done", "cancelled", "failed"]
    """While it is `doubting`, an answer puts a calibration in force that is not good."""
    text: str = ""
    question: int = 0
    """Counts what has been asked, so that an answer cannot go to the next question."""
    findings: list[Finding] = []
    facts: Facts = []
    bands: list[dict[str, Any]] = []


class _CancelledError(UserError):
    pass


class Dialogue:
    """The dashboard polls `state`, and calls `answer` when the person has done as asked."""

    def __init__(self, station: Station, subject: str, if_done: str) -> None:
        """`if_done` refuses an answer that comes too late."""
        self._station = station
        self._subject = subject
        self._if_done = if_done
        self._busy = threading.Lock()
        self._answered = threading.Event()
        self._cancelled = False
        self._questions = 0
        self.deciding = threading.Lock()  # a cancel comes wholly before what is done under this, or after
        self.state = DialogueState(stage="idle")

    def start(self, work: Callable[[], None]) -> None:
        """`work` runs on a thread of its own, and ends by setting `state`."""
        if not self._station.halted:
            raise UserError("Halt the station first.")
        if not self._busy.acquire(blocking=False):
            raise UserError(f"A {self._subject} is running already.")
        self._cancelled = False
        self.tell("Opening the cameras.")
        threading.Thread(target=self._run, args=(work,), name=self._subject, daemon=True).start()

    def close(self) -> None:
        """Cancel any work that is running, and wait until it has given the cameras back."""
        with suppress(UserError):
            self.answer(cancel=True)
        self._busy.acquire()

    def answer(self, cancel: bool, question: int | None = None) -> None:
        with self.deciding:
            stage = self.state.stage
            if stage == "done":
                raise UserError(self._if_done)
            if cancel and stage in ("asking", "working", "doubting"):
                self._cancelled = True
                self.state = DialogueState(stage="working", text="Cancelling.")
            elif stage in ("asking", "doubting") and question in (None, self.state.question):
                self.tell("Capturing." if stage == "asking" else "Putting it in force.")
            else:
                raise UserError(f"The {self._subject} does not wait for that answer any more.")
            self._answered.set()

    def tell(self, words: str) -> None:
        if not self._cancelled:
            self.state = DialogueState(stage="working", text=words)

    def ask(self, words: str, laid: Laid | None = None) -> None:
        self.wait_for_an_answer(DialogueState(stage="asking", text=words))

    def wait_for_an_answer(self, asking: DialogueState) -> None:
        with self.deciding:
            self.end_if_cancelled()
            self._answered.clear()
            self._questions += 1
            self.state = asking.model_copy(update={"question": self._questions})
        if not self._answered.wait(PATIENCE_S):
            raise _CancelledError
        self.end_if_cancelled()

    def end_if_cancelled(self) -> None:
        if self._cancelled:
            raise _CancelledError

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        except _CancelledError:
            words = f"The {self._subject} was cancelled, and nothing has changed."
            self.state = DialogueState(stage="cancelled", text=words)
        except Exception as error:  # or the page would wait for ever
            log.error("the %s: %s", self._subject, error, exc_info=not isinstance(error, UserError))
            if self.state.stage != "done":
                self.state = DialogueState(stage="failed", text=self._station.folder.without_paths(str(error)))
        finally:
            self._busy.release()
