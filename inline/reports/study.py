"""A guided gauge study: whether the station is fit for each limit, in plain words."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from inline.config.station import StationConfig
from inline.domain.checks import Study
from inline.domain.correction import INTERVAL_ENDS, RAW
from inline.domain.finding import Finding
from inline.domain.limits import Limits, Range
from inline.domain.names import listing
from inline.domain.quantities import unit_of
from inline.files.gauge_tables import Readings
from inline.quality.box_study import WAYS, Errors, agreement_in, errors_in, readings_of
from inline.quality.gauge import SPREAD_SIGMAS
from inline.reports.assessment import Assessment, signature
from inline.reports.distributions import range_in_words
from inline.reports.gauge import FIT_PCT, MARGINAL_PCT, by_part, fitness
from inline.store import Store

ENOUGH_BOXES = 10
HOW_TO_READ = (
    f"A spread is {SPREAD_SIGMAS} standard deviations. Under {FIT_PCT} % is fit, and over {MARGINAL_PCT} % is not. "
    "A limit with one end has no tolerance, so there the spread is held against that of the study's boxes."
)


def study_report(study: Study, config: StationConfig, store: Store) -> Assessment:
    """By the limits that were in force when it was made."""
    ranges = Limits.model_validate(store.results.limits(study.setup.limits) or {}).narrowest_ranges(study.product)
    findings, plots, rows = [], {}, []
    for name in dict.fromkeys([*ranges, *_measurement_names(study)]):
        by_box = readings_of(study.runs, name)
        if len(by_box) < 2:
            if name in ranges:
                findings.append(Finding(False, f"Nothing can be said of {name}: under two boxes had it in every run."))
            continue
        readings = Readings(name, [*map(str, by_box)], list(WAYS), np.array([*by_box.values()]), [])
        errors = errors_in(readings.values)
        rows.append(_row(name, len(by_box), errors))
        if name in ranges:
            findings.append(_fitness_for(name, ranges[name], errors))
            plots[f"Each reading of {name}, by box"] = by_part(readings)
    return Assessment(
        title=f"Gauge study {study.id}" + (f", of {study.product}" if study.product else ""),
        findings=[_verdict(findings), *findings, *_of_the_verdicts(study), *_of_the_runs(study)],
        notes=[HOW_TO_READ, *signature(study, config.name, config.plant.time_zone)],
        tables={"Standard deviations": rows, "Verdicts": _verdict_rows(study)},
        plots=plots,
    )


def _measurement_names(study: Study) -> list[str]:
    names = dict.fromkeys(name for run in study.runs for name in run.measurements or ())
    return [name for name in names if not name.endswith((*INTERVAL_ENDS, RAW))]


def _verdict(of_the_limits: list[Finding]) -> Finding:
    if not of_the_limits:
        return Finding(False, "The product has no limits, so the study only shows how the measurements scatter.")
    fit = sum(finding.ok for finding in of_the_limits)
    return Finding(fit == len(of_the_limits), f"Limits for which the gauge is fit: {fit} of {len(of_the_limits)}.")


def _fitness_for(name: str, allowed: Range, errors: Errors) -> Finding:
    limit = f"{name} {range_in_words(allowed)}"
    if not errors.whole:
        return Finding(False, f"Nothing can be said of {limit}: its readings never differed.")
    if allowed.min is not None and allowed.max is not None and allowed.max > allowed.min:
        width, of_what = allowed.max - allowed.min, "the tolerance"
    else:
        width, of_what = SPREAD_SIGMAS * math.sqrt(errors.whole + errors.boxes), "the study's variation"
    whole_pct, own_pct = (100 * SPREAD_SIGMAS * math.sqrt(part) / width for part in (errors.whole, errors.instrument))
    margin = f"{2 * math.sqrt(errors.whole):.2g} {unit_of(name).replace('%', 'points')}".strip()
    return Finding(
        whole_pct < FIT_PCT,
        f"The gauge is {fitness(whole_pct)} for {limit}: its spread is {whole_pct:.1f} % of {of_what}. "
        f"Without the error of seeing only the surface it would be {own_pct:.1f} %, which is {fitness(own_pct)}. "
        f"Its readings of one box scatter by ± {margin}.",
    )


def _of_the_verdicts(study: Study) -> Iterator[Finding]:
    ever_measured = {run.box for run in study.runs if run.measurements is not None}
    all_runs = [run for run in study.runs if run.box in ever_measured]  # always being `manual` is no agreement
    if not all_runs:
        return
    unmixed = [run for run in all_runs if run.way != "remixed"]
    for how, runs in (("As they lay and turned", unmixed), ("With the remixed runs too", all_runs)):
        agreement = agreement_in(runs)
        words = f"{how}, {agreement.agreeing} of {agreement.boxes} boxes always got the same verdict."
        if agreement.contradicting:
            words += f" Both passed and rejected: box {listing(agreement.contradicting)}."
        yield Finding(agreement.agreeing == agreement.boxes, words)


def _of_the_runs(study: Study) -> Iterator[Finding]:
    if repeated := sum(run.was_repeated for run in study.runs):
        yield Finding(False, f"{repeated} of {len(study.runs)} runs gave no measurement at the first try.")
    for box, reason in {run.box: run.reason for run in study.runs if run.measurements is None}.items():
        yield Finding(False, f"Box {box} is left out of the figures: {reason}.")
    if (boxes := len({run.box for run in study.runs})) < ENOUGH_BOXES:
        yield Finding(False, f"{boxes} boxes give only rough figures. Take {ENOUGH_BOXES} for an acceptance test.")


def _row(name: str, boxes: int, errors: Errors) -> dict[str, Any]:
    variances = {
        "Laid again": errors.repeatability,
        "Turned": errors.turning,
        "Surface": errors.surface,
        "Whole error": errors.whole,
        "Between boxes": errors.boxes,
    }
    sigmas = {caption: float(f"{math.sqrt(variance):.3g}") for caption, variance in variances.items()}
    return {"Measurement": name, "Boxes": boxes, **sigmas}


def _verdict_rows(study: Study) -> list[dict[str, Any]]:
    def verdicts(box: int, way: str) -> str:
        return ", ".join(run.verdict for run in study.runs if (run.box, run.way) == (box, way))

    boxes = sorted({run.box for run in study.runs})
    return [{"Box": box} | {way.capitalize(): verdicts(box, way) for way in WAYS} for box in boxes]
