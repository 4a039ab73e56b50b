"""A gauge study of a table: its figures, what they mean in plain words, and its page."""

import html
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from inline.domain.finding import Finding
from inline.errors import UserError
from inline.files.gauge_tables import Readings, read_readings
from inline.quality.gauge import SIGNIFICANT, TYPE_1_SHARE, CrossedStudy, Type1Study, crossed_study, type_1_study
from inline.reports.assessment import Assessment
from inline.reports.figures import Figure, control_chart

FIT_PCT, MARGINAL_PCT = 10, 30
ENOUGH_CATEGORIES = 5
CAPABLE = 1.33
ENOUGH_READINGS = 25
COMPONENTS = {
    "repeatability": "Repeatability",
    "reproducibility": "Reproducibility",
    "operators": "  of the operators",
    "interaction": "  of operators with parts",
    "grr": "Gauge (GRR)",
    "parts": "Parts",
    "total": "Total",
}


@dataclass(frozen=True)
class GaugeReport:
    readings: Readings
    figures: dict[str, Any]  # as --json prints them
    assessment: Assessment


def study_table(path: Path, column: str | None, tolerance: float | None, reference: float | None) -> GaugeReport:
    if not (tolerance is None or 0 < tolerance < math.inf) or not math.isfinite(reference or 0):
        raise UserError("--tolerance is the upper limit less the lower, and --reference the part's true value.")
    readings = read_readings(path, column)
    if len(readings.parts) == 1:
        if len(readings.operators) > 1:
            raise UserError(f"{path} has one part and several operators. Give more parts, or one operator's readings.")
        return _type_1(path.name, readings, type_1_study(readings.values, reference, tolerance))
    if reference is not None:
        raise UserError(f"--reference is for a study of one part, and {path} has {len(readings.parts)}. Leave it out.")
    return _crossed(path.name, readings, crossed_study(readings.values, tolerance))


def _crossed(name: str, readings: Readings, study: CrossedStudy) -> GaugeReport:
    variances = {component: getattr(study, component) for component in COMPONENTS}
    figures = {
        "study": "crossed",
        "grr_pct": study.grr_pct,
        "tolerance_pct": study.tolerance_pct,
        "categories": study.categories,
        "variances": variances,
        "standard_deviations": {component: math.sqrt(variance) for component, variance in variances.items()},
        "interaction_p": study.interaction_p,
    }
    components = [
        {
            "Source": COMPONENTS[component],
            "Variance": variance,
            "Standard deviation": math.sqrt(variance),
            "% of the total's": 100 * math.sqrt(variance / study.total),
        }
        for component, variance in variances.items()
    ]
    anova = [
        {"Source": row.name.capitalize(), "Sum of squares": row.squares, "Degrees of freedom": row.freedom}
        for row in study.anova
        if row.freedom
    ]
    tables = {"Where the variation comes from": components, "Analysis of variance": anova}
    plots = {f"Each reading of {readings.column}, by part": by_part(readings)}
    assessment = Assessment(
        title=f"Gauge study of {name}",
        findings=_crossed_findings(study),
        notes=_notes(readings),
        tables=tables,
        plots=plots,
    )
    return GaugeReport(readings, figures, assessment)


def _notes(readings: Readings) -> list[str]:
    counts = "Parts: {}. Operators: {}. Readings of each part by each: {}.".format(*readings.values.shape)
    return [counts, *(f"Left out: {why}." for why in readings.left_out)]


def fitness(spread_pct: float) -> str:
    return "fit" if spread_pct < FIT_PCT else "only marginally fit" if spread_pct <= MARGINAL_PCT else "not fit"


