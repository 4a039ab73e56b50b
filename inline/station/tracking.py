"""What the plant says about parts: the running product and lot, and single parts announced ahead."""

import threading
import time
from dataclasses import asdict, dataclass, replace

from inline.config.plant import PartsConfig
from inline.errors import UserError
from inline.store.changes import log_change
from inline.store.database import Database
from models.core.findings import Doubt

MOST_ANNOUNCED = 100
GRACE_S = 10  # a capture can come this long after its trigger


@dataclass(frozen=True)
class Label:
    part_id: str | None = None
    expected_product: str | None = None
    lot: str | None = None
    weight_kg: float | None = None


@dataclass
class _Announced:
    at_s: float
    label: Label
    overwrites: bool


class Labels:
    def __init__(self, database: Database, config: PartsConfig) -> None:
        self._database, self._config = database, config
        self._lock = threading.Lock()
        self._announced: list[_Announced] = []
        self.running = Label(**database.fact("running", {}))
        self.expired = 0

    def set_running(self, product: str | None, lot: str | None, who: str) -> None:
        new = Label(expected_product=product, lot=lot)
        if new != self.running:
            with self._database.writing() as db:
                self._database.put_fact(db, "running", asdict(new))
                log_change(
                    db,
                    who,
                    "running product and lot",
                    [self.running.expected_product, self.running.lot],
                    [product, lot],
                )
            self.running = new

    def announce(self, label: Label, overwrites: bool = False) -> None:
        """The same id again corrects the announcement. One that `overwrites`, like a register, voids all before."""
        now_s = time.monotonic()
        with self._lock:
            self._expire(now_s - GRACE_S)
            for other in self._announced[-1:] if overwrites else self._announced:
                if other.label.part_id == label.part_id and 1000 * (now_s - other.at_s) <= self._config.earliest_ms:
                    other.label = label
                    return
            if len(self._announced) >= MOST_ANNOUNCED:
                raise UserError(f"{MOST_ANNOUNCED} announced parts are waiting already.")
            self._announced.append(_Announced(now_s, label, overwrites))

    def weigh(self, part_id: str, weight_kg: float) -> bool:
        """Whether a part with this id is still waiting for its trigger, and took the weight."""
        with self._lock:
            self._expire(time.monotonic() - GRACE_S)
            waiting = [each for each in self._announced if each.label.part_id == part_id]
            for each in waiting:
                each.label = replace(each.label, weight_kg=weight_kg)
            return bool(waiting)

    def bind(self, triggered_s: float) -> tuple[Label, Doubt | None]:
        """Use up the announcements in this trigger's window. One that finds no trigger just expires."""
        candidates: list[Label] = []
        with self._lock:
            self._expire(triggered_s)
            while self._announced and self._announced[0].at_s <= triggered_s - self._config.latest_ms / 1000:
                each = self._announced.pop(0)
                candidates = [each.label] if each.overwrites else [*candidates, each.label]
        candidates = [each for each in candidates if each != Label()]  # an emptied register names no part
        if len(candidates) == 1:
            return replace(self.running, **{key: value for key, value in asdict(candidates[0]).items() if value}), None
        if candidates:
            ids = " and ".join(str(each.part_id) for each in candidates[:2])
            return self.running, Doubt("not_identified", f"both {ids} were announced for this trigger")
        return self.running, Doubt(
            "not_identified", "no part was announced for this trigger"
        ) if self._config.announced else None

    def _expire(self, triggered_s: float) -> None:
        fresh = [each for each in self._announced if each.at_s >= triggered_s - self._config.earliest_ms / 1000]
        self.expired += len(self._announced) - len(fresh)
        self._announced = fresh
