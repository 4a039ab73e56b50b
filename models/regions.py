"""Shapes in maps of sorted pixels: the edge of the view, boxes, the product's body.

Masks are (y, x) of 0 or 255. These shapes are large, so they are found on a coarse copy of the map.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.part import Bytes, Outline

Contour = NDArray[np.int32]

LEAST_OUTLINE_SHARE = 0.01  # of the view; anything smaller is a scrap on the belt
WIDEST_MARGIN_SHARE = 0.12  # of the view's side; a high part is seen on that much less of the grid
CORNER_SHARE = 0.2  # of the product's width
NOTCH_SHARE = 0.2  # of the product's width
WALL_SHARE = 0.16  # of a box's width: its rim and walls, whose edges the bands see in different places


def as_mask(chosen: NDArray[np.bool_]) -> Bytes:
    return chosen.view(np.uint8) * np.uint8(255)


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


def opened(mask: Bytes, width_px: int) -> Bytes:
    """Only what a disc of this odd width fits into."""
    shape = cv2.MORPH_ELLIPSE if width_px > 3 else cv2.MORPH_RECT  # OpenCV's smallest disc is a cross
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, cv2.getStructuringElement(shape, (width_px, width_px))))


def touching(mask: Bytes, seeds: Bytes) -> Bytes:
    """Those connected parts of a mask that hold a seed."""
    count, numbered = cv2.connectedComponents(mask)
    labels = np.asarray(numbered, np.int32)
    kept = np.zeros(count, np.uint8)
    kept[labels[(seeds & mask) > 0]] = 255
    return kept.take(labels)


def larger_than(mask: Bytes, area_px: float) -> Bytes:
    """Those connected parts of a mask that have more pixels."""
    _, labels, figures, _ = cv2.connectedComponentsWithStats(mask)
    return as_mask(figures[:, cv2.CC_STAT_AREA] > area_px).take(np.asarray(labels, np.int32)) & mask


def thick_parts(mask: Bytes, width_px: int = 3) -> Bytes:
    """Where most of a square is set: this drops specks and fringes, and closes pinholes."""
    return np.asarray(cv2.threshold(cv2.blur(mask, (width_px | 1,) * 2), 140, 255, cv2.THRESH_BINARY)[1])


def without_strips(mask: Bytes, width_px: int) -> Bytes:
    """Only what is at least so wide. The fringe of a rim that the bands see apart can look like a strip of product."""
    square, solid = np.ones((width_px | 1,) * 2, np.uint8), thick_parts(mask)
    # By default OpenCV takes all beyond the edge as set, and a strip along it would pass for wide.
    return np.asarray(cv2.morphologyEx(solid, cv2.MORPH_OPEN, square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)))


def room_of(product: Bytes, stride: int, shape: tuple[int, ...]) -> Bytes:
    """At full size, the room that a box's product takes up, from its mask at every `stride`-th pixel.

    It holds the notches and corners where foreign matter could lie, and leaves out the rim and its fringes.
    """
    solid, room = without_strips(product, 5), np.zeros(shape, np.uint8)
    if not solid.any():
        return room
    corners = _corners(np.asarray(cv2.findNonZero(solid), np.float32).reshape(-1, 2))
    notches_px = NOTCH_SHARE * np.ptp(corners, axis=0).min()
    for outline in (corners, *contours(closed(solid, notches_px))):
        cv2.fillPoly(room, [np.rint(stride * outline).astype(np.int32)], (255,))
    return grown(room, stride // 2)


def _corners(points: NDArray[np.float32]) -> NDArray[np.float32]:
    """The corners (4, 2) of the smallest rectangle around points, each drawn in to the points near it.

    The low end of a sloping fill is further from the cameras, and looks narrower than the high end.
    """
    rectangle = np.asarray(cv2.boxPoints(cv2.minAreaRect(points)), np.float32)
    corners = rectangle.copy()
    for turn, corner in enumerate(rectangle):
        sides = rectangle[[turn - 1, turn - 3]] - corner
        lengths = np.linalg.norm(sides, axis=1).clip(1e-6)
        inwards = sides / lengths[:, None]
        depths = inwards @ (points - corner).T
        near = depths.max(axis=0) < CORNER_SHARE * lengths.min()
        if near.any():
            corners[turn] += depths[:, near].min(axis=1) @ inwards
    return corners


def hull_of(mask: Bytes) -> Bytes:
    found = contours(mask)
    return filled([np.asarray(cv2.convexHull(np.concatenate(found)), np.int32)] if found else [], mask.shape)


def beyond_the_view(invalid: Bytes, product: Bytes) -> Bytes:
    """The invalid margin that rectification leaves.

    Beside the product, anything invalid that reaches the edge is margin. Where it may hide product, it must also
    look like one: narrow, and around a view without dents.
    """
    framed = cv2.copyMakeBorder(invalid, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=255)
    cv2.floodFill(framed, None, (0, 0), 1, flags=8)
    # A margin can be too narrow to show on a coarse map.
    margin = grown(select(np.asarray(framed[1:-1, 1:-1]), [1]), 1) | _frame(invalid.shape)
    if (grown(margin, 1) & thick_parts(product)).any():
        rows, columns = (round(WIDEST_MARGIN_SHARE * side) + 1 for side in margin.shape)
        margin &= grown(~hull_of(~invalid), 2) | _frame(margin.shape)
        margin[rows:-rows, columns:-columns] = 0
    return margin


def _frame(shape: tuple[int, ...]) -> Bytes:
    frame = np.full(shape, 255, np.uint8)
    frame[1:-1, 1:-1] = 0
    return frame


def find_boxes(standing: Bytes, margin: Bytes, mm_per_px: float) -> list[tuple[Outline, Contour]]:
    """Everything of some size that stands on the belt, largest first."""
    edge = grown(margin | _frame(margin.shape), 1)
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


def closed(mask: Bytes, width_px: float) -> Bytes:
    """With its holes filled, and its notches too where they are narrower than `width_px`."""
    radius = width_px / 2
    border = int(radius) + 2  # keeps the frame's edge from closing a gap
    # Distances cost the same at any width, where a wide disc is slow.
    out_of_reach = cv2.distanceTransform(~np.pad(mask, border), cv2.DIST_L2, 5) > radius
    kept = cv2.distanceTransform((~out_of_reach).view(np.uint8), cv2.DIST_L2, 5) > radius
    return filled(contours(mask | kept[border:-border, border:-border].view(np.uint8)), mask.shape)
