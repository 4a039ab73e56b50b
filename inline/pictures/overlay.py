"""What a model found, drawn over a picture of the part."""

from typing import Any

import cv2
import numpy as np

from inline.files.masks import MaskClass, display_color
from models.core.arrays import Bytes
from models.core.findings import UNKNOWN, Findings
from models.core.model import Model
from models.pixels import regions
from models.pixels.sort_pixels import SortPixels

UNKNOWN_RGB = (255, 0, 255)


def object_color(model: Model, label: str | None) -> tuple[int, ...]:
    return display_color(MaskClass(label, 1 + model.labels().index(label))) if label else UNKNOWN_RGB


def legend(model: Model) -> list[dict[str, Any]]:
    """The colours of the overlay."""
    shown = [each for each in mask_classes(model) if each.name not in model.about.background]
    colors = {each.name: display_color(each) for each in shown} | ({"unknown": UNKNOWN_RGB} if shown else {})
    if model.finders:
        colors |= {label or "not classified": object_color(model, label) for label in (*model.labels(), None)}
    return [{"name": name, "rgb": rgb} for name, rgb in colors.items()]


def kohonen_map(model: Model) -> dict[str, Any] | None:
    """The map that sorts pixels: each neuron's place, its commonest class, and whether it is ambiguous."""
    if not isinstance(sorter := model.steps.get("sort_pixels"), SortPixels):
        return None
    classes = mask_classes(model)
    neurons = zip(sorter.places, sorter.classes.tolist(), sorter.reach.tolist(), strict=True)
    return {
        "neurons": [
            {
                "row": row,
                "column": column,
                "name": classes[own].name,
                "rgb": display_color(classes[own]),
                "ambiguous": reach < 0,
            }
            for (row, column), own, reach in neurons
        ]
    }


def mask_classes(model: Model) -> list[MaskClass]:
    return [MaskClass(*each) for each in zip(model.about.classes, model.about.colors, strict=True)]


def overlay(picture: Bytes, part: Findings, model: Model) -> Bytes:
    """The picture with each tissue tinted in its mask colour, and foreign matter outlined."""
    drawn = picture
    if part.draw_classes is not None:
        palette = np.zeros((256, 3), np.uint8)
        palette[: len(model.about.classes)] = [display_color(each) for each in mask_classes(model)]
        palette[UNKNOWN] = UNKNOWN_RGB
        tinted = np.ones(256, bool)
        tinted[[index for index, name in enumerate(model.about.classes) if name in model.about.background]] = False
        classes = part.draw_classes()
        plain = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        colored = cv2.addWeighted(palette.take(classes, axis=0), 0.8, plain, 0.2, 0)
        drawn = np.asarray(cv2.copyTo(colored, tinted.take(classes).view(np.uint8), plain // 2), np.uint8)
    drawn = np.ascontiguousarray(drawn).copy()
    for each in part.objects or ():
        color = object_color(model, each["class"])
        cv2.polylines(drawn, [np.array(each["outline"], np.int32)], True, color, 1 + drawn.shape[1] // 700, cv2.LINE_AA)
    for patch in part.patches:
        _outline(drawn, patch)
    return drawn


def _outline(picture: Bytes, patch: regions.Contour) -> None:
    """A line a little way around a patch, so that it hides nothing, and even a crumb catches the eye."""
    gap_px = 2 + picture.shape[1] // 160
    corner = patch.min(axis=0) - gap_px - 1
    width, height = patch.max(axis=0) - corner + gap_px + 2
    outside = ~regions.filled([patch - corner], (height, width))
    around = regions.contours(regions.as_mask(cv2.distanceTransform(outside, cv2.DIST_L2, 5) <= gap_px))
    for color, line_px in (((0, 0, 0), gap_px - 1), ((255, 255, 255), gap_px // 2 - 1)):
        cv2.polylines(picture, [line + corner for line in around], True, color, max(line_px, 1), cv2.LINE_AA)
