"""What a measurement's name says: it ends in its unit."""

import math
import re
from collections.abc import Collection

from inline.errors import UserError
from models.core.findings import measurement_name

UNITS = {"pct": "%", "mm": "mm", "mm2": "mm²", "um": "µm", "px": "px", "l": "l", "ml": "ml", "kg": "kg", "count": ""}
SCALES_MM = (1e-5, 100)  # the least and most per pixel
MOST = {"pct": 100}
MAY_BE_NEGATIVE = {"mm", "l"}  # heights, and the volume under them, count from wherever the plates were measured


def split(name: str) -> tuple[str, str | None]:
    """'red_bone_pct' gives 'red_bone' and 'pct'."""
    subject, _, unit = name.rpartition("_")
    return (subject, unit) if subject and unit in UNITS else (name, None)


def unit_of(name: str) -> str:
    return UNITS.get(split(name)[1] or "", "")


def in_words(name: str) -> str:
    subject, unit = split(name)
    words = (name if unit == "count" else subject).replace("_", " ")
    return re.sub(r"\b([lab]) star$", lambda axis: f"{axis[1].replace('l', 'L')}*", words)


def without_interval_ends(measurements: dict[str, float]) -> dict[str, float]:
    ends = {name + end for name in measurements for end in ("_low", "_high")}
    return {name: value for name, value in measurements.items() if name not in ends}


def possible_range(name: str) -> tuple[float, float]:
    _, unit = split(name)
    return (-math.inf, math.inf) if unit is None or unit in MAY_BE_NEGATIVE else (0, MOST.get(unit, math.inf))


def check_possible(name: str, value: float, whose: str) -> None:
    least, most = possible_range(name)
    if not least <= value <= most:
        bound = "below 0" if value < least else f"above {most:g}"
        amount = f"{value:g} {unit_of(name)}".strip()
        raise UserError(f"{whose}: {amount} is not possible, since {in_words(name)} is never {bound}.")


def checked_scale(mm_per_px: float | None) -> float | None:
    least, most = SCALES_MM
    if mm_per_px is not None and not least <= mm_per_px <= most:
        raise UserError(f"--mm-per-px {mm_per_px:g} is no scale. Divide the view's width in mm by its pixels.")
    return mm_per_px


def measurement_named(typed: str, known: Collection[str]) -> str:
    """The measurement that people mean by "Moisture" or "moisture (%)". Any other name stays a new one."""
    name = measurement_name(typed, "")
    if not name:
        raise UserError(f"{typed!r} is no name for a measurement. Use letters.")
    without_the_unit = [candidate for candidate in known if split(candidate)[0] == name]
    return without_the_unit[0] if name not in known and len(without_the_unit) == 1 else name
