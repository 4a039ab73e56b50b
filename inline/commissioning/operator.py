"""Whoever lays a plate under the cameras: a person at the terminal or the dashboard, or the simulator."""

from dataclasses import dataclass
from typing import Protocol

from calibration.corners import Board


@dataclass(frozen=True)
class WhitePlate:
    height_mm: float
    reflectance: float


@dataclass(frozen=True)
class BoardPlate:
    board: Board
    height_mm: float
    extra_view: int | None = None  # counts the views away from the middle, from 0


Plate = WhitePlate | BoardPlate


class Operator(Protocol):
    def ask(self, words: str, plate: Plate | None = None) -> None:
        """Return once it has been done. `plate` is what the words ask to lay down. UserError cancels the work."""

    def tell(self, words: str) -> None:
        """Say how the work is going."""
