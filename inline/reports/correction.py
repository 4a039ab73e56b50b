"""A proposed correction, in words and as a plot."""

import html
from collections.abc import Iterator, Sequence

import numpy as np

from inline.domain.correction import INTERVAL_ENDS, Correction
from inline.domain.finding import Finding
from inline.domain.limits import EVERY_PRODUCT
from inline.domain.names import folded, listing
from inline.domain.student import student
from inline.quality.correction import Fit
from inline.quality.lab_pairs import Pair
from inline.quality.proposal import Proposal
from inline.reports.assessment import Assessment
from inline.reports.figures import BLUE, GREY, Figure, axis

CURVE_POINTS = 20


def correction_report(proposal: Proposal) -> Assessment:
    name, fit = proposal.name, proposal.fit
    samples = [
        {"Sample": pair.id, f"Station's {proposal.source}": pair.raw, f"Laboratory's {name}": pair.laboratory}
        for pair in proposal.pairs
    ]
    left_out = [f"Left out: {listing(proposal.left_out)}."] if proposal.left_out else []
    whose = "all products" if folded(proposal.product) == EVERY_PRODUCT else proposal.product
    return Assessment(
        title=f"Correction of {name}, for {whose}",
        findings=[Finding(proposal.is_warranted, _verdict(proposal)), *(_figures(fit, name) if fit else ())],
        notes=[f"By the model {proposal.model_id}.", *left_out],
        tables={"Samples": samples},
        plots={"The laboratory against the station": _plot(proposal.pairs, fit.correction, name)} if fit else {},
    )


def _verdict(proposal: Proposal) -> str:
    fit = proposal.fit
    if fit is None or proposal.refusal:
        return f"No correction can be made. {proposal.refusal}"
    if proposal.name != proposal.source:
        return f"The correction is warranted: {proposal.name} follows {proposal.source} (p = {fit.follows_p:.2g})."
    if proposal.is_warranted:
        words = "is warranted: the station differs from the laboratory by more than chance"
    else:
        words = "is not warranted: the station's difference from the laboratory could be chance"
    return f"The correction {words} (p = {fit.change_p:.2g})."


def _figures(fit: Fit, name: str) -> Iterator[Finding]:
    line = fit.correction
    slope_by = student(line.samples - 2) * fit.slope_error
    words = f"the slope is {line.slope:.3f} ± {slope_by:.3f}, and the offset {line.offset:+.3g}"
    yield Finding(True, f"From {line.samples} analyses, {words}.")
    if name == line.source:
        words = f"The station's bias is {fit.bias:+.2g} (p = {fit.bias_p:.2g})"
        yield Finding(True, f"{words}, and uncorrected it is typically off by {fit.error_before:.2g}.")
    yield Finding(
        True,
        f"The scatter around the line is {line.scatter:.2g}, so a part within about "
        f"{line.half_width_of_a_part:.2g} of a limit would be manual.",
    )
    if fit.outliers:
        yield Finding(
            False, f"Far from the others: {listing(fit.outliers)}. Look for a typing error or a mixed-up bag."
        )


def _plot(pairs: Sequence[Pair], line: Correction, name: str) -> Figure:
    raws = [pair.raw for pair in pairs]
    along = np.linspace(min(raws), max(raws), CURVE_POINTS).tolist()
    values = [line.applied(name, raw) for raw in along]

    def curve(caption: str, y: list[float], **look: object) -> Figure:
        return {
            "name": caption,
            "x": along,
            "y": y,
            "mode": "lines",
            "line": {"width": 1.5} | look,
            "hoverinfo": "skip",
        }

    low, high = ([own[name + end] for own in values] for end in INTERVAL_ENDS)
    samples = {
        "name": "Samples",
        "x": raws,
        "y": [pair.laboratory for pair in pairs],
        "text": [pair.id for pair in pairs],
        "mode": "markers",
        "marker": {"color": BLUE, "size": 8, "opacity": 0.7},
        "hovertemplate": "%{text}: %{x:.4g} and %{y:.4g}<extra></extra>",
    }
    traces = [
        *([curve("Uncorrected", along, color=GREY, dash="dot")] if name == line.source else []),
        curve("Corrected", [own[name] for own in values], color=BLUE),
        curve("95 % interval", low, color=BLUE, dash="dash"),
        curve("", high, color=BLUE, dash="dash") | {"showlegend": False},
        samples,
    ]
    titles = (html.escape(title, quote=False) for title in (f"Station's {line.source}", f"Laboratory's {name}"))
    return {"data": traces, "layout": dict(zip(("xaxis", "yaxis"), map(axis, titles), strict=True), showlegend=True)}
