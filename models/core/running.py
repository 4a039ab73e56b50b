"""Runs a model's steps over one part."""

import math
from collections.abc import Callable, Iterable
from typing import TypeGuard

from models.core.describer import Describer, describe_together
from models.core.errors import ModelError, UnmeasurableError
from models.core.findings import Doubt, Findings
from models.core.step import Step


def run_steps(steps: Iterable[Step], findings: Findings) -> None:
    """Apply the steps in order. They stop early only on a part that is in doubt, so no pass lacks a step."""
    for stage in _stages(steps):
        runs_in_doubt = isinstance(stage, Step) and stage.runs_in_doubt
        if findings.doubts and not runs_in_doubt:
            return
        try:
            if isinstance(stage, Step):
                _apply(stage, findings)
            else:
                describe_together(stage, findings)
        except UnmeasurableError as error:
            findings.doubts.append(Doubt(error.code, str(error)))
            return


def _stages(steps: Iterable[Step]) -> list[Step | list[Describer]]:
    """Describers that follow each other are one stage, since none reads what another finds."""
    stages: list[Step | list[Describer]] = []
    for step in steps:
        if not _only_describes(step):
            stages.append(step)
        elif stages and isinstance(stages[-1], list):
            stages[-1].append(step)
        else:
            stages.append([step])
    return stages


def _only_describes(step: Step) -> TypeGuard[Describer]:
    """Another package's describer may have an `apply` of its own, whose doubts must not be lost."""
    return type(step).apply is Describer.apply and not step.runs_in_doubt


def _apply(step: Step, findings: Findings) -> None:
    # Every comparison with NaN is false, so a check on such a feature would let the part through.
    if "features" in step.needs and not (findings.features and all(map(math.isfinite, findings.features.values()))):
        raise UnmeasurableError("the part's features could not be computed")
    apply: Callable[[Findings], object] = step.apply
    if apply(findings) is not None:
        raise ModelError(f"{type(step).__name__}.apply returned something; it must add to the findings instead")
