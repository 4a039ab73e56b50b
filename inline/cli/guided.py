"""The guided calibration, daily check and gauge study, in a terminal."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

import typer

from calibration.calibration import Calibration
from calibration.corners import Board
from inline.cli.console import note, numbers
from inline.cli.lines import line_of
from inline.commissioning.daily_check import daily_check
from inline.commissioning.fitting import Calibrated
from inline.commissioning.guide import Plan, guided_calibration
from inline.commissioning.operator import Laid, Operator
from inline.commissioning.study import StudyPlan, guided_study
from inline.commissioning.trial_parts import check_ready
from inline.config.editing import put_levels
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.domain.checks import Check, Study
from inline.domain.clock import SYSTEM_CLOCK
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.files.bundles import read_calibration, write_calibration
from inline.files.journal import open_journal
from inline.station.check_record import record_check
from inline.station.hardware import Hardware
from inline.station.setup_checks import load_setup
from inline.store import Store


@dataclass(frozen=True)
class TerminalOperator:
    only_watches: bool  # on a simulated line there is nothing for a person to do

    def ask(self, words: str, laid: Laid | None = None) -> None:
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
) -> Calibrated[Calibration]:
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


def check_station(folder: StationFolder, config: StationConfig, store: Store, who: str) -> Check:
    with _at_the_station(folder, config, store) as (hardware, setup, operator):
        record = partial(record_check, store, open_journal(folder.journal))
        return daily_check(hardware, setup, operator, record, who, SYSTEM_CLOCK)


def study_station(folder: StationFolder, config: StationConfig, store: Store, plan: StudyPlan, who: str) -> Study:
    with _at_the_station(folder, config, store) as (hardware, setup, operator):
        return store.studies.add(guided_study(hardware, setup, plan, operator, who, SYSTEM_CLOCK))


@contextmanager
def _at_the_station(
    folder: StationFolder, config: StationConfig, store: Store
) -> Iterator[tuple[Hardware, Setup, Operator]]:
    with folder.sole_use():
        setup = load_setup(folder, config)
        check_ready(config, setup)
        store.results.remember_limits(setup.limits)  # the record will name them
        line = line_of(folder, config)
        yield line.hardware, setup, line.operator(TerminalOperator(only_watches=line.simulation is not None))
