"""The numbers that cross to and from a PLC. Each is a signed 32-bit integer, and order fixes its register."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from inline.config.plc import LARGEST_DINT, SLOTS, PlcConfig
from inline.domain.result import Result

MAP_VERSION = 1
TEST_WORD = 0x01020304
ABSENT = -(2**31)
FIRST_INPUT = 100

STATES = {"preoperational": 1, "operational": 2, "halted": 3, "error": 4}
ORIGINS = {"live": 1, "replayed": 2, "simulated": 3}
VERDICTS = {"pass": 1, "reject": 2, "manual": 3}

Whole = Annotated[int, Field(ge=0, le=LARGEST_DINT)]


class Withheld(IntEnum):
    store_fails = 1
    earlier_boot = 2
    late = 3
    not_live = 4
    no_part_id = 5
    unknown_product = 6
    read_too_late = 7


# For the record of a pass that was withheld when it was read. The other causes are known when the part is graded.
WHY_WITHHELD = {
    Withheld.store_fails: "the database could not be written",
    Withheld.earlier_boot: "the station restarted before the pass was acknowledged",
    Withheld.late: "the pass was stored after the deadline",
    Withheld.not_live: "the line is not live, and `plc.testing` is off",
    Withheld.read_too_late: "the PLC read the pass only after its box could have reached the gate",
}


class Refusal(IntEnum):
    acknowledgement = 1
    part_id = 2
    expected_product = 3
    trigger = 4
    halt = 5
    resume = 6


def _codes(codes: dict[str, int] | type[IntEnum]) -> str:
    """The numbers with their names, for the manual."""
    pairs = codes if isinstance(codes, dict) else codes.__members__
    return ", ".join(f"{number} {name.replace('_', ' ')}" for name, number in pairs.items())


OUTPUTS = {
    "map_version": f"{MAP_VERSION}",
    "test_word": f"{TEST_WORD} (16#{TEST_WORD:08X}) when the byte order is right",
    "boot_id": "Another at each start of the station",
    "heartbeat": "Counts while the inspection loop runs, also on an idle belt",
    "state": _codes(STATES),
    "ready": "1 while operational",
    "busy": "1 while grading, halting or resuming",
    "fault": "1 while a fault keeps parts from passing",
    "origin": _codes(ORIGINS),
    "refusals": "Counts refused inputs",
    "refused": f"The latest of them: {_codes(Refusal)}",
    "queued": "Results that wait, this one included",
    "overrun": "1 if results before this one were dropped from the queue",
    "seq": "The oldest waiting result; 0 if there is none",
    "part_id": "The id that was latched at its trigger; 0 if there was none",
    "verdict": f"0 no result, {_codes(VERDICTS)}",
    "reason": "The number of its [reason code](../operate/verdicts.md#reason-codes)",
    "withheld": f"Why a part could not read as pass: {_codes(Withheld)}",
    "age_ms": f"From its trigger to this read; {LARGEST_DINT} if unknown",
    "product": "The product that was seen; 0 if it has no number",
    "valid": "Bit n - 1 is set if `value_n` holds a measurement",
} | {f"value_{slot}": f"Measurement times scale; {ABSENT} if not valid" for slot in range(1, SLOTS + 1)}
OUTPUTS |= {
    "batch": "The latest [batch](../operate/moisture.md) that was marked; 0 before the first",
    "batch_parts": "Its parts with a valid moisture",
    "batch_unmeasured": "Its other parts",
    "batch_moisture": f"Their mean moisture, in hundredths of a per cent; {ABSENT} if unknown, as for all below",
    "batch_free": "The same, less the absorption",
    "batch_free_low": "The lower end of its interval",
    "batch_free_high": "The upper end",
    "batch_water_g": "All the water in the batch",
    "batch_free_water_g": "The free water in it",
}


@dataclass(frozen=True)
class Reply:
    fields: dict[str, int]  # all of `OUTPUTS`
    result: Result | None  # the one that they show
    config: PlcConfig  # with the names of the setup in force


class Inputs(BaseModel):
    """One that is left out keeps its value."""

    model_config = ConfigDict(extra="forbid")

    acknowledge: Whole = Field(0, description="The `seq` that the PLC has dealt with")
    part_id: Whole = Field(0, description="A new value labels the next trigger, once")
    expected_product: Whole = Field(0, description="A number from `[plc.products]`, taken with each new id; 0 for none")
    weight_g: Whole = Field(0, description="Taken with the next new id, once; 0 for none")
    trigger: Whole = Field(0, description="A change to anything but 0 triggers")
    belt_running: Whole = Field(0, description="1 while the belt runs")
    halt: Whole = Field(0, description="A change to anything but 0 halts")
    resume: Whole = Field(0, description="A change to anything but 0 resumes, if the view is clear")
    batch: Whole = Field(0, description="A new value begins a batch, and 0 ends it")
    batch_weight_g: Whole = Field(
        0, description="The batch's wet weight. It counts as it last changed before the batch ended"
    )
