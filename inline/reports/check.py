"""A daily check, in words."""

from collections import Counter, defaultdict
from typing import Any

from inline.config.station import StationConfig
from inline.domain.checks import Check, Parts
from inline.domain.finding import Finding
from inline.reports.assessment import Assessment, signature
from inline.store.filters import Filter
from inline.store.sums import Sums


def check_verdict(check: Check) -> str:
    return (
        "The check passed." if check.passed else "The check failed, so no part passes until another check has passed."
    )


def check_report(check: Check, config: StationConfig, sums: Sums) -> Assessment:
    findings = [Finding(check.passed, check_verdict(check))]
    if parts := check.in_doubt:
        words = f"Parts in doubt, which came since the last check that passed: {parts.count:,}"
        findings.append(Finding(False, f"{words}, from number {parts.first_seq} to {parts.last_seq}."))
    bands = [
        {
            "Band (nm)": band.wavelength_nm,
            "Stated (%)": band.stated_pct,
            "Read in the worst zone (%)": "Saturated" if band.read_pct is None else band.read_pct,
        }
        for band in check.bands
    ]
    return Assessment(
        title=f"Daily check {check.id}",
        findings=findings + check.findings,
        notes=[
            *([] if check.passed else ["A check ends at the first step that fails."]),
            *signature(check, config.name, config.plant.time_zone),
        ],
        tables={"The parts in doubt": _by_lot(parts, sums) if parts else [], "The reference plate": bands},
        pictures=check.pictures,
    )


def _by_lot(parts: Parts, sums: Sums) -> list[dict[str, Any]]:
    counts, _ = sums.by_lot(Filter(first_seq=parts.first_seq, last_seq=parts.last_seq))
    totals: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for count in counts:
        passed = count.boxes if "pass" in (count.verdict, count.decision) else 0
        totals[count.group, count.product].update(
            {"Parts": count.boxes, "Passed": passed, "On hold now": count.on_hold}
        )
    return [{"Lot": lot or "None", "Product": product or "Not named", **own} for (lot, product), own in totals.items()]
