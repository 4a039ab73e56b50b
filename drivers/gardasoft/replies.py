"""What a controller answers: error codes, events, and the status of a channel."""

import math
import re
import string
from dataclasses import dataclass
from typing import Self

_REFUSALS = {
    1: "a value is out of range",
    2: "the command is unknown",
    3: "a number is malformed",
    4: "the number of values is wrong",
}
ADJUSTED = 5  # a warning: the command was taken, with a value brought into range
_NO_RATING = "the light has no rating. Set the band's light_rating"
_NOT_SENSED = "the light cannot be sensed. Check it and its cable"
_TOO_HOT = "the controller is too hot. Cool it, or lower the levels"
_TOO_MUCH_CURRENT = "too much current flows. Check the light's cable for a short, and its rating"
_LIGHT_ERRORS = {
    **dict.fromkeys((19, 129), _NO_RATING),
    **dict.fromkeys((21, 22, 23, 132), _NOT_SENSED),
    **dict.fromkeys((44, 46, 47, 130), _TOO_HOT),
    **dict.fromkeys((40, 41, 45, 131), _TOO_MUCH_CURRENT),
    140: "the light was turned off, because it is on for too much of the time. Shorten the exposure",
}
HARMLESS_EVENTS = {0, *_REFUSALS, ADJUSTED, 128, 138}  # none, our own commands' errors, and a light that is ready
_PER_UNIT = {"": 1, "A": 1, "MA": 1e-3, "V": 1, "S": 1, "MS": 1e-3, "US": 1e-6}
_READ_BACK_TOLERANCE = 0.02


@dataclass(frozen=True)
class Status:
    """One channel, as the command ST reports it."""

    fields: dict[str, str]  # by name, each a number with its unit

    @classmethod
    def parse(cls, reply: str) -> Self:
        return cls(dict(re.findall(r"\b([A-Z]{1,2}) +(\d+(?:\.\d+)?[A-Za-z]*)", reply)))

    def differs(self, names: str, wanted: float) -> bool:
        """Times are in seconds. A value that the controller does not report cannot differ."""
        held = next((_quantity(self.fields[name]) for name in names.split() if name in self.fields), wanted)
        return not math.isclose(held, wanted, rel_tol=_READ_BACK_TOLERANCE)

    def has_another_rating(self, rating: str) -> bool:
        held = volts_and_amps(self.fields.get("RA", "0"))
        return not all(map(math.isclose, held, volts_and_amps(rating)))

    @property
    def light_fault(self) -> str | None:
        """CS is the current that the controller has sensed the light to draw."""
        if "CS" not in self.fields or _quantity(self.fields["CS"]):
            return None
        return _NOT_SENSED if self.differs("RA", 0) or "RA" not in self.fields else _NO_RATING


def error_in(reply: str) -> int:
    error = re.search(r"Err\s*(\d+)", reply)
    return int(error[1]) if error else 0


def event_in(reply: str) -> tuple[int, int]:
    """The channel, 0 for none, and the code. Some models give only the code, as an error."""
    event = re.search(r"Evt\s*(\d+)\s*,\s*(\d+)", reply)
    return (int(event[1]), int(event[2])) if event else (0, error_in(reply))


def meaning_of(code: int) -> str:
    return _REFUSALS.get(code) or _LIGHT_ERRORS.get(code, "see its manual")


def volts_and_amps(rating: str) -> tuple[float, float]:
    """One of the two is 0."""
    return (_quantity(rating), 0) if rating.upper().endswith("V") else (0, _quantity(rating))


def _quantity(text: str) -> float:
    """Such as "1.000ms" or "700mA", in seconds, amperes or volts."""
    number = text.rstrip(string.ascii_letters)
    return float(number) * _PER_UNIT.get(text.removeprefix(number).upper(), 1)
