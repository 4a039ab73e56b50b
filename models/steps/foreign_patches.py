"""Finds patches in the product that are unknown, box-coloured, or a tissue that this product should not hold."""

from dataclasses import dataclass
from typing import ClassVar, Self

import cv2
import numpy as np
from pydantic import Field

from models import regions
from models.lesson import Lesson
from models.part import UNKNOWN, Bytes, Doubt, Part
from models.step import StepSettings

# Both in sides of a square of the largest allowed area.
THINNEST = 0.6  # a fringe of mixed pixels is thinner, and no patch
THINNEST_PX = 7  # however coarse the pixels
WIDEST_NOTCH = 2.5  # a gap in the product's edge up to this wide counts as inside it


class PatchSettings(StepSettings):
    max_patch_mm2: float = Field(100, gt=0, le=10_000)
    max_patch_px: float = Field(100, gt=0, le=10_000)


@dataclass(frozen=True)
class Allowed:
    product: str | None
    tissues: list[int]


@dataclass(frozen=True)
class ForeignPatches:
    Settings: ClassVar = PatchSettings
    after: ClassVar = ("sort_pixels",)

    settings: PatchSettings
    classes: list[str]
    background: list[int]
    allowed: list[Allowed]
    unit: str

    @classmethod
    def fit(cls, settings: PatchSettings, lesson: Lesson) -> Self:
        names = list(lesson.classes)
        allowed = [Allowed(product, [*map(names.index, own)]) for product, own in lesson.tissues.items()]
        background = [index for index, name in enumerate(names) if name in lesson.background]
        return cls(settings, names, background, allowed, "mm2" if lesson.overviews[0].mm_per_px else "px")

    def measurement_names(self) -> list[str]:
        return [f"foreign_{self.unit}"]

    def apply(self, part: Part) -> None:
        pixels = part.pixels
        assert pixels is not None
        own = next((each.tissues for each in self.allowed if each.product == part.label), None)
        if own is None or "unknown_pct" not in part.measurements:
            return
        pixel_area, largest = 1.0, self.settings.max_patch_px
        if self.unit == "mm2" and part.mm_per_px:
            pixel_area, largest = part.mm_per_px**2, self.settings.max_patch_mm2
        side_px = np.sqrt(largest / pixel_area)

        stride, shape = part.overview_stride, pixels.classes.shape
        body = regions.body_of(part.overview(pixels.product), max(1, round(WIDEST_NOTCH * side_px / stride)))
        near = regions.grown(body, 2) if pixels.box_inside is None else regions.grown(body, 2) | pixels.box_inside
        # One coarse pixel in from its edge, the body cannot lap onto the box.
        within = regions.enlarged(body if stride == 1 else ~regions.grown(~body, 1), stride, shape)
        strange = ~regions.select(pixels.classes, own + self.background)
        # Something nearly the colour of the box is speckled with box, also where the product does not enclose it.
        speckled = np.asarray(cv2.morphologyEx(strange, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)), np.uint8)
        odd = strange | (within | speckled) & ~pixels.product
        thick = regions.thick_parts(odd, max(THINNEST_PX, round(THINNEST * side_px)))

        area, kind = 0.0, ""
        for contour in regions.contours(thick):
            left, top, width, height = cv2.boundingRect(contour)
            window = np.s_[top : top + height, left : left + width]
            patch = (regions.filled([contour - np.array([left, top], np.int32)], (height, width)) & thick[window]) > 0
            if not near[contour[:, 0, 1] // stride, contour[:, 0, 0] // stride].any():
                continue
            patch_area = float(np.count_nonzero(patch) * pixel_area)
            if patch_area > largest:
                part.patches.append(contour[:, 0] + np.array([each.start for each in pixels.window[::-1]], np.int32))
            if patch_area > area:
                area, kind = patch_area, self._describe(pixels.classes[window][patch], own)
        part.measurements[f"foreign_{self.unit}"] = area
        if area > largest:
            unit = "mm²" if self.unit == "mm2" else "pixels"
            reason = f"a patch of {area:.0f} {unit} is {kind}; {largest:g} is allowed"
            part.doubts.append(Doubt("foreign_matter", reason))

    def _describe(self, classes: Bytes, own: list[int]) -> str:
        counts = np.bincount(classes, minlength=256)
        counts[own] = 0
        commonest = int(counts.argmax())
        if commonest == UNKNOWN:
            return "unknown matter"
        name = self.classes[commonest]
        return f"{name}-coloured" if commonest in self.background else name
