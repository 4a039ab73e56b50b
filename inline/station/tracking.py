"""The owner of what the plant says about parts: the running product and lot, and single parts announced ahead."""

import threading
from dataclasses import dataclass

from inline.config.plant import PartsConfig
from inline.domain.clock import Clock
from inline.domain.reasons import Reason
from inline.domain.result import PartLabel
from inline.errors import UserError
from inline.store import Store
from inline.store.state import RUNNING_LABEL
from models.core.findings import Doubt

MOST_ANNOUNCED = 100
GRACE_S = 10  # a capture can come this long after its trigger
NO_PART = PartLabel()  # what an emptied register announces


@dataclass
class _Announcement:
    at_s: float
    label: PartLabel
    replaces_earlier: bool


class PartTracker:
    def __init__(self, store: Store, config: PartsConfig, clock: Clock) -> None:
        self._store = store
        self._config = config
        self._clock = clock
        self._lock = threading.Lock()
        self._changing_the_run = threading.RLock()  # apart from the other, since it waits for the disk
        self._announcements: list[_Announcement] = []  # oldest first
        self.running = store.state.get(RUNNING_LABEL) or PartLabel()
        self.expired = 0

    def set_running(self, product: str | None, lot: str | None, who: str) -> None:
        with self._changing_the_run:
            old, new = self.running, PartLabel(expected_product=product, lot=lot)
            if new == old:
                return
            with self._store.transaction():
                self._store.state.set(RUNNING_LABEL, new)
                self._store.changes.add(who, "running product and lot", [old.expected_product, old.lot], [product, lot])
            self.running = new

    def set_running_product(self, product: str | None, who: str) -> None:
        with self._changing_the_run:
            self.set_running(product, self.running.lot, who)

    def announce(self, label: PartLabel, replaces_earlier: bool = False) -> None:
        """The same id again corrects its announcement."""
        now_s = self._clock.monotonic()
        with self._lock:
            self._expire(now_s - GRACE_S)
            for other in self._announcements[-1:] if replaces_earlier else self._announcements:
                if other.label.part_id == label.part_id and 1000 * (now_s - other.at_s) <= self._config.earliest_ms:
                    other.label = label
                    return
            if len(self._announcements) >= MOST_ANNOUNCED:
                raise UserError(f"{MOST_ANNOUNCED} announced parts are waiting already.")
            self._announcements.append(_Announcement(now_s, label, replaces_earlier))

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
        labels = [label for label in self._take_announced_for(triggered_s) if label != NO_PART]
        if len(labels) == 1:
            return self.running.model_copy(update=labels[0].model_dump(exclude_none=True)), None
        if labels:
            reason = f"both {labels[0].part_id} and {labels[1].part_id} were announced for this trigger"
            return self.running, Doubt(Reason.not_identified, reason)
        if self._config.announced:
            return self.running, Doubt(Reason.not_identified, "no part was announced for this trigger")
        return self.running, None

    def _take_announced_for(self, triggered_s: float) -> list[PartLabel]:
        labels: list[PartLabel] = []
        latest_s = triggered_s - self._config.latest_ms / 1000
        with self._lock:
            self._expire(triggered_s)
            while self._announcements and self._announcements[0].at_s <= latest_s:
                announcement = self._announcements.pop(0)
                if announcement.replaces_earlier:
                    labels.clear()
                labels.append(announcement.label)
        return labels

    def _expire(self, triggered_s: float) -> None:
        """Drop the announcements that are too old for a trigger at that time."""
        earliest_s = triggered_s - self._config.earliest_ms / 1000
        fresh = [announcement for announcement in self._announcements if announcement.at_s >= earliest_s]
        self.expired += len(self._announcements) - len(fresh)
        self._announcements = fresh
