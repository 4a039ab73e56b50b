"""Grades a recorded part again, with what judged it then or with something new."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from drivers.capture import Capture
from inline.errors import UserError
from inline.files.bundles import read_calibration, read_model
from inline.files.limits import read_limits
from inline.files.recordings import RecordedPart
from inline.files.setup_archive import Setup
from inline.grading.cube import measured_by
from inline.grading.inspection import inspect_capture
from inline.grading.judge import Context, check_limits, judge, outcome
from inline.grading.workers import in_parallel
from models.core.findings import Map

Fault = Callable[[Capture], Capture]


@dataclass(frozen=True)
class Replacements:
    model: Path | None = None  # stands in for the recorded one of the same recipe, or else for all
    calibration: Path | None = None
    limits: Path | None = None

    def applied_to(self, setup: Setup) -> Setup:
        if self.model:
            new = _read(read_model, self.model)
            recipe = new.content.about.recipe_name
            same = [name for name, old in setup.models.items() if old.content.about.recipe_name == recipe]
            setup = replace(setup, models=setup.models | {same[0]: new} if same else {recipe: new})
        if self.calibration:
            setup = replace(setup, calibration=_read(read_calibration, self.calibration))
            if setup.calibration and not setup.calibration.content.references:
                raise UserError(f"{self.calibration} holds geometry alone. Give one with references.")
        if self.limits:
            setup = replace(setup, limits=_read(read_limits, self.limits))
            models = {name: saved.content for name, saved in setup.models.items()}
            check_limits(
                setup.limits, models, self.limits, measured_by(setup.calibration.content if setup.calibration else None)
            )
        return setup


def _read(reader: Callable[[Path], Any], path: Path) -> Any:
    return _read_once(reader, path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=3)
def _read_once(reader: Callable[[Path], Any], path: Path, version: int) -> Any:
    return reader(path)


@dataclass(frozen=True)
class Replayed:
    recorded: dict[str, Any]  # the result of the time
    result: dict[str, Any]

    @property
    def verdict(self) -> str:
        return str(self.result["verdict"])

    @property
    def verdict_changed(self) -> bool:
        return bool(self.result["verdict"] != self.recorded["verdict"])

    @property
    def changed(self) -> list[str]:
        """The names of the fields and measurements that differ."""
        then, now = ({**each["measurements"], **each} for each in (self.recorded, self.result))
        names = ["verdict", "reason_code", "label", *(self.recorded["measurements"] | self.result["measurements"])]
        return [name for name in names if then.get(name) != now.get(name)]


def regrade(
    part: RecordedPart, replacements: Replacements, faults: Sequence[Fault] = (), each: Map = in_parallel
) -> Replayed:
    setup, capture = replacements.applied_to(part.setup()), part.capture()
    for fault in faults:
        capture = fault(capture)
    context = Context.from_json(part.line["context"])
    if replacements.calibration and context.fault and context.fault.code == "not_calibrated":
        context = replace(context, fault=None)
    measured = inspect_capture(capture, setup, part.wavelengths_nm, each)
    result = part.result | outcome(measured, judge(measured, setup.limits, context)) | setup.ids()
    return Replayed(part.result, result | {"origin": "replayed"})
