"""The outlines of the view, of a box and of its contents. They are large, so they are found on coarse maps."""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes
from models.core.findings import Outline
from models.pixels.regions import (
    Contour,
    closed,
    contours,
    filled,
    grown,
    hull_of,
    larger_than,
    select,
    thick_parts,
    touching,
    without_strips,
)

LEAST_OUTLINE_SHARE = 0.01  # of the view; anything smaller is a scrap on the belt
WIDEST_MARGIN_SHARE = 0.12  # of the view's side; a high part is seen on that much less of the grid
WIDEST_BARE_MARGIN_SHARE = 0.25  # the same, away from the product; the belt's travel between bands can take so much
SCRAP_SHARE = 0.05  # of the product's area: anything smaller is a scrap
AT_THE_MARGIN_SHARE = 0.05  # of the product's pixels: with more of them along the margin, it may hide product
CORNER_SHARE = 0.2  # of the product's width: what lies this near a corner tells where the corner is
NOTCH_SHARE = 0.2  # of the product's width: the widest notch that belongs to its room
WALL_SHARE = 0.16  # of a box's width: its rim and walls, whose edges the bands see in different places


def beyond_the_view(invalid: Bytes, product: Bytes) -> Bytes:
    """The invalid margin that rectification leaves, which reaches the edge.

    If it may hide product, it must both be shallow and make no dent in the view. Otherwise one of the two is enough,
    which allows for a saturated rail and for a fast belt.
    """
    framed = cv2.copyMakeBorder(invalid, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=255)
    flooded = 1  # a value that no mask has
    cv2.floodFill(framed, None, (0, 0), flooded, flags=8)
    reaches_the_edge = select(np.asarray(framed[1:-1, 1:-1]), [flooded])
    # A margin can be too narrow to show on a coarse map.
    margin = grown(reaches_the_edge, 1) | _frame(invalid.shape)
    shallow = _along_the_edge(margin.shape, WIDEST_MARGIN_SHARE)
    makes_no_dent = grown(~hull_of(~invalid), 2) | _frame(margin.shape)
    if _may_hide(product, margin):
        margin &= shallow & makes_no_dent
    else:
        not_too_deep = _along_the_edge(margin.shape, WIDEST_BARE_MARGIN_SHARE)
        margin &= shallow | (not_too_deep & makes_no_dent)
    return margin


def _may_hide(product: Bytes, margin: Bytes) -> bool:
    """Whether product adjoins the margin anywhere. An overexposed one shows only in specks among its invalid pixels."""
    near = grown(margin, 1)
    has_many_specks_there = cv2.countNonZero(near & product) > AT_THE_MARGIN_SHARE * cv2.countNonZero(product)
    return has_many_specks_there or bool((near & thick_parts(product)).any())


def _along_the_edge(shape: tuple[int, ...], share: float) -> Bytes:
    """The mask of a border that is so deep, as a share of each side."""
    rows, columns = (round(share * side) + 1 for side in shape)
    border = np.full(shape, 255, np.uint8)
    border[rows:-rows, columns:-columns] = 0
    return border


def scraps_beside(product: Bytes, unknown: Bytes) -> Bytes:
    """The small things that lie apart from the product, each with a rim around it."""
    standing = product | unknown
    apart = standing & ~touching(standing, thick_parts(product))
    if not apart.any():
        return apart
    return grown(apart & ~larger_than(apart, SCRAP_SHARE * cv2.countNonZero(product)), 1)


def _frame(shape: tuple[int, ...]) -> Bytes:
    """The mask of the outermost rows and columns."""
    return _along_the_edge(shape, 0)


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


def room_of(product: Bytes, stride: int, shape: tuple[int, ...]) -> Bytes:
    """At full size, the room that a box's product takes up, from its mask at every `stride`-th pixel.

    It holds the notches and corners where foreign matter could lie, and leaves out the rim and its fringes.
    """
    solid = without_strips(product, 5)
    room = np.zeros(shape, np.uint8)
    if not solid.any():
        return room
    rim = solid & grown(~np.pad(solid, 1), 1)[1:-1, 1:-1]  # the points that lie furthest out are among these
    corners = _corners(np.asarray(cv2.findNonZero(rim), np.float32).reshape(-1, 2))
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
    for index, corner in enumerate(rectangle):
        neighbours = rectangle[[index - 1, (index + 1) % 4]]
        sides = neighbours - corner
        lengths = np.linalg.norm(sides, axis=1).clip(1e-6)
        inwards = sides / lengths[:, None]
        depths = inwards @ (points - corner).T  # (2, n): how far each point lies along the two sides
        near = depths.max(axis=0) < CORNER_SHARE * lengths.min()
        if near.any():
            corners[index] += depths[:, near].min(axis=1) @ inwards
    return corners
