"""What keeps a station's parts from passing, and the state that follows from it."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Literal

from inline.domain.record import Record

State = Literal["preoperational", "operational", "halted", "error"]  # as in OPC UA Machine Vision


class FaultCode(StrEnum):
    connecting = auto()
    device_failed = auto()
    device_hung = auto()
    not_calibrated = auto()
    no_model = auto()
    calibration_misfit = auto()
    store_failed = auto()
    loop_stopped = auto()
    check_failed = auto()


# Every station has these while it starts or is commissioned, so they are no error.
NOT_READY_YET = frozenset({FaultCode.connecting, FaultCode.not_calibrated, FaultCode.no_model})


class Fault(Record):
    code: FaultCode
    device: str | None = None
    """Such as "camera 540 nm" or "lights"."""
    text: str

    def __str__(self) -> str:
        return f"{self.device}: {self.text}" if self.device else self.text


def state_of(faults: Sequence[Fault], halted: bool) -> State:
    if halted:
        return "halted"
    if not faults:
        return "operational"
    return "preoperational" if all(fault.code in NOT_READY_YET for fault in faults) else "error"
