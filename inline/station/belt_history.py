"""What the triggers and the ids have shown of the belt so far."""

import math
from collections import deque

from inline.files.journal import Journal

REMEMBERED_GAPS = 10
LONG_GAP = 1.5  # times the shortest: two gaps, less some jitter
REGULAR_RUN = 5  # boxes in a row, each with an id
SHORT_RUN = 2
REGULAR_FOR_S = 600  # far longer than a backlog of ids can wait


class BeltHistory:
    def __init__(self, journal: Journal, started_s: float) -> None:
        """The belt may have been running before the station was."""
        self._journal = journal
        self.last_trigger_s = self.last_sign_of_a_box_s = self._last_run_of_ids_s = started_s
        self.ids_left_over = 0  # since the last trigger
        self._ids_in_a_row = 0
        self._last_short_run_s = -math.inf
        self._gaps_s: deque[float] = deque(maxlen=REMEMBERED_GAPS)

    @property
    def has_had_a_trigger(self) -> bool:
        return bool(self._gaps_s)

    @property
    def last_gap_s(self) -> float:
        return self._gaps_s[-1] if self._gaps_s else 0.0

    @property
    def has_regular_ids(self) -> bool:
        """Whether something announces every box, as against a person who announces a sample. It outlives a restart."""
        return bool(self._journal.ids_are_regular)

    @property
    def may_have_regular_ids(self) -> bool:
        """As on a line whose scanner has only just begun."""
        return self.last_trigger_s - self._last_short_run_s < REGULAR_FOR_S

    def may_hide_a_box(self, gap_s: float) -> bool:
        """Whether a gap is so long that the photo-eye may have missed a box in it."""
        return gap_s >= LONG_GAP * min(self._gaps_s, default=0.0)

    def note_an_unused_id(self, arrived_s: float) -> None:
        self.ids_left_over += 1
        self.last_sign_of_a_box_s = max(self.last_sign_of_a_box_s, arrived_s)

    def note_a_trigger(self, triggered_s: float, had_an_id: bool) -> None:
        self._gaps_s.append(triggered_s - self.last_trigger_s)
        self.last_trigger_s = self.last_sign_of_a_box_s = triggered_s
        self.ids_left_over = 0
        self._ids_in_a_row = self._ids_in_a_row + 1 if had_an_id else 0
        if self._ids_in_a_row >= SHORT_RUN:
            self._last_short_run_s = triggered_s
        if self._ids_in_a_row >= REGULAR_RUN:
            self._journal.ids_are_regular = True
            self._last_run_of_ids_s = triggered_s
        elif self._ids_in_a_row == 0 and self._has_long_lacked_ids(triggered_s):
            self._journal.ids_are_regular = False

    def _has_long_lacked_ids(self, now_s: float) -> bool:
        if self.last_gap_s > REGULAR_FOR_S / 2:  # a belt that stands says nothing of its scanner
            self._last_run_of_ids_s += self.last_gap_s
        return now_s - self._last_run_of_ids_s > REGULAR_FOR_S
