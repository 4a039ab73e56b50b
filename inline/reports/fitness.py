"""Whether a trained model is good enough, in a few sentences."""

from collections.abc import Iterator
from typing import Any

from inline.domain.finding import Finding
from inline.domain.names import listing
from inline.domain.quantities import unit_of

LEAST_RIGHT_PCT = 95
LEAST_PIXELS_RIGHT_PCT = 90
MOST_D50_ERROR_PCT = 15
MOST_PASSING_ERROR = 8
MOST_MANUAL_PCT = 10
LEAST_COVERAGE_PCT = 85  # the intervals are made to hold 95 %, and few samples scatter widely around that


def findings(figures: dict[str, Any]) -> list[Finding]:
    """`figures` are those of `train` or `evaluate`."""
    if why := figures.get("not_validated"):
        return [Finding(False, f"It could not be tested, because {why}. Add more samples of each kind.")]
    return list(_of_validation(figures | (figures.get("validation") or {})))


def verdict(found: list[Finding]) -> str | None:
    if not found:
        return None
    return "The model is good enough" if all(finding.ok for finding in found) else "The model is not good enough yet"


def _of_validation(figures: dict[str, Any]) -> Iterator[Finding]:
    if figures.get("beats_baseline") is False:
        yield Finding(False, "It is no better than guessing. Add samples over the whole range of the material.")
    if (right := figures.get("accuracy_pct")) is not None:
        words = f"It gives {right:.0f} % of the samples that it has not seen the right label"
        yield _at_least(right, LEAST_RIGHT_PCT, words, "Add samples of the products that it mixes up.")
    if (right := figures.get("pixel_accuracy_pct")) is not None:
        words = f"It sorts {right:.0f} % of the painted product as you did"
        yield _at_least(right, LEAST_PIXELS_RIGHT_PCT, words, "Look for strokes that cross into another class.")
    if (error := figures.get("rmse")) is not None:
        guessing = figures["baseline_rmse"]
        unit = f" {unit_of(estimated(figures))}".rstrip()
        words = f"It is typically off by {error:.2g}{unit}, and guessing by {guessing:.2g}{unit}."
        yield Finding(error < guessing, f"{words} A part within about twice its error of a limit will be manual.")
    if "r2" in figures:
        yield Finding(
            figures["r2"] > 0, "Its R² is {r2:.3f}, its RPD {rpd:.1f} and its bias {bias:+.2g}.".format(**figures)
        )
    if (error := figures.get("d50_error_pct")) is not None:
        yield _at_most(error, MOST_D50_ERROR_PCT, f"Its D50 is typically off by {error:.0f} %")
    if (error := figures.get("passing_rmse")) is not None:
        yield _at_most(error, MOST_PASSING_ERROR, f"What passes a sieve is typically off by {error:.1f} points")
    if unseen := figures.get("too_fine_to_report"):
        words = f"It cannot always report {listing(unseen)}, which is too fine for the pixels"
        yield Finding(
            False, f"{words}. A limit on that makes a part manual. Go closer, or train on eight or more samples."
        )
    if (covered := figures.get("interval_coverage_pct")) is not None:
        words = f"Its intervals hold the true value for {covered:.0f} % of the samples"
        yield _at_least(covered, LEAST_COVERAGE_PCT, words, "Add more samples.")
    if (manual := figures.get("manual_pct")) is not None:
        words = f"It would send {manual:.0f} % of them to manual"
        is_good = manual <= MOST_MANUAL_PCT
        more = f", and up to {MOST_MANUAL_PCT} % is good. Add samples like those."
        yield Finding(is_good, words + ("." if is_good else more))


def _at_least(value: float, least: float, words: str, action: str) -> Finding:
    return Finding(True, f"{words}.") if value >= least else Finding(False, f"{words}, and {least} % is good. {action}")


def _at_most(error: float, most: float, words: str) -> Finding:
    more = f", and up to {most} is good. Add sieve analyses, or photograph more of each sample."
    return Finding(error <= most, words + ("." if error <= most else more))


def estimated(figures: dict[str, Any]) -> str:
    """The name of the measurement that has an interval."""
    ends = [name for name in figures.get("measurements", ()) if name.endswith("_low")]
    return str(ends[0]).removesuffix("_low") if ends else "value"
