"""A change of the setup, as the log has it, in words."""

from typing import Any

from inline.domain.limits import Limits
from inline.reports.distributions import range_in_words
from inline.store.changes import Change


def change_in_words(change: Change) -> list[str]:
    before, after = (_by_subject(change.subject, side) for side in (change.old, change.new))
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    return [f"{name}: from {before.get(name, 'none')} to {after.get(name, 'none')}" for name in changed]


def _by_subject(subject: str, logged: Any) -> dict[str, str]:
    if subject == "calibration":
        return {"Calibration": logged} if logged else {}
    if subject == "models":
        return {f"Model {name}": identity for name, identity in (logged or {}).items()}
    if subject == "only_for":
        return {f"Products of the model {name}": ", ".join(products) for name, products in (logged or {}).items()}
    limits = Limits.model_validate(logged or {})
    words = (
        {"Box": f"{limits.box.length_mm:g} x {limits.box.width_mm:g} mm ± {limits.box.tolerance_pct:g} %"}
        if limits.box
        else {}
    )
    for product, own in limits.limits.items():
        words |= {f"Limits of {product}": "measure only"} if own.measure_only else {}
        for name, allowed in own.ranges.items():
            how = ", without its interval" if allowed.use_interval is False else ""
            words[f"Limit of {product}, {name}"] = range_in_words(allowed) + how
    for product, name, line in limits.every_correction():
        words[f"Correction of {product}, {name}"] = str(line)
    return words
