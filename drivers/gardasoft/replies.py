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
    """One channel, as the command ST reports it. Times are in seconds, and currents in amperes."""

    values: dict[str, float]

    @classmethod
    def parse(cls, reply: str) -> Self:
        fields = re.findall(r"\b([A-Z]{1,2}) +(\d+(?:\.\d+)?[A-Za-z]*)", reply)
        return cls({name: quantity(text) for name, text in fields})

    def differs(self, names: str, wanted: float) -> bool:
        """A value that the controller does not report cannot differ."""
        held = next((self.values[name] for name in names.split() if name in self.values), wanted)
        return not math.isclose(held, wanted, rel_tol=_READ_BACK_TOLERANCE)

    @property
    def light_fault(self) -> str | None:
        """CS is the current that the controller has sensed the light to draw."""
        if self.values.get("CS") != 0:
            return None
        return _NO_RATING if self.values.get("RA") == 0 else _NOT_SENSED


def error_in(reply: str) -> int:
    error = re.search(r"Err\s*(\d+)", reply)
    return int(error[1]) if error else 0


def event_in(reply: str) -> tuple[int, int]:
    """The channel, 0 for none, and the code. Some models give only the code, as an error."""
    event = re.search(r"Evt\s*(\d+)\s*,\s*(\d+)", reply)
    return (int(event[1]), int(event[2])) if event else (0, error_in(reply))


def meaning_of(code: int) -> str:
    return _REFUSALS.get(code) or _LIGHT_ERRORS.get(code, "see its manual")


def quantity(text: str) -> float:
    """Such as "1.000ms" or "700mA", in seconds, amperes or volts."""
    number = text.rstrip(string.ascii_letters)
    return float(number) * _PER_UNIT.get(text.removeprefix(number).upper(), 1)
