"""A result as the integers that a PLC reads."""

import re

from inline.config.plc import LARGEST_DINT, SLOTS, PlcConfig
from inline.connect.plc.fields import ABSENT, VERDICTS, Withheld
from inline.domain.names import folded
from inline.domain.result import Result

NO_RESULT = {"age_ms": LARGEST_DINT} | {f"value_{slot}": ABSENT for slot in range(1, SLOTS + 1)}


def result_fields(result: Result, withheld: Withheld | None, age_s: float | None, config: PlcConfig) -> dict[str, int]:
    product_numbers = {folded(name): number for name, number in config.products.items()}
    fields = {
        "seq": result.seq,
        "part_id": _part_number(result.part_id or ""),
        "verdict": VERDICTS["manual" if withheld else result.verdict],
        "reason": result.reason_code.number,
        "withheld": withheld.value if withheld else 0,
        "product": product_numbers.get(folded(result.label or ""), 0),
        "valid": 0,
    }
    if age_s is not None:
        fields["age_ms"] = min(round(1000 * age_s), LARGEST_DINT)
    for name, place in config.measurements.items():
        value = result.measurements.get(name)
        if value is not None and abs(value * place.scale) <= LARGEST_DINT:
            fields[f"value_{place.slot}"] = round(value * place.scale)
            fields["valid"] |= 1 << (place.slot - 1)
    return fields


def _part_number(part_id: str) -> int:
    """0 for an id that a PLC cannot have given."""
    is_a_number = re.fullmatch("[1-9][0-9]*", part_id)
    return int(part_id) if is_a_number and int(part_id) <= LARGEST_DINT else 0
