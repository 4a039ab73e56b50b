"""The owner of the parts that were announced ahead. It tells which of them a trigger belongs to."""

import threading
from dataclasses import dataclass

from inline.config.plant import PartsConfig
from inline.domain.clock import Clock
from inline.domain.delivery import Delivery
from inline.domain.reasons import Reason
from inline.domain.result import PartLabel
from inline.errors import UserError
from inline.station.id_timing import IdTiming
from models.core.findings import Doubt

MOST_ANNOUNCED = 100
GRACE_S = 10  # a capture can come this long after its trigger
NO_PART = PartLabel()  # what an emptied register announces


@dataclass
class _Announcement:
    delivery: Delivery
    label: PartLabel
    replaces_earlier: bool

    @property
    def at_s(self) -> float:
        return self.delivery.arrived_s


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
        self._last_bound: _Announcement | None = None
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

    @property
    def ids_missed(self) -> int:
        """The boxes that came without an id, on a line where all have one."""
        return self._timing.ids_missed if self._timing else 0

    def announce(self, label: PartLabel, delivery: Delivery, replaces_earlier: bool = False) -> None:
        """The same id again corrects its announcement."""
        at_s = delivery.arrived_s
        with self._lock:
            self._expire(at_s - GRACE_S)
            announcement = _Announcement(delivery, label, replaces_earlier)
            if at_s < self._last_trigger_s - self._config.latest_ms / 1000:  # its trigger has been dealt with
                self._drop(announcement)
                return
            for other in self._announcements[-1:] if replaces_earlier else self._announcements:
                if self._repeats(announcement, other):
                    other.label = label
                    return
            if len(self._announcements) >= MOST_ANNOUNCED:
                raise UserError(f"{MOST_ANNOUNCED} announced parts are waiting already.")
            self._announcements.append(announcement)
            self._announcements.sort(key=lambda waiting: waiting.at_s)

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
            taken = self._take_announced_for(triggered_s)
            label, why_in_doubt = self._identify(taken, triggered_s)
            self._last_trigger_s = triggered_s
            if self._timing:
                self._timing.note_a_trigger(triggered_s, had_an_id=bool(taken))
        return label, Doubt(Reason.not_identified, why_in_doubt) if why_in_doubt else None

    def _identify(self, taken: list[_Announcement], triggered_s: float) -> tuple[PartLabel, str | None]:
        always = "no part was announced for this trigger" if self._config.announced else None
        why_an_id_is_needed = self._why_an_id_is_needed or always
        if not taken:
            return NO_PART, why_an_id_is_needed
        first, *others = taken
        if others:
            for other in others:
                self._note_as_unused(other)
            if self._timing:
                self._timing.note_several_ids(triggered_s)
            return NO_PART, f"both {first.label.part_id} and {others[0].label.part_id} were announced for this trigger"
        if self._timing and self._last_bound and self._repeats(first, self._last_bound):
            return NO_PART, f"the id {first.label.part_id} was sent again after its own box"
        is_needed = why_an_id_is_needed is not None
        if self._timing and not self._timing.take_an_id(first.delivery, triggered_s, is_needed):
            return NO_PART, f"the id {first.label.part_id} came out of step, and may be that of a neighbouring box"
        self._last_bound = first
        return first.label, None

    def _repeats(self, later: _Announcement, earlier: _Announcement) -> bool:
        is_soon = 1000 * (later.at_s - earlier.at_s) <= self._config.earliest_ms
        return is_soon and later.label.part_id == earlier.label.part_id

    def _take_announced_for(self, triggered_s: float) -> list[_Announcement]:
        """The parts that were announced in its window, and not replaced."""
        self._expire(triggered_s)
        taken: list[_Announcement] = []
        latest_s = triggered_s - self._config.latest_ms / 1000
        while self._announcements and self._announcements[0].at_s <= latest_s:
            announcement = self._announcements.pop(0)
            while announcement.replaces_earlier and taken:
                self._drop(taken.pop())
            if announcement.label != NO_PART:
                taken.append(announcement)
        return taken

    def _expire(self, triggered_s: float) -> None:
        """Drop the announcements that are too old for a trigger at that time."""
        earliest_s = triggered_s - self._config.earliest_ms / 1000
        for announcement in [waiting for waiting in self._announcements if waiting.delivery.taken_s < earliest_s]:
            self._announcements.remove(announcement)
            self._drop(announcement)

    def _drop(self, announcement: _Announcement) -> None:
        if announcement.label == NO_PART:
            return
        self._expired += 1
        self._note_as_unused(announcement)

    def _note_as_unused(self, announcement: _Announcement) -> None:
        if self._timing:
            self._timing.note_an_unused_id(announcement.at_s)
