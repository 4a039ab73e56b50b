"""The guided calibration, in a terminal."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import typer

from calibration.corners import Board
from inline.cli.console import note, numbers
from inline.commissioning.fitting import Calibrated
from inline.commissioning.guide import Plan, guided_calibration
from inline.commissioning.levelling import write_levels
from inline.config.folder import StationFolder
from inline.files.bundles import write_calibration
from inline.service import sole_use
from inline.station.hardware import Hardware


def calibrate_station(
    path: Path,
    corners: tuple[int, int],
    square_mm: float | None,
    heights: str,
    white_reflectance: Sequence[float],
    views: int,
    mm_per_px: float | None,
) -> tuple[Calibrated, Path]:
    folder = StationFolder(path)
    config = folder.read_config()
    simulated = Hardware(folder, config).line is not None

    def answer(question: str, usual: str) -> str:
        return usual if simulated else str(typer.prompt(question, usual, err=True))

    def ask(words: str) -> None:
        if simulated:
            note(f"{words} (simulated)")
        else:
            typer.prompt(f"{words} Then press Enter", "", show_default=False, err=True)

    square_mm = square_mm or (numbers("The square", answer("Side of one square as printed, in mm", "40")) or ())[0]
    question = "Height of the product above the belt, in mm" if config.sequential else "Lowest and highest fill, in mm"
    heights_mm = numbers("--heights", heights or answer(question, "20" if config.sequential else "20,140")) or ()
    plan = Plan(Board(*corners, square_mm), heights_mm, white_reflectance, views, mm_per_px)
    with sole_use(folder):
        made, config = guided_calibration(folder, config, plan, ask, note)
        if folder.calibration.exists():
            shutil.copyfile(folder.calibration, folder.calibration.with_suffix(".calibration.previous"))
        write_calibration(folder.calibration, made.calibration)
        write_levels(folder, config)
    return made, folder.calibration
