"""A correction that the laboratory's samples suggest, and whether to use it."""

import html
from collections.abc import Iterator, Sequence

import numpy as np

from inline.domain.correction import INTERVAL_ENDS, RAW, Correction
from inline.domain.finding import Finding
from inline.domain.limits import EVERY_PRODUCT
from inline.domain.names import folded, listing
from inline.domain.quantities import measurement_named
from inline.domain.record import Record
from inline.domain.setup import Setup
from inline.domain.student import student
from inline.errors import UserError
from inline.quality.correction import FEWEST_ANALYSES, Fit, analyses_in, fit_line
from inline.quality.lab_pairs import LabPairs, Pair
from inline.reports.assessment import Assessment
from inline.reports.figures import BLUE, GREY, Figure, axis

CURVE_POINTS = 20


class Proposal(Record):
    product: str
    name: str
    """Of the laboratory's value, and so of the corrected one."""
    correction: Correction | None
    """Null if the samples cannot give one."""
    is_warranted: bool
    assessment: Assessment


def propose(setup: Setup, lab_pairs: LabPairs, product: str, value: str, source: str | None) -> Proposal:
    """The names are as someone typed them. Without a `source`, the station's own `value` is corrected."""
    product, name, source = _names(setup, product, value, source)
    model = setup.models[setup.model_that_measures(source) or ""]
    pairs, left_out = lab_pairs.of(setup, product, name, source)
    analyses = analyses_in(pairs)
    fit = fit_line(pairs, source, model.id) if analyses >= FEWEST_ANALYSES else None
    if fit:
        findings = list(_findings(fit, name))
    elif analyses < FEWEST_ANALYSES:
        findings = [
            Finding(False, f"A correction needs {FEWEST_ANALYSES} analyses of {name}, and there are {analyses}.")
        ]
    else:
        findings = [Finding(False, "These values are all alike, or copied from the station's. Check them.")]
    samples = [
        {"Sample": pair.id, f"Station's {source}": pair.raw, f"Laboratory's {name}": pair.laboratory} for pair in pairs
    ]
    assessment = Assessment(
        title=f"Correction of {name}, for {'all products' if product == EVERY_PRODUCT else product}",
        findings=findings,
        notes=[f"By the model {model.id}.", *([f"Left out: {listing(left_out)}."] if left_out else [])],
        tables={"Samples": samples} if pairs else {},
        plots={"The laboratory against the station": _plot(pairs, fit.correction, name)} if fit else {},
    )
    correction = fit.correction if fit and fit.follows else None
    return Proposal(
        product=product, name=name, correction=correction, is_warranted=findings[0].ok, assessment=assessment
    )


def product_of_a_correction(setup: Setup, typed: str) -> str:
    return EVERY_PRODUCT if folded(typed) == EVERY_PRODUCT else setup.product_named(typed) or EVERY_PRODUCT


def correctable(setup: Setup) -> list[str]:
    names = (name for model in setup.loaded_models.values() for name in model.measurement_names())
    return [name for name in names if not name.endswith(INTERVAL_ENDS)]


def _names(setup: Setup, product: str, value: str, source: str | None) -> tuple[str, str, str]:
    sources = correctable(setup)
    name = measurement_named(value, setup.measurement_names())
    source = measurement_named(source, sources) if source else name
    if source not in sources:
        raise UserError(f"No model measures {source}. Say from which of {listing(sources)} to work {name} out.")
    if name != source and (name in sources or name.endswith((*INTERVAL_ENDS, RAW))):
        raise UserError(
            f"The station measures {name} itself. Correct that, or give the laboratory's value another name."
        )
    return product_of_a_correction(setup, product), name, source


def _findings(fit: Fit, name: str) -> Iterator[Finding]:
    line = fit.correction
    if not fit.follows:
        words = f"The laboratory's values do not clearly follow the station's (p = {fit.follows_p:.2g})"
        yield Finding(False, f"No correction can be made. {words}. Add samples from both ends of the range.")
    elif name != line.source:
        yield Finding(True, f"The correction is warranted: {name} follows {line.source} (p = {fit.follows_p:.2g}).")
    elif fit.changes:
        words = f"the station differs from the laboratory by more than chance (p = {fit.change_p:.2g})"
        yield Finding(True, f"The correction is warranted: {words}.")
    else:
        words = f"the station's difference from the laboratory could be chance (p = {fit.change_p:.2g})"
        yield Finding(False, f"The correction is not warranted: {words}.")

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
