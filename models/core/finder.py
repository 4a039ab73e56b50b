"""The easy way to write a step that finds separate objects, each of which later steps describe and classify."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.core.errors import ModelError, UnmeasurableError
from models.core.findings import Doubt, Findings, PartObject, Region
from models.core.step import Step, StepSettings
from models.core.training_set import TrainingSet

MOST_OBJECTS = 5000
OUTLINE_TOLERANCE_PX = 0.7  # keeps results small


@dataclass(frozen=True)
class Found:
    region: Region  # what the describers get: a crop around the object, which the finder may have corrected
    outline: NDArray[np.int32]  # (n, 2): x and y in the whole image
    area_px: float
    sharp: bool = True  # a blurred object is counted and sized, but not classified
    sure: bool = True  # one that may be no object is left out, and widens the intervals of count and areas


class Finder(StepSettings, Step):
    """Its fields are its settings. After a step that sorts pixels, only objects that lie on the product count."""

    uses: ClassVar[tuple[str, ...]] = ("pixels",)
    gives: ClassVar[tuple[str, ...]] = ("objects",)

    area_unit: Literal["px", "mm2"] = "px"  # no setting: it follows from whether the training images had a scale

    def find(self, cube: Floats, bands: tuple[str, ...]) -> list[Found]:
        """The objects in a cube (band, y, x) of counts or reflectance, in any order.

        Saturated and invalid pixels are NaN. It may raise UnmeasurableError.
        """
        raise NotImplementedError

    @classmethod
    def read_settings(cls, keys: Mapping[str, Any]) -> Self:
        if "area_unit" in keys:
            raise ModelError("'area_unit' follows from the scale of the training images; remove that key")
        return cls.model_validate(keys)

    @classmethod
    def fit(cls, settings: Self, training: TrainingSet) -> Self:
        return settings.model_copy(update={"area_unit": training.area_unit})

    def measurement_names(self) -> list[str]:
        return ["object_count", f"total_area_{self.area_unit}", f"largest_area_{self.area_unit}"]

    def apply(self, findings: Findings) -> None:
        own_cube = np.require(findings.cube[:, :, :], requirements="W")  # a finder may correct it in place
        all_found = self.find(own_cube, findings.band_names)
        if findings.pixels:
            contents = np.zeros(findings.cube.shape[1:], np.uint8)
            contents[findings.pixels.window] = findings.pixels.contents
            all_found = [found for found in all_found if _lies_on(contents, found)]
        if len(all_found) > MOST_OBJECTS:
            raise UnmeasurableError(f"there are over {MOST_OBJECTS} objects, too many to tell apart", code="overgrown")

        largest_first = sorted((found for found in all_found if found.sure), key=lambda found: -found.area_px)
        findings.objects = [self._sized(found, findings.mm_per_px) for found in largest_first]
        areas = [part_object.area for part_object in findings.objects]
        sure = dict(zip(self.measurement_names(), _count_total_and_largest(areas), strict=True))
        findings.measurements |= sure
        if unsure := len(all_found) - len(areas):
            all_areas = [self._sized(found, findings.mm_per_px).area for found in all_found]
            for (name, low), high in zip(sure.items(), _count_total_and_largest(all_areas), strict=True):
                findings.measurements |= {f"{name}_low": low, f"{name}_high": high}
            if unsure > len(areas) and not findings.in_training:
                words = f"{unsure} of {len(all_found)} objects may be air bubbles or the like, so the count is unsure"
                findings.doubts.append(Doubt("unsure_count", words))

    def _sized(self, found: Found, mm_per_px: float | None) -> PartObject:
        if not math.isfinite(found.area_px):
            raise ModelError(f"{type(self).__name__} gave an object the area {found.area_px}")
        pixel_area = mm_per_px**2 if self.area_unit == "mm2" and mm_per_px else 1.0
        outline = cv2.approxPolyDP(found.outline.astype(np.int32), OUTLINE_TOLERANCE_PX, closed=True)
        return PartObject(
            found.region,
            np.asarray(outline, np.int32).reshape(-1, 2),
            round(float(found.area_px) * pixel_area, 3),
            self.area_unit,
            features={} if found.sharp else None,
        )


def _count_total_and_largest(areas: list[float]) -> tuple[float, float, float]:
    return float(len(areas)), sum(areas, 0.0), max(areas, default=0.0)


def _lies_on(mask: Bytes, found: Found) -> bool:
    """Whether the mask holds at least half of the object's area, inside its outline."""
    outline = found.outline.astype(np.int32).reshape(-1, 2).clip(0, np.array(mask.shape[::-1]) - 1).astype(np.int32)
    left, top, width, height = cv2.boundingRect(outline)
    inside = np.zeros((height, width), np.uint8)
    cv2.fillPoly(inside, [outline], (255,), offset=(-left, -top))
    return cv2.countNonZero(inside & mask[top : top + height, left : left + width]) >= found.area_px / 2
