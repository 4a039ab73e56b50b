"""Lists and counts a part's objects."""

from typing import Any

import cv2
import numpy as np

from models.core.finder import Found
from models.core.findings import Doubt, Findings, measurement_name
from models.estimation.estimator import Predictions

OUTLINE_TOLERANCE_PX = 0.7  # keeps results small


def object_measurements(labels: list[str], unit: str) -> list[str]:
    by_class = [*(measurement_name(label, "count") for label in labels), "unclassified_count"] if labels else []
    return ["object_count", *by_class, f"total_area_{unit}", f"largest_area_{unit}"]


def count_objects(
    part: Findings, found: list[Found], guesses: Predictions | None, labels: list[str], unit: str
) -> None:
    """`found` is largest first. An object that is blurred, or unlike all in training, gets no class."""
    pixel_area = part.mm_per_px**2 if unit == "mm2" and part.mm_per_px else 1.0
    objects: list[dict[str, Any]] = []
    for index, each in enumerate(found):
        known = guesses is not None and not guesses.unlike[index]
        outline = cv2.approxPolyDP(each.outline.astype(np.int32), OUTLINE_TOLERANCE_PX, closed=True)
        objects.append(
            {
                "outline": outline.reshape(-1, 2).tolist(),
                f"area_{unit}": round(float(each.area_px) * pixel_area, 3),
                "class": guesses.label[index] if guesses and known else None,
                "confidence": round(float(guesses.confidence[index]), 3) if guesses and known else None,
            }
        )
    classes, areas = [each["class"] for each in objects], [each[f"area_{unit}"] for each in objects]
    by_class = [classes.count(label) for label in (*labels, None)] if labels else []
    values = [len(objects), *by_class, sum(areas), max(areas, default=0)]
    part.objects = objects
    part.measurements |= dict(zip(object_measurements(labels, unit), map(float, values), strict=True))
    if guesses is not None:
        part.label = guesses.label[0] or None
        if part.label is None:
            part.doubts.append(Doubt("not_classified", "the largest object is blurred, or too small to describe"))
        elif guesses.unlike[0]:
            part.doubts.append(Doubt("unlike_training", "the largest object is like none in training"))
