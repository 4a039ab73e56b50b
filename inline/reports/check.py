"""A daily check, in words."""

from inline.config.station import StationConfig
from inline.domain.checks import Check
from inline.domain.finding import Finding
from inline.reports.assessment import Assessment, signature


def check_verdict(check: Check) -> str:
    return (
        "The check passed." if check.passed else "The check failed, so no part passes until another check has passed."
    )


def check_report(check: Check, config: StationConfig) -> Assessment:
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
        notes=signature(check, config.name, config.plant.time_zone),
        tables={"The reference plate": bands},
        pictures=check.pictures,
    )
