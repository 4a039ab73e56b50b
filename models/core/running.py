"""Runs a model's steps over one part."""

import math
from collections.abc import Callable, Iterable

from models.core.describer import Describer, describe_side_by_side
from models.core.errors import ModelError, UnmeasurableError
from models.core.findings import Doubt, Findings
from models.core.step import Step


def run_steps(steps: Iterable[Step], findings: Findings) -> None:
    """Apply the steps in order. They stop early only on a part that is in doubt, so no pass lacks a step."""
    for stage in _stages(steps):
        if findings.doubts and not all(step.runs_in_doubt for step in stage):
            return
        try:
            if describers := [step for step in stage if isinstance(step, Describer)]:
                describe_side_by_side(describers, findings)
            else:
                _apply(stage[0], findings)
        except UnmeasurableError as error:
            findings.doubts.append(Doubt(error.code, str(error)))
            return


def _stages(steps: Iterable[Step]) -> list[list[Step]]:
    """Describers that follow each other are one stage, since none reads what another finds. Others stand alone."""
    stages: list[list[Step]] = []
    for step in steps:
        if stages and isinstance(step, Describer) and isinstance(stages[-1][-1], Describer):
            stages[-1].append(step)
        else:
            stages.append([step])
    return stages


def _apply(step: Step, findings: Findings) -> None:
    # Every comparison with NaN is false, so a check on such a feature would let the part through.
    if "features" in step.needs and not (findings.features and all(map(math.isfinite, findings.features.values()))):
        raise UnmeasurableError("the part's features could not be computed")
    apply: Callable[[Findings], object] = step.apply
    if apply(findings) is not None:
        raise ModelError(f"{type(step).__name__}.apply returned something; it must add to the findings instead")
