"""The one list of reason codes."""

from enum import StrEnum, auto
from typing import Literal, Self

Verdict = Literal["pass", "reject", "manual"]


class Reason(StrEnum):
    """Each has a number that never changes, the verdict that it gives, and a meaning."""

    number: int
    verdict: Verdict
    meaning: str

    within_limits = auto(), 1, "pass", "Every measurement is inside its limits"
    measure_only = auto(), 2, "pass", "The product is measured but has no limits, on purpose"
    out_of_limits = auto(), 10, "reject", "A valid measurement is outside its limits"
    mislabelled = auto(), 11, "reject", "The part is another product than the one expected"
    empty = auto(), 20, "manual", "No product, or too little, is in view"
    too_many_unknown = auto(), 21, "manual", "Too many pixels are invalid or like nothing in training"
    unknown_product = auto(), 22, "manual", "The part is like no trained product"
    unsure_product = auto(), 23, "manual", "The part could be either of two products"
    foreign_matter = auto(), 24, "manual", "A patch, a strip or some crumbs do not belong in the product"
    not_one_whole_box = auto(), 25, "manual", "The box is missing, cut off, touching another or of the wrong size"
    not_aligned = auto(), 26, "manual", "The fill height or the belt's travel cannot be found, or the bands lie apart"
    unlike_training = auto(), 27, "manual", "The sample's features are like none that the model was trained on"
    not_classified = auto(), 28, "manual", "The largest object is blurred, or too small to describe"
    too_close_to_limit = auto(), 29, "manual", "An estimate's interval reaches both sides of a limit"
    no_limits = auto(), 30, "manual", "The product has no limits and is not measure-only"
    missing_measurement = auto(), 31, "manual", "A measurement that has a limit is missing or not a number"
    no_model = auto(), 32, "manual", "The station has no model"
    not_calibrated = auto(), 33, "manual", "The station has no calibration that fits its cameras"
    instrument_drift = auto(), 34, "manual", "Light or focus has changed too much since the calibration"
    not_identified = auto(), 35, "manual", "It is not sure which part this is, or which product it should be"
    halted = (
        auto(),
        36,
        "manual",
        "The station was halted. Such results stay out of totals, charts and the review queue",
    )
    bad_capture = auto(), 40, "manual", "A frame is missing, late, doubled or broken, or triggers came too close"
    too_late = auto(), 41, "manual", "The result was not ready by the deadline"
    overloaded = auto(), 42, "manual", "Parts came faster than the station could grade them"
    measuring_failed = auto(), 43, "manual", "Measuring raised an error; the log has it"
    store_failed = auto(), 44, "manual", "The result could not be stored in time"
    withheld = auto(), 45, "manual", "The part was graded as a pass, but the PLC had to be told `manual`"
    overgrown = auto(), 46, "manual", "The dish is overgrown, or there are too many objects to count"
    no_better_than_guessing = auto(), 47, "manual", "In validation, the model did no better than guessing"
    unsure_count = auto(), 48, "manual", "Most of what was found may be air bubbles, and not colonies"
    not_grains = auto(), 49, "manual", "The picture is blank, patterned, or shows something else beside the grains"
    blurred = auto(), 50, "manual", "The picture is too blurred to size its grains"
    grains_too_fine = auto(), 51, "manual", "Most grains are too fine for the pixels"
    grains_too_coarse = auto(), 52, "manual", "The grains are so coarse that too few are in view"
    badly_exposed = auto(), 53, "manual", "The picture of the grains is overexposed, or too dark or noisy"
    cut_off = auto(), 54, "manual", "The body is not whole in the scanner's view, or not clear of its table"
    unreadable = auto(), 55, "manual", "What arrived in the watched folder is damaged, incomplete or of the wrong kind"
    unsure_movement = auto(), 56, "manual", "The video is blank, or something moves in it that is no animal"
    outdated_correction = auto(), 57, "manual", "The product's correction was made for another model"
    check_failed = auto(), 58, "manual", "The last daily check failed"

    def __new__(cls, code: str, number: int, verdict: Verdict, meaning: str) -> Self:
        reason = str.__new__(cls, code)
        reason._value_ = code
        reason.number, reason.verdict, reason.meaning = number, verdict, meaning
        return reason


# Triggers during wash-down are stored, but they are no parts. All of these are `manual`.
UNCOUNTED_REASONS = frozenset({Reason.halted})

# Charts take these. Without the parts near a limit, they would miss a drift towards it.
VALIDLY_MEASURED = frozenset({reason for reason in Reason if reason.verdict != "manual"} | {Reason.too_close_to_limit})

# A part that lacks only limits, or came late, was still measured well.
TRUSTED = VALIDLY_MEASURED | {Reason.no_limits, Reason.too_late}


def reason_for_doubt(code: str) -> Reason:
    """Always one that is `manual`, whatever code another package's step gives."""
    reason = Reason.__members__.get(code)
    return reason if reason and reason.verdict == "manual" else Reason.measuring_failed
