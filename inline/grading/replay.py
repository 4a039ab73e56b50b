"""Grades a recorded part again, with what judged it then or with something new."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from drivers.capture import Capture
from inline.domain.reasons import Reason, Verdict
from inline.domain.release import RELEASE
from inline.domain.result import Result
from inline.domain.setup import Setup, check_limits
from inline.errors import UserError
from inline.files.bundles import read_calibration, read_model
from inline.files.limits import read_limits
from inline.files.recordings import RecordedPart
from inline.grading.inspection import inspect_capture
from inline.grading.judge import judge, outcome
from inline.grading.workers import in_parallel
from models.core.findings import Map

CaptureFault = Callable[[Capture], Capture]  # spoils a capture on purpose


class UnreadablePartError(UserError):
    """One part of a recording is damaged. The others can still be replayed."""


@dataclass(frozen=True)
class Replacements:
    model: Path | None = None  # stands in for the recorded one of the same recipe, or else for all
    calibration: Path | None = None
    limits: Path | None = None

    def applied_to(self, setup: Setup) -> Setup:
        if self.model:
            new = _read(read_model, self.model)
            recipe = new.content.about.recipe_name
            same = [name for name, old in setup.loaded_models.items() if old.about.recipe_name == recipe]
            models = {**setup.models, same[0]: new} if same else {recipe: new}
            setup = replace(setup, models=models, only_for=setup.only_for if same else {})
        if self.calibration:
            calibration = _read(read_calibration, self.calibration)
            if not calibration.content.references:
                raise UserError(f"{self.calibration} holds geometry alone. Give one with references.")
            setup = replace(setup, calibration=calibration)
        if self.limits:
            setup = replace(setup, limits=_read(read_limits, self.limits).in_place_of(setup.limits))
            check_limits(setup.limits, setup.loaded_models, setup.loaded_calibration, self.limits)
        return setup


def _read(reader: Callable[[Path], Any], path: Path) -> Any:
    """Read a file once for all parts, and again if it has changed."""
    return _read_version(reader, path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=3)
def _read_version(reader: Callable[[Path], Any], path: Path, modified_ns: int) -> Any:
    return reader(path)


@dataclass(frozen=True)
class Replayed:
    then: Result
    now: Result

    @cached_property
    def recorded(self) -> dict[str, Any]:
        """`then`, as the API gives it."""
        return self.then.to_json()

    @cached_property
    def result(self) -> dict[str, Any]:
        """`now`, as the API gives it."""
        return self.now.to_json()

    @property
    def verdict(self) -> Verdict:
        return self.now.verdict

    @property
    def verdict_changed(self) -> bool:
        return self.now.verdict != self.then.verdict

    @property
    def changed(self) -> list[str]:
        """The names of the fields and measurements that differ."""
        return list(self.differences)

    @property
    def differences(self) -> dict[str, tuple[Any, Any]]:
        """Their values then and now, by name."""
        then, now = _compared(self.then), _compared(self.now)
        return {name: (then.get(name), now.get(name)) for name in then | now if then.get(name) != now.get(name)}


def _compared(result: Result) -> dict[str, Any]:
    return {"verdict": result.verdict, "reason_code": result.reason_code, "label": result.label} | result.measurements


def regrade(
    part: RecordedPart, replacements: Replacements, faults: Sequence[CaptureFault] = (), map_tiles: Map = in_parallel
) -> Replayed:
    try:
        recorded_setup, capture = part.setup(), part.capture()
    except UserError as error:
        raise UnreadablePartError(f"Part {part.result.seq} cannot be replayed: {error}") from None
    setup = replacements.applied_to(recorded_setup)
    for fault in faults:
        capture = fault(capture)
    context = part.context
    if replacements.calibration and context.fault and context.fault.code == Reason.not_calibrated:
        context = replace(context, fault=None)
    measured = inspect_capture(capture, setup, part.wavelengths_nm, map_tiles, context.expected_product)
    judged = outcome(measured, judge(measured, setup.limits, context))
    fields = dict(part.result) | dict(judged) | dict(setup.ids) | {"origin": "replayed", "release": RELEASE}
    return Replayed(part.result, Result.model_validate(fields))
