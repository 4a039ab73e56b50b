"""How a station is at one moment."""

from inline.domain.fault import Fault, State
from inline.domain.record import Record
from inline.domain.result import OnlyFor, Origin


class Status(Record):
    name: str
    release: str
    state: State
    origin: Origin
    faults: list[str]
    """What keeps parts from passing, in words."""
    fault_details: list[Fault]
    """The same faults, for programs."""
    latest_seq: int | None
    product: str | None
    """The running product."""
    lot: str | None
    heartbeat: int
    """Counts while the inspection loop runs, also on an idle belt."""
    waiting: int
    """Captures, or files in the watched folder, that wait to be graded."""
    lost_results: int
    """Triggers that got no result: since the start, and when the station last stopped."""
    unrecorded_parts: int
    """Parts since the start that should have been recorded, and were not."""
    calibration: str | None
    """The id of the calibration in force."""
    models: dict[str, str]
    """The id of each model in force, by its name."""
    limits: str
    """The id of the limits in force."""
    only_for: OnlyFor = None
    """The products of each model that does not run on all, by its name."""
