"""The owner of the parts that were announced ahead. It tells which of them a trigger belongs to."""

import statistics
import threading
from collections import deque
from dataclasses import dataclass

from inline.config.plant import PartsConfig
from inline.domain.clock import Clock
from inline.domain.reasons import Reason
from inline.domain.result import PartLabel
from inline.errors import UserError
from inline.station.running import Running
from models.core.findings import Doubt

MOST_ANNOUNCED = 100
GRACE_S = 10  # a capture can come this long after its trigger
NO_PART = PartLabel()  # what an emptied register announces
REMEMBERED_LEADS = 9
UNUSUAL_LEAD = 2  # times as long as usual, or as short


@dataclass
class _Announcement:
    at_s: float
    label: PartLabel
    replaces_earlier: bool


class PartTracker:
    """All times are those at which something arrived, on the monotonic clock, and not when it was dealt with."""

    def __init__(self, running: Running, config: PartsConfig, has_photo_eye: bool, clock: Clock) -> None:
        self._running = running
        self._config = config
        self._has_photo_eye = has_photo_eye  # whose triggers keep no order with the announcements
        self._clock = clock
        self._lock = threading.Lock()
        self._announcements: list[_Announcement] = []  # oldest first
        self._last_trigger_s = float("-inf")
        self._last_had_no_id = False
        self._leads_s: deque[float] = deque(maxlen=REMEMBERED_LEADS)  # from an announcement to its trigger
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
        """The label of the part that was triggered then, and the doubt if it cannot be told which part that is."""
        with self._lock:
            announced, why_in_doubt = self._identify(triggered_s)
            self._last_trigger_s = triggered_s
            self._last_had_no_id = announced == NO_PART
        label = self._running.at(triggered_s).model_copy(update=announced.model_dump(exclude_none=True))
        return label, Doubt(Reason.not_identified, why_in_doubt) if why_in_doubt else None

    def _identify(self, triggered_s: float) -> tuple[PartLabel, str | None]:
        taken, has_replaced_one = self._take_announced_for(triggered_s)
        if not taken:
            always = "no part was announced for this trigger" if self._config.announced else None
            return NO_PART, self._why_an_id_is_needed or always
        first, *others = taken
        if others:
            return NO_PART, f"both {first.label.part_id} and {others[0].label.part_id} were announced for this trigger"
        if self._may_be_a_neighbours(first, triggered_s, has_replaced_one):
            return NO_PART, f"the id {first.label.part_id} came out of step, and may be that of a neighbouring box"
        self._leads_s.append(triggered_s - first.at_s)
        return first.label, None

    def _may_be_a_neighbours(self, announcement: _Announcement, triggered_s: float, has_replaced_one: bool) -> bool:
        """A network or a computer that stalls can make an id and its trigger change places."""
        if not (self._has_photo_eye and self._leads_s):
            return False
        usual_lead_s = statistics.median(self._leads_s)
        lead_s = triggered_s - announcement.at_s
        is_nearer_the_last_trigger = announcement.at_s - self._last_trigger_s < lead_s
        missed_its_box = self._last_had_no_id and is_nearer_the_last_trigger and lead_s > UNUSUAL_LEAD * usual_lead_s
        overtook_the_box_ahead = has_replaced_one and lead_s < usual_lead_s / UNUSUAL_LEAD
        return missed_its_box or overtook_the_box_ahead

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
