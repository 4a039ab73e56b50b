"""When a box's id was on its way to the station."""

import math
from datetime import datetime
from typing import NamedTuple

from inline.domain.clock import Clock

CLOCKS_DIFFER_BY_S = 0.05  # at most, where both follow a time server


class Delivery(NamedTuple):
    """The times are on the station's monotonic clock."""

    arrived_s: float
    sent_after_s: float = -math.inf  # a time at which the sender surely did not have the id yet
    read_s: float | None = None  # when a scanner says that it read the id
    may_be_overtaken: bool = False  # it came on a connection that its sender had since left for another

    @property
    def has_evidence(self) -> bool:
        return self.sent_after_s > -math.inf

    @property
    def taken_s(self) -> float:
        """When the sender took the id from its box, as nearly as is known."""
        return self.arrived_s if self.read_s is None else min(self.read_s, self.arrived_s)


def stamped_delivery(arrived_s: float, read_at: datetime | None, clock: Clock) -> Delivery:
    """Of an id whose sender may have said when it read it. A time in the future proves nothing."""
    if read_at is None:
        return Delivery(arrived_s)
    age_s = (clock.now() - read_at).total_seconds()
    read_s = clock.monotonic() - age_s
    if read_s - CLOCKS_DIFFER_BY_S > arrived_s:
        return Delivery(arrived_s)
    return Delivery(arrived_s, read_s - CLOCKS_DIFFER_BY_S, read_s)
