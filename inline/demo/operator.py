"""The simulator as the operator of a guided calibration, daily check or gauge study."""

from collections.abc import Callable
from dataclasses import dataclass

from drivers.simulated.line import SimulatedLine
from drivers.simulated.optics import Pose, Scene
from drivers.simulated.plates import Checkerboard, Reference
from inline.commissioning.operator import BoardPlate, CheckPart, EmptyBelt, Laid, Operator, StudyBox, WhitePlate
from inline.config.hardware import TriggerConfig
from inline.demo.hardware import EMPTY_BELT
from inline.demo.laid_parts import LaidParts

ASIDE_MM = (40, 20)  # how far an extra view of the board lies along and across the belt
SHRUNK = 0.94  # as by a printer's "fit to page"


@dataclass(frozen=True)
class SimulatedOperator:
    """It passes each request on to a person, and then lays the plate or the part itself."""

    line: SimulatedLine
    trigger: TriggerConfig
    parts: LaidParts
    person: Operator
    is_on: Callable[[str], bool]  # whether a visitor has switched on a mistake

    def ask(self, words: str, laid: Laid | None = None) -> None:
        self.person.ask(words, laid)
        if isinstance(laid, WhitePlate):
            self.line.stage(Reference(laid.reflectance, laid.height_mm))
        elif isinstance(laid, BoardPlate):
            self.line.stage(self._board(laid))
        elif isinstance(laid, EmptyBelt):
            self.line.stage(EMPTY_BELT)
        elif isinstance(laid, CheckPart):
            self._run_past(self.parts.for_a_check(None if self.is_on("buried_piece") else laid.test_piece))
        elif isinstance(laid, StudyBox):
            self._run_past(self.parts.for_a_study(laid))

    def tell(self, words: str) -> None:
        self.person.tell(words)

    def _run_past(self, scene: Scene) -> None:
        self.line.stage(scene, is_moving=True)
        if self.trigger.source == "line":
            self.line.pulse()

    def _board(self, plate: BoardPlate) -> Checkerboard:
        board = plate.board
        square_mm = SHRUNK * board.square_mm if self.is_on("shrunk_board") else board.square_mm
        height_mm = 0 if self.is_on("misplaced_plate") else plate.height_mm
        pose = Pose()
        if (view := plate.extra_view) is not None:  # the four corners in turn
            pose = Pose(ASIDE_MM[0] * (-1) ** view, ASIDE_MM[1] * (-1) ** (view // 2))
        return Checkerboard(height_mm, (board.columns, board.rows), square_mm, pose)
