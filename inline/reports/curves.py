"""Grading curves, on a logarithmic axis."""

import math
from collections.abc import Sequence
from typing import Any

from inline.domain.limits import Limits
from inline.domain.result import Outcome
from inline.reports.figures import BLUE, GREY, RED, Figure
from models.sieving.analysis import per_cent_of, sieve_of

BAND = "rgba(31, 95, 139, 0.18)"
LAYOUT: dict[str, Any] = {
    "xaxis": {"title": {"text": "Sieve (mm)"}, "type": "log", "dtick": "D2", "tickformat": "~g"},
    "yaxis": {"title": {"text": "Passing (%)"}, "range": [-3, 103], "zeroline": False},
    "showlegend": True,
}

Place = tuple[float, float]  # a size in micrometres, and the per cent that passes it


def against_the_analysis(drawn: dict[str, Any]) -> Figure:
    """`drawn` is one of the `curves` of `train` or `evaluate`."""
    curve, low, high = (
        list(zip(drawn["sizes_um"], drawn[name], strict=True)) for name in ("passing_pct", "low_pct", "high_pct")
    )
    analysis = _trace("Sieve analysis", drawn["analysis"], mode="markers", marker={"color": RED, "size": 8})
    return {"data": [*_estimate(curve, low, high), analysis], "layout": LAYOUT}


def inside_its_envelope(outcome: Outcome, limits: Limits | None) -> Figure | None:
    """None for a result without a curve."""
    values = outcome.measurements
    sieves = {name: sieve_um for name in values if (sieve_um := sieve_of(name))}
    if not sieves:
        return None
    d_values = {name: per_cent for name in values if (per_cent := per_cent_of(name))}
    curve = [(size, values[name]) for name, size in sieves.items()] + [(values[n], p) for n, p in d_values.items()]
    low: list[Place] = [(size, values[f"{name}_low"]) for name, size in sieves.items()]
    high: list[Place] = [(size, values[f"{name}_high"]) for name, size in sieves.items()]
    low += [(values[f"{name}_high"], per_cent) for name, per_cent in d_values.items()]
    high += [(size, per_cent) for name, per_cent in d_values.items() if (size := values[f"{name}_low"])]

    coarsest: list[Place] = []
    finest: list[Place] = []
    for name, allowed in limits.ranges(outcome.label) if limits else ():
        if sieve_um := sieve_of(name):
            coarsest += [(sieve_um, allowed.min)] if allowed.min is not None else []
            finest += [(sieve_um, allowed.max)] if allowed.max is not None else []
        elif per_cent := per_cent_of(name):
            coarsest += [(allowed.max, per_cent)] if allowed.max else []
            finest += [(allowed.min, per_cent)] if allowed.min else []
    sides = (("Coarsest allowed", coarsest, "dash"), ("Finest allowed", finest, "dot"))
    envelope = [
        _trace(name, sorted(places), mode="lines+markers", line={"color": GREY, "dash": dash})
        for name, places, dash in sides
        if places
    ]
    # Of the sieves that everything passes, only the first is shown.
    all_pass_um = min((size for size, passing_pct in curve if passing_pct == 100), default=max(curve)[0])
    sizes_mm = [size / 1000 for size, _ in (min(curve), (all_pass_um, 0), *coarsest, *finest)]
    shown = [math.log10(min(sizes_mm)) - 0.08, math.log10(max(sizes_mm)) + 0.08]
    layout = LAYOUT | {"xaxis": LAYOUT["xaxis"] | {"range": shown}}
    return {"data": [*_estimate(sorted(curve), sorted(low), sorted(high)), *envelope], "layout": layout}


def _estimate(curve: Sequence[Place], low: Sequence[Place], high: Sequence[Place]) -> list[dict[str, Any]]:
    band = _trace(
        "95 % interval", [*low, *reversed(high)], mode="none", fill="toself", fillcolor=BAND, hoverinfo="skip"
    )
    return [band, _trace("Estimate", curve, mode="lines", line={"color": BLUE})]


def _trace(name: str, places: Sequence[Place], **style: Any) -> dict[str, Any]:
    return {"name": name, "x": [size_um / 1000 for size_um, _ in places], "y": [pct for _, pct in places], **style}
