"""What a model found, drawn over a picture of the part."""

from collections.abc import Collection, Sequence
from typing import Any

import cv2
import numpy as np

from inline.files.masks import MaskClass, display_color, mask_classes
from inline.pictures.color import without_color
from models.core.arrays import Bytes
from models.core.findings import UNKNOWN, Findings
from models.core.model import Model
from models.pixels import regions
from models.pixels.class_map import class_map
from models.pixels.sort_pixels import SortPixels

UNKNOWN_RGB = (255, 0, 255)


def object_color(model: Model, label: str | None) -> tuple[int, ...]:
    return display_color(MaskClass(label, 1 + model.labels().index(label))) if label else UNKNOWN_RGB


def legend(model: Model) -> list[dict[str, Any]]:
    """The colours of the overlay."""
    shown = [entry for entry in mask_classes(model) if entry.name not in model.about.background]
    colors = {entry.name: display_color(entry) for entry in shown}
    if shown:
        colors["unknown"] = UNKNOWN_RGB
    if model.finds_objects:
        colors |= {label or "not classified": object_color(model, label) for label in (*model.labels(), None)}
    colors |= {name: rgb for step in model.steps.values() for name, rgb in step.legend().items()}
    return [{"name": name, "rgb": rgb} for name, rgb in colors.items()]


def kohonen_map(model: Model) -> dict[str, Any] | None:
    """The map that sorts pixels: each neuron's place, its commonest class, and whether it is ambiguous."""
    if (sorter := model.step(SortPixels)) is None:
        return None
    classes = mask_classes(model)
    neurons = []
    for (row, column), index, reach in zip(sorter.places, sorter.classes.tolist(), sorter.reach.tolist(), strict=True):
        own = classes[index]
        neurons.append(
            {"row": row, "column": column, "name": own.name, "rgb": display_color(own), "ambiguous": reach < 0}
        )
    return {"neurons": neurons}


def overlay(picture: Bytes, findings: Findings, model: Model) -> Bytes:
    """The picture with each tissue tinted in its mask colour, and objects and foreign matter outlined."""
    drawn = picture.copy()
    if findings.pixels:
        classes = class_map(findings.cube, findings.pixels, findings.map_tiles)
        drawn = tinted(picture, classes, mask_classes(model), model.about.background)
    line_px = 1 + drawn.shape[1] // 700
    for found in findings.objects or ():
        cv2.polylines(drawn, [found.outline], True, object_color(model, found.label), line_px, cv2.LINE_AA)
    for patch in findings.patches:
        _outline(drawn, patch)
    return drawn


def tinted(picture: Bytes, classes: Bytes, colors: Sequence[MaskClass], dimmed: Collection[str]) -> Bytes:
    """Each class that is not dimmed gets its colour over the picture's grey."""
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(colors)] = [display_color(entry) for entry in colors]
    palette[UNKNOWN] = UNKNOWN_RGB
    backgrounds = [index for index, entry in enumerate(colors) if entry.name in dimmed]
    plain = without_color(picture)
    tints = cv2.applyColorMap(classes, palette[:, None])
    colored = cv2.addWeighted(tints, 0.8, plain, 0.2, 0)
    return np.asarray(cv2.copyTo(colored, ~regions.select(classes, backgrounds), plain // 2), np.uint8)


def _outline(picture: Bytes, patch: regions.Contour) -> None:
    """A line a little way around a patch, so that it hides nothing, and even a crumb catches the eye."""
    gap_px = 2 + picture.shape[1] // 160
    corner = patch.min(axis=0) - gap_px - 1
    width, height = patch.max(axis=0) - corner + gap_px + 2
    outside = ~regions.filled([patch - corner], (height, width))
    around = regions.contours(regions.as_mask(cv2.distanceTransform(outside, cv2.DIST_L2, 5) <= gap_px))
    for color, line_px in (((0, 0, 0), gap_px - 1), ((255, 255, 255), gap_px // 2 - 1)):
        cv2.polylines(picture, [line + corner for line in around], True, color, max(line_px, 1), cv2.LINE_AA)
