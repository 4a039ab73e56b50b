"""The simulator as the operator of a guided calibration."""

from dataclasses import dataclass

from drivers.simulated.line import SimulatedLine
from drivers.simulated.optics import Pose, Scene
from drivers.simulated.plates import Checkerboard, Reference
from inline.commissioning.operator import Operator, Plate, WhitePlate

ASIDE_MM = (40, 20)  # how far an extra view of the board lies along and across the belt


@dataclass(frozen=True)
class SimulatedOperator:
    """It passes each request on to a person, and then lays the plate itself."""

    line: SimulatedLine
    person: Operator

    def ask(self, words: str, plate: Plate | None = None) -> None:
        self.person.ask(words, plate)
        if plate:
            self.line.stage(_scene_of(plate))

    def tell(self, words: str) -> None:
        self.person.tell(words)


def _scene_of(plate: Plate) -> Scene:
    if isinstance(plate, WhitePlate):
        return Reference(plate.reflectance, plate.height_mm)
    pose = Pose()
    if (view := plate.extra_view) is not None:  # the four corners in turn
        pose = Pose(ASIDE_MM[0] * (-1) ** view, ASIDE_MM[1] * (-1) ** (view // 2))
    return Checkerboard(plate.height_mm, (plate.board.columns, plate.board.rows), plate.board.square_mm, pose)
