"""The simulator as the operator of a guided calibration."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from drivers.simulated.line import SimulatedLine
from drivers.simulated.optics import Pose, Scene
from drivers.simulated.plates import Checkerboard, Reference
from inline.commissioning.operator import BoardPlate, Operator, Plate, WhitePlate

ASIDE_MM = (40, 20)  # how far an extra view of the board lies along and across the belt
SHRUNK = 0.94  # as by a printer's "fit to page"


@dataclass(frozen=True)
class SimulatedOperator:
    """It passes each request on to a person, and then lays the plate itself."""

    line: SimulatedLine
    person: Operator
    is_on: Callable[[str], bool]  # whether a visitor has switched on a mistake

    def ask(self, words: str, plate: Plate | None = None) -> None:
        self.person.ask(words, plate)
        if plate:
            self.line.stage(_scene_of(self._as_laid(plate)))

    def tell(self, words: str) -> None:
        self.person.tell(words)

    def _as_laid(self, plate: Plate) -> Plate:
        if isinstance(plate, BoardPlate) and self.is_on("shrunk_board"):
            plate = replace(plate, board=replace(plate.board, square_mm=SHRUNK * plate.board.square_mm))
        if isinstance(plate, BoardPlate) and self.is_on("misplaced_plate"):
            plate = replace(plate, height_mm=0)
        return plate


def _scene_of(plate: Plate) -> Scene:
    if isinstance(plate, WhitePlate):
        return Reference(plate.reflectance, plate.height_mm)
    pose = Pose()
    if (view := plate.extra_view) is not None:  # the four corners in turn
        pose = Pose(ASIDE_MM[0] * (-1) ** view, ASIDE_MM[1] * (-1) ** (view // 2))
    return Checkerboard(plate.height_mm, (plate.board.columns, plate.board.rows), plate.board.square_mm, pose)
