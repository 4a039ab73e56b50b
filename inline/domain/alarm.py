"""An alarm, with the states of ISA-18.2."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from inline.domain.record import Record

Kind = Literal["product", "instrument", "station"]
Priority = Literal["high", "medium", "low"]
AlarmState = Literal["unacknowledged", "acknowledged", "returned", "shelved", "closed"]

KINDS: tuple[Kind, ...] = get_args(Kind)
PRIORITIES: tuple[Priority, ...] = get_args(Priority)  # the most urgent first


@dataclass(frozen=True)
class Cause:
    """Something that is wrong now."""

    kind: Kind
    priority: Priority
    cause: str
    action: str  # what to do
    sizes: dict[str, float] = field(default_factory=dict)  # how bad it is, by respect, such as "fat_pct up"


class Alarm(Record):
    id: int
    key: str
    """Names its cause. Only one alarm with a key is open at a time."""
    kind: Kind
    priority: Priority
    cause: str
    action: str
    raised_at: str
    first_raised_at: str | None = None
    """If it came again before anyone had acknowledged it."""
    returned_at: str | None = None
    acknowledged_at: str | None = None
    acknowledged_by: str | None = None
    shelved_until: str | None = None
    shelved_by: str | None = None
    sizes: dict[str, float] = {}
    """The worst that it had been in each respect when it was acknowledged, or so far."""

    def is_outdone_by(self, cause: Cause) -> bool:
        """Whether it is now more urgent, wrong in another respect, or over twice as bad."""
        is_more_urgent = PRIORITIES.index(cause.priority) < PRIORITIES.index(self.priority)
        return is_more_urgent or any(size > 2 * self.sizes.get(respect, 0) for respect, size in cause.sizes.items())

    def state_at(self, now: str) -> AlarmState:
        if self.shelved_until and self.shelved_until > now:
            return "shelved"
        if self.returned_at:
            return "closed" if self.acknowledged_at else "returned"
        return "acknowledged" if self.acknowledged_at else "unacknowledged"

    def shown_at(self, now: str) -> "ShownAlarm":
        return ShownAlarm(**dict(self), state=self.state_at(now))


class ShownAlarm(Alarm):
    state: AlarmState