def _crossed_findings(study: CrossedStudy) -> list[Finding]:
    if study.tolerance_pct is None:
        share_pct, of_what, purpose = study.grr_pct, "the study's variation", "to tell such parts apart"
    else:
        share_pct, of_what, purpose = study.tolerance_pct, "the tolerance", "for this tolerance"
    causes = {
        "the scatter of repeated readings": study.repeatability,
        "differences between the operators": study.operators,
        "operators who differ on some parts only": study.interaction,
    }
    return [
        Finding(
            share_pct < FIT_PCT,
            f"The gauge is {fitness(share_pct)} {purpose}. Its spread is {share_pct:.1f} % of {of_what}; "
            f"under {FIT_PCT} % is fit, and over {MARGINAL_PCT} % is not.",
        ),
        Finding(
            study.categories >= ENOUGH_CATEGORIES,
            f"Its number of distinct categories is {study.categories}, and a control chart needs {ENOUGH_CATEGORIES}.",
        ),
        Finding(True, f"The largest part of its error is {max(causes, key=causes.__getitem__)}."),
    ]


def by_part(readings: Readings) -> Figure:
    parts, operators, trials = readings.values.shape
    traces = [
        {
            "x": np.repeat(np.arange(parts) + 0.6 * ((index + 0.5) / operators - 0.5), trials).tolist(),
            "y": readings.values[:, index].ravel().tolist(),
            "name": html.escape(operator, quote=False),  # Plotly reads tags and links in its texts
            "mode": "markers",
            "marker": {"symbol": index, "size": 8, "opacity": 0.8},  # shapes, for a printer without colour
            "hoverinfo": "y+name",
        }
        for index, operator in enumerate(readings.operators)
    ]
    ticks = {"tickvals": list(range(parts)), "ticktext": [html.escape(part, quote=False) for part in readings.parts]}
    return {"data": traces, "layout": {"xaxis": ticks | {"zeroline": False}, "showlegend": operators > 1}}


def _type_1(name: str, readings: Readings, study: Type1Study) -> GaugeReport:
    captions = {
        "count": "Readings",
        "mean": "Mean",
        "sigma": "Standard deviation",
        "bias": "Bias",
        "cg": "Cg",
        "cgk": "Cgk",
    }
    figures = {"study": "type 1"} | {key: getattr(study, key) for key in (*captions, "bias_p")}
    row = {caption: figures[key] for key, caption in captions.items() if figures[key] is not None}

    centre = study.mean if study.reference is None else study.reference
    allowed = TYPE_1_SHARE * (study.tolerance or math.inf) / 2
    levels = {"mean" if study.reference is None else "reference": centre}
    if study.tolerance:
        levels |= {"lower bound": centre - allowed, "upper bound": centre + allowed}
    values = readings.values.ravel()
    plots = {f"Each reading of {readings.column}": control_chart(values, levels, np.abs(values - centre) > allowed)}
    assessment = Assessment(
        title=f"Type-1 study of {name}",
        findings=_type_1_findings(study),
        notes=_notes(readings),
        tables={"Figures": [row]},
        plots=plots,
    )
    return GaugeReport(readings, figures, assessment)


def _type_1_findings(study: Type1Study) -> list[Finding]:
    if study.cg is None or study.cgk is None:
        findings = [Finding(False, "Whether the gauge is fit cannot be told without --tolerance and --reference.")]
    else:
        is_fit = study.cgk >= CAPABLE  # which Cg never is below
        words = f"Cg is {study.cg:.2f} and Cgk {study.cgk:.2f}; both must reach {CAPABLE}."
        findings = [Finding(is_fit, f"The gauge is {'fit' if is_fit else 'not fit'} for this tolerance. {words}")]
    if study.bias is not None and study.bias_p is not None:
        is_chance = study.bias_p > SIGNIFICANT
        words = "could be chance" if is_chance else "is more than chance, so adjust it"
        findings.append(Finding(is_chance, f"Its bias of {study.bias:+.3g} {words} (p = {study.bias_p:.2g})."))
    if study.count < ENOUGH_READINGS:
        findings.append(
            Finding(False, f"{study.count} readings are too few to be sure. Take {ENOUGH_READINGS} or more.")
        )
    return findings
