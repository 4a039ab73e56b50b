"""The one list of reason codes."""

from enum import Enum


class Reason(Enum):
    """Each has a number that never changes, the verdict that it gives, and a meaning."""

    within_limits = 1, "pass", "Every measurement is inside its limits"
    measure_only = 2, "pass", "The product is measured but has no limits, on purpose"
    out_of_limits = 10, "reject", "A valid measurement is outside its limits"
    mislabelled = 11, "reject", "The part is another product than the one expected"
    empty = 20, "manual", "No product, or too little, is in view"
    too_many_unknown = 21, "manual", "Too many pixels are invalid or like nothing in training"
    unknown_product = 22, "manual", "The part is like no trained product"
    unsure_product = 23, "manual", "The part could be either of two products"
    foreign_matter = 24, "manual", "A patch, a strip or some crumbs do not belong in the product"
    not_one_whole_box = 25, "manual", "The box is missing, cut off, touching another or of the wrong size"
    not_aligned = 26, "manual", "The fill height or the belt's travel cannot be found, or the bands lie apart"
    unlike_training = 27, "manual", "The sample's features are like none that the model was trained on"
    not_classified = 28, "manual", "The largest object is blurred, or too small to describe"
    no_limits = 30, "manual", "The product has no limits and is not measure-only"
    missing_measurement = 31, "manual", "A measurement that has a limit is missing or not a number"
    no_model = 32, "manual", "The station has no model"
    not_calibrated = 33, "manual", "The station has no calibration that fits its cameras"
    instrument_drift = 34, "manual", "Light or focus has changed too much since the calibration"
    not_identified = 35, "manual", "Two parts were announced for this trigger, or none where one must be"
    halted = 36, "manual", "The station was halted. Such results stay out of totals, charts and the review queue"
    bad_capture = 40, "manual", "A frame is missing, late, doubled or broken, or triggers came too close"
    too_late = 41, "manual", "The result was not ready by the deadline"
    overloaded = 42, "manual", "Parts came faster than the station could grade them"
    measuring_failed = 43, "manual", "Measuring raised an error; the log has it"
    store_failed = 44, "manual", "The result could not be stored in time"

    def __init__(self, number: int, verdict: str, meaning: str) -> None:
        self.number, self.verdict, self.meaning = number, verdict, meaning
