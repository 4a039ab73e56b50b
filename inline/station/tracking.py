"""The owner of the parts that were announced ahead. It tells which of them a trigger belongs to."""

import threading
from dataclasses import dataclass

from inline.config.plant import PartsConfig
from inline.domain.clock import Clock
from inline.domain.reasons import Reason
from inline.domain.result import PartLabel
from inline.errors import UserError
from inline.station.id_timing import REMEMBERED, IdTiming, Lead
from models.core.findings import Doubt

MOST_ANNOUNCED = 100
GRACE_S = 10  # a capture can come this long after its trigger
PAUSE_S = 10  # after so long without a box, no id is still on its way
NO_PART = PartLabel()  # what an emptied register announces


@dataclass
class _Announcement:
    at_s: float
    label: PartLabel
    replaces_earlier: bool


class PartTracker:
    """All times are those at which something arrived, on the monotonic clock, and not when it was dealt with."""

    def __init__(self, config: PartsConfig, timing: IdTiming | None, clock: Clock) -> None:
        """`timing` is for triggers from a photo-eye."""
        self._config = config
        self._timing = timing
        self._clock = clock
        self._lock = threading.Lock()
        self._announcements: list[_Announcement] = []  # oldest first
        self._last_trigger_s = float("-inf")
        self._last_box_lacked_its_id = False
        self._unannounced_in_a_row = 0
        self._why_an_id_is_needed: str | None = None
        self._expired = 0

    def need_ids(self, why: str | None) -> None:
        """From now on, a part without an id is in doubt for this reason. None ends that."""
        self._why_an_id_is_needed = why

    def count_expired(self) -> int:
        """The announced parts that no trigger took."""
        with self._lock:
            self._expire(self._clock.monotonic() - GRACE_S)
            return self._expired

    def announce(self, label: PartLabel, at_s: float, replaces_earlier: bool = False) -> None:
        """The same id again corrects its announcement."""
        with self._lock:
            self._expire(at_s - GRACE_S)
            if at_s < self._last_trigger_s - self._config.latest_ms / 1000:  # its trigger has been dealt with
                self._count_as_expired([label])
                return
            for other in self._announcements[-1:] if replaces_earlier else self._announcements:
                if other.label.part_id == label.part_id and 1000 * (at_s - other.at_s) <= self._config.earliest_ms:
                    other.label = label
                    return
            if len(self._announcements) >= MOST_ANNOUNCED:
                raise UserError(f"{MOST_ANNOUNCED} announced parts are waiting already.")
            self._announcements.append(_Announcement(at_s, label, replaces_earlier))
            self._announcements.sort(key=lambda announcement: announcement.at_s)

    def weigh(self, part_id: str, weight_kg: float) -> bool:
        """Whether a part with this id is still waiting for its trigger, and took the weight."""
        with self._lock:
            self._expire(self._clock.monotonic() - GRACE_S)
            waiting = [announcement for announcement in self._announcements if announcement.label.part_id == part_id]
            for announcement in waiting:
                announcement.label = announcement.label.model_copy(update={"weight_kg": weight_kg})
            return bool(waiting)

    def bind(self, triggered_s: float) -> tuple[PartLabel, Doubt | None]:
        """What was announced for the part that was triggered then, and the doubt if it is not sure which part it is."""
        with self._lock:
            label, why_in_doubt = self._identify(triggered_s)
            self._last_trigger_s = triggered_s
            is_one_expected = self._timing is not None and self._timing.is_steady
            self._last_box_lacked_its_id = label.part_id is None and (why_in_doubt is not None or is_one_expected)
        return label, Doubt(Reason.not_identified, why_in_doubt) if why_in_doubt else None

    def _identify(self, triggered_s: float) -> tuple[PartLabel, str | None]:
        taken, has_replaced_one = self._take_announced_for(triggered_s)
        always = "no part was announced for this trigger" if self._config.announced else None
        why_an_id_is_needed = self._why_an_id_is_needed or always
        self._unannounced_in_a_row = 0 if taken else self._unannounced_in_a_row + 1
        if self._timing and not why_an_id_is_needed and self._unannounced_in_a_row == REMEMBERED:
            self._timing.forget()  # whoever announced every box has stopped
        if not taken:
            return NO_PART, why_an_id_is_needed
        first, *others = taken
        if others:
            return NO_PART, f"both {first.label.part_id} and {others[0].label.part_id} were announced for this trigger"
        if not self._is_in_step(first.at_s, triggered_s, has_replaced_one, is_needed=bool(why_an_id_is_needed)):
            return NO_PART, f"the id {first.label.part_id} came out of step, and may be that of a neighbouring box"
        return first.label, None

    def _is_in_step(self, announced_s: float, triggered_s: float, has_replaced_one: bool, is_needed: bool) -> bool:
        timing = self._timing
        if timing is None:
            return True
        lead_s, gap_s = triggered_s - announced_s, triggered_s - self._last_trigger_s
        lead = Lead(lead_s, share=lead_s / gap_s if gap_s > 0 else 0.0)
        has_a_rhythm = is_needed or timing.is_steady  # ids that a person gives now and then have none
        is_after_a_pause = gap_s >= PAUSE_S
        last_box_lacked_its_id = self._last_box_lacked_its_id and not is_after_a_pause
        is_in_step = not has_a_rhythm or timing.is_in_step(lead, last_box_lacked_its_id, has_replaced_one)
        if is_in_step or is_after_a_pause:  # otherwise a lasting delay would become usual
            timing.learn(lead)
        return is_in_step

    def _take_announced_for(self, triggered_s: float) -> tuple[list[_Announcement], bool]:
        """The parts that were announced in its window, and whether one of them replaced another."""
        self._expire(triggered_s)
        taken: list[_Announcement] = []
        has_replaced_one = False
        latest_s = triggered_s - self._config.latest_ms / 1000
        while self._announcements and self._announcements[0].at_s <= latest_s:
            announcement = self._announcements.pop(0)
            if announcement.replaces_earlier and taken:
                self._count_as_expired([replaced.label for replaced in taken])
                taken.clear()
                has_replaced_one = True
            if announcement.label != NO_PART:
                taken.append(announcement)
        return taken, has_replaced_one

    def _expire(self, triggered_s: float) -> None:
        """Drop the announcements that are too old for a trigger at that time."""
        earliest_s = triggered_s - self._config.earliest_ms / 1000
        while self._announcements and self._announcements[0].at_s < earliest_s:
            self._count_as_expired([self._announcements.pop(0).label])

    def _count_as_expired(self, labels: list[PartLabel]) -> None:
        self._expired += sum(label != NO_PART for label in labels)
