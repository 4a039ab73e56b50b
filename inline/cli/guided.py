"""The guided calibration, in a terminal."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import typer

from calibration.corners import Board
from inline.cli.console import note, numbers
from inline.cli.lines import line_of
from inline.commissioning.fitting import Calibrated
from inline.commissioning.guide import Plan, guided_calibration
from inline.commissioning.operator import Plate
from inline.config.editing import put_levels
from inline.config.folder import StationFolder
from inline.errors import UserError
from inline.files.bundles import read_calibration, write_calibration


@dataclass(frozen=True)
class TerminalOperator:
    only_watches: bool  # on a simulated line there is nothing for a person to do

    def ask(self, words: str, plate: Plate | None = None) -> None:
        if self.only_watches:
            note(f"{words} (simulated)")
        else:
            typer.prompt(f"{words} Then press Enter", "", show_default=False, err=True)

    def tell(self, words: str) -> None:
        note(words)

    def answer(self, question: str, usual: str) -> str:
        return usual if self.only_watches else str(typer.prompt(question, usual, err=True))


def calibrate_station(
    folder: StationFolder,
    corners: tuple[int, int],
    square_mm: float | None,
    heights: str,
    white_reflectance: Sequence[float],
    views: int,
    mm_per_px: float | None,
) -> Calibrated:
    config = folder.read_config()
    line = line_of(folder, config)
    person = TerminalOperator(only_watches=line.simulation is not None)

    if square_mm is None:
        square_mm = numbers("The square", person.answer("Side of one square as printed, in mm", "40"))[0]
    if not heights and len(config.camera_bands) == 1:
        heights = person.answer("Height of the product above the belt, in mm", "20")
    elif not heights:
        heights = person.answer("Lowest and highest fill, in mm", "20,140")
    plan = Plan(Board(*corners, square_mm), numbers("--heights", heights), white_reflectance, views, mm_per_px)

    with suppress(UserError):  # a calibration that cannot be read is about to be replaced
        plan = replace(plan, earlier=read_calibration(folder.calibration).content)

    with folder.sole_use():
        made, levels = guided_calibration(line.hardware, plan, line.operator(person))
        if folder.calibration.exists():
            shutil.copyfile(folder.calibration, folder.calibration.with_suffix(".calibration.previous"))
        write_calibration(folder.calibration, made.calibration)
        folder.edit_config(partial(put_levels, levels))
    return made
