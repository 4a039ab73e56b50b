"""Shapes in maps of sorted pixels: the edge of the view, boxes, the product's body.

Masks are (y, x) of 0 or 255. These shapes are large, so they are found on a coarse copy of the map.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.part import Bytes, Outline

Contour = NDArray[np.int32]

LEAST_OUTLINE_SHARE = 0.01  # of the view; anything smaller is a scrap on the belt
MIXED_EDGE_PX = 2  # where product and wall share pixels
WALL_SHARE = 0.16  # of a box's width: its rim and walls, whose edges the bands see in different places


def select(classes: Bytes, wanted: list[int]) -> Bytes:
    table = np.zeros(256, np.uint8)
    table[wanted] = 255
    return np.asarray(cv2.LUT(classes, table))


def enlarged(coarse: Bytes, stride: int, shape: tuple[int, ...]) -> Bytes:
    """The full-size map of which `coarse` is every `stride`-th row and column."""
    padded = cv2.copyMakeBorder(coarse, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    wide = cv2.resize(padded, None, fx=stride, fy=1, interpolation=cv2.INTER_NEAREST)
    half = stride // 2
    return np.repeat(np.asarray(wide, np.uint8)[:, half : half + shape[1]], stride, axis=0)[half : half + shape[0]]


def contours(mask: Bytes) -> list[Contour]:
    return [np.asarray(each) for each in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]


def filled(outlines: list[Contour], shape: tuple[int, ...]) -> Bytes:
    return np.asarray(cv2.drawContours(np.zeros(shape, np.uint8), outlines, -1, 255, cv2.FILLED))


def grown(mask: Bytes, pixels: int) -> Bytes:
    return np.asarray(cv2.dilate(mask, np.ones((2 * pixels + 1,) * 2, np.uint8)))


def thick_parts(mask: Bytes, width_px: int = 3) -> Bytes:
    """Where most of a square is set: this drops specks and fringes, and closes pinholes."""
    return np.asarray(cv2.threshold(cv2.blur(mask, (width_px | 1,) * 2), 140, 255, cv2.THRESH_BINARY)[1])


def without_strips(mask: Bytes, width_px: int) -> Bytes:
    """Only what is at least so wide. The fringe of a rim that the bands see apart can look like a strip of product."""
    square, solid = np.ones((width_px | 1,) * 2, np.uint8), thick_parts(mask)
    # By default OpenCV takes all beyond the edge as set, and a strip along it would pass for wide.
    return np.asarray(cv2.morphologyEx(solid, cv2.MORPH_OPEN, square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)))


def rectangle_around(coarse: Bytes, stride: int, shape: tuple[int, ...]) -> Bytes:
    """At full size, the smallest turned rectangle that holds a mask of every `stride`-th pixel, less its edge."""
    if not (found := contours(coarse)):
        return np.zeros(shape, np.uint8)
    centre, sides, angle = cv2.minAreaRect(np.concatenate(found) * stride)
    corners = cv2.boxPoints((centre, [max(0, side - 2 * MIXED_EDGE_PX) for side in sides], angle))
    return filled([np.rint(corners).astype(np.int32)], shape)


def beyond_the_view(invalid: Bytes, product: Bytes) -> Bytes:
    """The invalid margin that rectification leaves. If it reaches the product, it hides some, and is no margin."""
    framed = cv2.copyMakeBorder(invalid, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=255)
    cv2.floodFill(framed, None, (0, 0), 1, flags=8)
    margin = grown(select(np.asarray(framed[1:-1, 1:-1]), [1]), 1)
    return np.zeros_like(margin) if (grown(margin, 1) & thick_parts(product)).any() else margin


def find_boxes(standing: Bytes, margin: Bytes, mm_per_px: float) -> list[tuple[Outline, Contour]]:
    """Everything of some size that stands on the belt, largest first."""
    edge = margin.copy()
    edge[[0, -1], :] = edge[:, [0, -1]] = 255
    edge = grown(edge, 1)
    found = contours(thick_parts(standing & ~margin))
    boxes = []
    for contour in sorted(found, key=cv2.contourArea, reverse=True):
        if cv2.contourArea(contour) > LEAST_OUTLINE_SHARE * edge.size:
            width, length = sorted(cv2.minAreaRect(contour)[1])
            cut_off = bool(edge[contour[:, 0, 1], contour[:, 0, 0]].any())
            boxes.append((Outline(length * mm_per_px, width * mm_per_px, cut_off), contour))
    return boxes


def inside_the_walls(box: Contour, shape: tuple[int, ...]) -> Bytes:
    centre, sides, angle = cv2.minAreaRect(box)
    walls = 2 * WALL_SHARE * min(sides)
    corners = cv2.boxPoints((centre, (sides[0] - walls, sides[1] - walls), angle))
    return filled([np.rint(corners).astype(np.int32)], shape)


def body_of(product: Bytes, bridge_px: int) -> Bytes:
    """The product with its holes filled, and notches narrower than `bridge_px` too."""
    # Padding keeps the frame's edge from closing a gap.
    solid = np.pad(without_strips(product, bridge_px // 2), bridge_px)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (bridge_px | 1,) * 2)
    closed = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, disc)[bridge_px:-bridge_px, bridge_px:-bridge_px]
    return filled(contours(np.asarray(closed)), product.shape)
