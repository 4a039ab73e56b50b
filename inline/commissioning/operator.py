"""Whoever lays a plate or a part under the cameras: a person at the terminal or the dashboard, or the simulator."""

from dataclasses import dataclass
from typing import Protocol

from calibration.corners import Board
from inline.domain.checks import Way


@dataclass(frozen=True)
class WhitePlate:
    height_mm: float
    reflectance: float


@dataclass(frozen=True)
class BoardPlate:
    board: Board
    height_mm: float
    extra_view: int | None = None  # counts the views away from the middle, from 0


class EmptyBelt:
    pass


@dataclass(frozen=True)
class CheckPart:
    test_piece: str | None  # that lies on it


@dataclass(frozen=True)
class StudyBox:
    number: int
    product: str | None
    way: Way


Laid = WhitePlate | BoardPlate | EmptyBelt | CheckPart | StudyBox


class Operator(Protocol):
    def ask(self, words: str, laid: Laid | None = None) -> None:
        """Return once it has been done. `laid` is what the words ask to lay down. UserError cancels the work."""

    def tell(self, words: str) -> None:
        """Say how the work is going."""
