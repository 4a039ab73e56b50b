"""From measurements to a verdict. Only the last lines of `_against_limits` can say `pass`."""

import math
from dataclasses import dataclass

from inline.domain.graded import Context
from inline.domain.limits import BoxSize, Limits
from inline.domain.names import folded, listing
from inline.domain.reasons import Reason, Verdict, reason_for_doubt
from inline.domain.result import Outcome, ResultObject
from inline.grading.measure import Measured
from models.core.findings import Doubt, Outline, PartObject


@dataclass(frozen=True)
class Judgement:
    code: Reason | None  # None: validly measured, with no limits to hold it to
    reason: str

    @property
    def verdict(self) -> Verdict | None:
        return self.code.verdict if self.code else None


def judge(measured: Measured, limits: Limits | None, context: Context) -> Judgement:
    doubts = [doubt for doubt in (context.fault, measured.failure) if doubt]
    if not measured.findings:
        doubts.append(Doubt(Reason.no_model, "the station has no model yet"))
    if limits and limits.box and (problem := _box_problem(measured.outlines or [], limits.box)):
        doubts.append(Doubt(Reason.not_one_whole_box, problem))
    doubts += measured.doubts
    if context.late_by_ms > 0:
        doubts.append(lateness(context.late_by_ms))
    if doubts:
        return Judgement(reason_for_doubt(doubts[0].code), doubts[0].reason)
    if limits is None:
        return Judgement(None, "no limits were given")
    expected, label = context.expected_product, measured.label
    if expected and label and folded(expected) != folded(label):
        return Judgement(Reason.mislabelled, f"this is {label}, and {expected} was expected")
    return _against_limits(expected or label, measured.measurements, limits)


def lateness(late_by_ms: float) -> Doubt:
    return Doubt(Reason.too_late, f"the result came {late_by_ms:.0f} ms after the deadline")


def outcome(measured: Measured, judgement: Judgement) -> Outcome:
    object_lists = [findings.objects for findings in measured.findings if findings.objects is not None]
    return Outcome(
        objects=[_result_object(found) for objects in object_lists for found in objects] if object_lists else None,
        verdict=judgement.verdict,
        reason=judgement.reason,
        reason_code=judgement.code,
        label=measured.label,
        measurements={name: value for name, value in measured.measurements.items() if math.isfinite(value)},
    )


def _result_object(found: PartObject) -> ResultObject:
    fields = {"outline": found.outline.tolist(), "class": found.label, "confidence": found.confidence}
    return ResultObject.model_validate(fields | {f"area_{found.area_unit}": found.area})


def _box_problem(outlines: list[Outline], box: BoxSize) -> str | None:
    if len(outlines) != 1:
        return f"{len(outlines)} boxes or objects are in view" if outlines else "no box is in view"
    seen = outlines[0]
    if seen.cut_off:
        return "the box is cut off by the edge of the view, or touches one that is"
    pairs = zip((seen.width_mm, seen.length_mm), sorted((box.width_mm, box.length_mm)), strict=True)
    if any(abs(found / wanted - 1) > box.tolerance_pct / 100 for found, wanted in pairs):
        return f"the box looks {seen.length_mm:.0f} x {seen.width_mm:.0f} mm, not {box.length_mm:g} x {box.width_mm:g}"
    return None


def _against_limits(label: str | None, measurements: dict[str, float], limits: Limits) -> Judgement:
    own = limits.of(label)
    if own is None or not limits.can_pass(label):
        return Judgement(Reason.no_limits, f"{label or 'this part'} has no limits")
    outside, missing, unsure = [], [], []
    for name, allowed in limits.ranges(label):
        value = measurements.get(name, math.nan)
        low, high = _interval(name, measurements) if allowed.use_interval is not False else (value, value)
        least = -math.inf if allowed.min is None else allowed.min
        most = math.inf if allowed.max is None else allowed.max
        if not all(map(math.isfinite, (value, low, high))):
            missing.append(name)
        elif low > most:
            outside.append(f"{name} {_beside(value, most)} is above {most:g}")
        elif high < least:
            outside.append(f"{name} {_beside(value, least)} is below {least:g}")
        elif low < least or high > most:
            limit = most if high > most else least
            unsure.append(
                f"{name} is between {_beside(low, limit)} and {_beside(high, limit)}, and the limit is {limit:g}"
            )
    if outside:
        return Judgement(Reason.out_of_limits, "; ".join(outside))
    if missing:
        return Judgement(Reason.missing_measurement, f"{listing(missing)} was not measured")
    if unsure:
        return Judgement(Reason.too_close_to_limit, "; ".join(unsure))
    if own.measure_only:
        return Judgement(Reason.measure_only, f"{label or 'this part'} is measured only")
    return Judgement(Reason.within_limits, "within limits")


def _interval(name: str, measurements: dict[str, float]) -> tuple[float, float]:
    """Where the true value lies. A measurement that is no estimate is taken as exact."""
    value = measurements.get(name, math.nan)
    return measurements.get(f"{name}_low", value), measurements.get(f"{name}_high", value)


def _beside(value: float, limit: float) -> str:
    """Few digits, but never so few that the value seems to equal its limit."""
    short = float(f"{value:.3g}")
    return f"{short if (short - limit) * (value - limit) > 0 and abs(value) < 1000 else value:g}"
