"""Cubes and their classes as pictures for people."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from inline.files.masks import MaskClass, display_color
from inline.grading.inputs import Cube
from models import regions
from models.model import Model
from models.part import UNKNOWN, Bytes, Part
from models.steps.sort_pixels import SortPixels

UNKNOWN_RGB = (255, 0, 255)
VISIBLE_NM = (380, 720)

# The CIE 1931 observer as lopsided Gaussians (weight, peak, left width, right width), after Wyman, Sloan and
# Shirley (2013).
_OBSERVER = (
    ((1.056, 599.8, 37.9, 31.0), (0.362, 442.0, 16.0, 26.7), (-0.065, 501.1, 20.4, 26.2)),
    ((0.821, 568.8, 46.9, 40.5), (0.286, 530.9, 16.3, 31.1)),
    ((1.217, 437.0, 11.8, 36.0), (0.681, 459.0, 26.0, 13.8)),
)
_XYZ_TO_SRGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])


def color_weights(wavelengths_nm: Sequence[float] | None, bands: int) -> np.typing.NDArray[np.float64]:
    """(3, band) from a spectrum to linear red, green and blue, with a flat spectrum grey."""
    visible = sorted((nm, band) for band, nm in enumerate(wavelengths_nm or ()) if VISIBLE_NM[0] <= nm <= VISIBLE_NM[1])
    if len(visible) < 3:
        if bands == 3 and not wavelengths_nm:
            return np.eye(3)  # an ordinary photograph
        return np.eye(bands)[[bands // 2, bands // 4, 0]]
    nm = np.arange(*VISIBLE_NM, 2.0)
    observer = [
        sum(
            weight * np.exp(-0.5 * ((nm - peak) / np.where(nm < peak, left, right)) ** 2)
            for weight, peak, left, right in lobes
        )
        for lobes in _OBSERVER
    ]
    # The spectrum between the bands is taken to be a straight line.
    known_nm, order = zip(*visible, strict=True)
    spread = np.array([np.interp(nm, known_nm, np.equal(order, band).astype(float)) for band in range(bands)])
    weights = _XYZ_TO_SRGB @ np.array(observer) @ spread.T
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def true_color(cube: Cube) -> Bytes:
    """(y, x, 3) sRGB. What is invalid is black."""
    weights = color_weights(cube.wavelengths_nm, len(cube.data)).astype(np.float32)
    linear = cv2.merge(list(np.tensordot(weights, cube.data, axes=1)))
    invalid = np.isnan(linear[..., 0])
    cv2.patchNaNs(linear, 0)
    if cube.values == "counts":
        linear /= max(float(np.percentile(linear[::4, ::4], 99.5)), 1.0)
    picture = grey(linear)
    # Single dead pixels would pepper the picture; larger holes stay black.
    return np.asarray(cv2.copyTo(cv2.medianBlur(picture, 5), invalid.astype(np.uint8), picture), np.uint8)


def grey(linear: np.typing.NDArray[np.floating]) -> Bytes:
    """Linear light from 0 to 1, as a screen wants it."""
    return np.asarray(cv2.convertScaleAbs(cv2.sqrt(np.fmax(linear, 0, dtype=np.float32)), alpha=255), np.uint8)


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


def overlay(picture: Bytes, part: Part, model: Model) -> Bytes:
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


def jpeg(picture: Bytes) -> bytes:
    return cv2.imencode(".jpg", picture[..., ::-1] if picture.ndim == 3 else picture, [cv2.IMWRITE_JPEG_QUALITY, 88])[
        1
    ].tobytes()
