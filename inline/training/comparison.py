"""Tries a candidate beside the model in force: on the same recorded parts, and under today's limits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from inline.domain.graded import Context
from inline.domain.record import Record
from inline.domain.renames import Renames
from inline.domain.result import Outcome
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.files.recordings import RecordedPart
from inline.grading.inspection import inspect_capture
from inline.grading.judge import judge, outcome
from models.core.training_set import Progress

PARTS_A_KIND = 6  # the latest of each product and verdict, so that a common one cannot crowd out the others
NO_PRODUCT = ""


class ChangedPart(Record):
    seq: int
    then: Outcome
    """By the models in force."""
    now: Outcome
    """With the candidate."""


class Comparison(Record):
    tried: dict[str, int]
    """How many parts, by the product that they are now graded as. It has every product in force."""
    changes: list[ChangedPart]
    """Those with another verdict or product, new passes first."""


def compare(
    in_force: Setup, proposed: Setup, renames: Renames, recorded: Sequence[RecordedPart], progress: Progress
) -> Comparison:
    proposed = replace(proposed, limits=renames.limits(in_force.limits), only_for=renames.only_for(in_force))
    tried = dict.fromkeys(in_force.products(), 0)
    changes = []
    for part in progress(_latest_of_each_kind(recorded), "Trying it on recorded parts"):
        expected = part.result.expected_product
        try:
            then = _graded(part, in_force, expected)
            now = _graded(part, proposed, expected and renames.product(expected))
        except UserError:  # its image is damaged, or has been deleted meanwhile
            continue
        product = then.label or expected or NO_PRODUCT
        tried[product] = tried.get(product, 0) + 1
        if (now.verdict, now.label) != (then.verdict, then.label and renames.product(then.label)):
            changes.append(ChangedPart(seq=part.result.seq, then=then, now=now))
    return Comparison(tried=tried, changes=sorted(changes, key=lambda change: change.now.verdict != "pass"))


def _latest_of_each_kind(recorded: Sequence[RecordedPart]) -> list[RecordedPart]:
    by_kind: defaultdict[object, list[RecordedPart]] = defaultdict(list)
    for part in recorded:
        if part.has_all_frames and part.result.counts:
            by_kind[part.result.product, part.result.verdict].append(part)
    chosen = [part for parts in by_kind.values() for part in parts[-PARTS_A_KIND:]]
    return sorted(chosen, key=lambda part: part.result.seq)


def _graded(part: RecordedPart, setup: Setup, expected: str | None) -> Outcome:
    """With the calibration of its day, and without that day's troubles, such as being late."""
    setup = replace(setup, calibration=part.setup().calibration or setup.calibration)
    measured = inspect_capture(part.capture(), setup, part.wavelengths_nm, expected=expected)
    context = Context(expected_product=expected if expected and setup.knows(expected) else None)
    return outcome(measured, judge(measured, setup.limits, context)).model_copy(update={"objects": None})
