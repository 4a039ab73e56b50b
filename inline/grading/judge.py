"""From measurements to a verdict. Only the last lines of `_against_limits` can say `pass`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from pydantic import TypeAdapter

from inline.domain.limits import EVERY_PRODUCT, BoxSize, Limits
from inline.domain.names import folded, listing
from inline.domain.reasons import Reason
from inline.errors import UserError
from inline.grading.measure import Measured
from models.core.findings import Doubt, Outline
from models.core.model import Model


@dataclass(frozen=True)
class Context:
    """What the station knows about a part, apart from its pixels."""

    fault: Doubt | None = None  # of the instrument or the capture
    late_by_ms: float = 0.0
    expected_product: str | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return TypeAdapter(cls).validate_python(values)


@dataclass(frozen=True)
class Judgement:
    code: Reason | None  # None: validly measured, with no limits to hold it to
    reason: str

    @property
    def verdict(self) -> str | None:
        return self.code.verdict if self.code else None


def judge(measured: Measured, limits: Limits | None, context: Context) -> Judgement:
    doubts = [doubt for doubt in (context.fault, measured.failure) if doubt]
    if not measured.parts:
        doubts.append(Doubt("no_model", "the station has no model yet"))
    if limits and limits.box and (problem := _box_problem(measured.outlines or [], limits.box)):
        doubts.append(Doubt("not_one_whole_box", problem))
    doubts += measured.doubts
    if context.late_by_ms > 0:
        doubts.append(Doubt("too_late", f"the result came {context.late_by_ms:.0f} ms after the deadline"))
    if doubts:
        return Judgement(Reason[doubts[0].code], doubts[0].reason)
    if limits is None:
        return Judgement(None, "no limits were given")
    expected, label = context.expected_product, measured.label
    if expected and label and folded(expected) != folded(label):
        return Judgement(Reason.mislabelled, f"this is {label}, and {expected} was expected")
    return _against_limits(expected or label, measured.measurements, limits)


def outcome(measured: Measured, judgement: Judgement) -> dict[str, Any]:
    """The fields that a station's result and a line of `inspect --json` share."""
    objects = [each for part in measured.parts for each in part.objects or ()]
    return ({"objects": objects} if any(part.objects is not None for part in measured.parts) else {}) | {
        "verdict": judgement.verdict,
        "reason": judgement.reason,
        "reason_code": judgement.code.name if judgement.code else None,
        "label": measured.label,
        "measurements": {name: value for name, value in measured.measurements.items() if math.isfinite(value)},
    }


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
    if own is None or not (own.ranges or own.measure_only):
        return Judgement(Reason.no_limits, f"{label or 'this part'} has no limits")
    outside, missing = [], []
    for name, allowed in limits.ranges(label):
        value = measurements.get(name, math.nan)
        if not math.isfinite(value):
            missing.append(name)
        elif allowed.max is not None and value > allowed.max:
            outside.append(f"{name} {_beside(value, allowed.max)} is above {allowed.max:g}")
        elif allowed.min is not None and value < allowed.min:
            outside.append(f"{name} {_beside(value, allowed.min)} is below {allowed.min:g}")
    if outside:
        return Judgement(Reason.out_of_limits, "; ".join(outside))
    if missing:
        return Judgement(Reason.missing_measurement, f"{listing(missing)} was not measured")
    if own.measure_only:
        return Judgement(Reason.measure_only, f"{label or 'this part'} is measured only")
    return Judgement(Reason.within_limits, "within limits")


def _beside(value: float, limit: float) -> str:
    """Few digits, but never so few that the value seems to equal its limit."""
    short = float(f"{value:.3g}")
    return f"{short if (short - limit) * (value - limit) > 0 and abs(value) < 1000 else value:g}"


def check_limits(limits: Limits, models: Mapping[str, Model], where: object, others: Sequence[str] = ()) -> None:
    """Refuse models that clash, and limits that they could never be held to. `others` come from no model."""
    owners = dict.fromkeys(others, "calibration")
    for model_name, model in models.items():
        for name in model.measurement_names():
            if owners.setdefault(name, model_name) != model_name:
                raise UserError(f"{where}: the models '{owners[name]}' and '{model_name}' both yield {name}. Keep one.")
    if not models:
        return
    products = [label for model in models.values() for label in model.labels()]
    for product, own in limits.limits.items():
        # Where no model names products, the expected product picks the limits.
        if products and product not in (EVERY_PRODUCT, *map(folded, products)):
            raise UserError(
                f"{where}: `limits.{product}` is for a product that no model names. Use {listing(products)}."
            )
        if unknown := [name for name in own.ranges if name not in owners]:
            raise UserError(
                f"{where}: `limits.{product}.{unknown[0]}` is no model's measurement. Use one of {listing([*owners])}."
            )
    if limits.box and not any({"box", "background"} <= set(model.about.painted) for model in models.values()):
        raise UserError(
            f"{where}: `[box]` needs a model that tells the box from the belt. "
            "Paint them as the classes `box` and `background` and train again, or remove `[box]`."
        )
