"""The guided gauge study: the same boxes again and again, as they lie, turned, and remixed."""

from dataclasses import dataclass
from itertools import product

from inline.commissioning.operator import Operator, StudyBox
from inline.commissioning.trial_parts import TrialParts, check_ready, signed, trial_parts
from inline.config.station import StationConfig
from inline.domain.checks import NewStudy, StudyRun, Way
from inline.domain.clock import Clock
from inline.domain.graded import Context
from inline.domain.limits import EVERY_PRODUCT
from inline.domain.names import folded, listing
from inline.domain.reasons import TRUSTED, Reason
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.grading.judge import judge, outcome
from inline.station.hardware import Hardware

BOXES, REPEATS = range(2, 21), range(2, 6)
# Remixing comes last, since it cannot be undone.
REQUESTS: dict[Way, str] = {
    "as it lies": "{}, with its mark to the front.",
    "turned": "{}, with its mark to the back.",
    "remixed": "{}, once you have mixed it through and levelled it as usual.",
}
USABLE = (TRUSTED | {Reason.missing_measurement}) - {Reason.mislabelled}


@dataclass(frozen=True)
class StudyPlan:
    product: str | None
    boxes: int
    repeats: int  # of each box in each way

    def checked(self, config: StationConfig, setup: Setup) -> "StudyPlan":
        """With the product as the models spell it."""
        check_ready(config, setup)
        if self.boxes not in BOXES or self.repeats not in REPEATS:
            raise UserError(
                f"A study takes {BOXES[0]} to {BOXES[-1]} boxes, and {REPEATS[0]} to {REPEATS[-1]} repeats."
            )
        if any(own in (EVERY_PRODUCT, folded(self.product or "")) for own, _ in setup.outdated_corrections()):
            raise UserError("This product's correction was made for another model. Fit it again, or remove it, first.")
        if not self.product and setup.products():
            raise UserError(f"A study is of one product. Choose one of {listing(setup.products())}.")
        return StudyPlan(setup.product_named(self.product), self.boxes, self.repeats)


def guided_study(
    hardware: Hardware, setup: Setup, plan: StudyPlan, operator: Operator, who: str, clock: Clock
) -> NewStudy:
    """It goes round all the boxes before it repeats one, so that each is put on the belt anew."""
    plan = plan.checked(hardware.config, setup)
    order = list(product(REQUESTS, range(plan.repeats), range(1, plan.boxes + 1)))
    runs = []
    with trial_parts(hardware, setup, operator) as parts:
        for count, (way, _, number) in enumerate(order, 1):
            box = StudyBox(number, plan.product, way)
            request = REQUESTS[way].format(parts.request(f"box {number}"))
            words = f"{count} of {len(order)}: {request}"
            run = _measured(parts, words, box, was_repeated=False)
            if run.measurements is None:
                words = f"That gave no measurement: {run.reason}. Try once more. {words}"
                run = _measured(parts, words, box, was_repeated=True)
            runs.append(run)
    return NewStudy(**dict(signed(hardware, setup, who, clock)), product=plan.product, runs=runs)


def _measured(parts: TrialParts, words: str, box: StudyBox, was_repeated: bool) -> StudyRun:
    measured = parts.measure(words, box, box.product)
    judged = outcome(measured, judge(measured, parts.setup.limits, Context(expected_product=box.product)))
    return StudyRun(
        box=box.number,
        way=box.way,
        verdict=judged.verdict or "manual",
        reason=judged.reason,
        measurements=judged.measurements if judged.reason_code in USABLE and not measured.doubts else None,
        was_repeated=was_repeated,
    )
