"""Shapes in masks, which are (y, x) of 0 or 255."""

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes

Contour = NDArray[np.int32]  # (n, 1, 2): x and y

MAJORITY = 140  # of 255: just over half, such as 5 of the 9 pixels in a square of 3


def as_mask(chosen: NDArray[np.bool_]) -> Bytes:
    return chosen.view(np.uint8) * np.uint8(255)


def select(classes: Bytes, wanted: list[int]) -> Bytes:
    """The mask of the pixels whose class is one of `wanted`."""
    chosen = np.zeros(classes.shape, bool)
    for one in wanted:  # comparing is over ten times as quick as looking up
        chosen |= classes == one
    return as_mask(chosen)


def enlarged(coarse: Bytes, stride: int, shape: tuple[int, ...]) -> Bytes:
    """The full-size map of which `coarse` is every `stride`-th row and column."""
    padded = cv2.copyMakeBorder(coarse, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    wide = cv2.resize(padded, None, fx=stride, fy=1, interpolation=cv2.INTER_NEAREST)
    half = stride // 2
    cropped = np.asarray(wide, np.uint8)[:, half : half + shape[1]]
    return np.repeat(cropped, stride, axis=0)[half : half + shape[0]]


def contours(mask: Bytes) -> list[Contour]:
    """The outer outline of each connected part."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [np.asarray(outline) for outline in outlines]


def filled(outlines: list[Contour], shape: tuple[int, ...]) -> Bytes:
    return np.asarray(cv2.drawContours(np.zeros(shape, np.uint8), outlines, -1, 255, cv2.FILLED))


def grown(mask: Bytes, pixels: int) -> Bytes:
    side = 2 * pixels + 1
    return np.asarray(cv2.dilate(mask, np.ones((side, side), np.uint8)))


def opened(mask: Bytes, width_px: int) -> Bytes:
    """Only what a disc of this odd width fits into."""
    shape = cv2.MORPH_ELLIPSE if width_px > 3 else cv2.MORPH_RECT  # OpenCV's smallest disc is a cross
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, cv2.getStructuringElement(shape, (width_px, width_px))))


def touching(mask: Bytes, seeds: Bytes) -> Bytes:
    """Those connected parts of a mask that hold a seed."""
    count, numbered = cv2.connectedComponents(mask)
    labels = np.asarray(numbered, np.int32)
    kept = np.zeros(count, np.uint8)
    kept[labels.ravel().compress((seeds & mask).ravel() > 0)] = 255
    return kept.take(labels)


def larger_than(mask: Bytes, area_px: float) -> Bytes:
    """Those connected parts of a mask that have more than `area_px` pixels."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    is_large = as_mask(stats[:, cv2.CC_STAT_AREA] > area_px)
    return is_large.take(np.asarray(labels, np.int32)) & mask


def nearest_places(mask: Bytes) -> NDArray[np.intp]:
    """For each pixel (y, x), the place of the nearest one that is set, in the flattened mask. One must be set."""
    _, numbered = cv2.distanceTransformWithLabels(~mask, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    labels = np.asarray(numbered, np.int32)
    places = np.flatnonzero(mask)
    place_by_label = np.zeros(labels.max() + 1, np.intp)
    place_by_label[labels.take(places)] = places
    return place_by_label.take(labels)


def thick_parts(mask: Bytes, width_px: int = 3) -> Bytes:
    """Where most of a square is set: this drops specks and fringes, and closes pinholes."""
    side = _odd(width_px)
    _, thick = cv2.threshold(cv2.blur(mask, (side, side)), MAJORITY, 255, cv2.THRESH_BINARY)
    return np.asarray(thick)


def without_strips(mask: Bytes, width_px: int) -> Bytes:
    """Only what is at least `width_px` wide.

    Where the bands see a rim in different places, its fringe can look like a strip of product.
    """
    side = _odd(width_px)
    square = np.ones((side, side), np.uint8)
    solid = thick_parts(mask)
    # By default OpenCV takes all beyond the edge as set, and a strip along it would pass for wide.
    return np.asarray(cv2.morphologyEx(solid, cv2.MORPH_OPEN, square, borderType=cv2.BORDER_CONSTANT, borderValue=(0,)))


def hull_of(mask: Bytes) -> Bytes:
    found = contours(mask)
    if not found:
        return np.zeros(mask.shape, np.uint8)
    hull = np.asarray(cv2.convexHull(np.concatenate(found)), np.int32)
    return filled([hull], mask.shape)


def closed(mask: Bytes, width_px: float) -> Bytes:
    """The mask with its holes filled, and its notches too where they are narrower than `width_px`."""
    radius = width_px / 2
    border = int(radius) + 2  # keeps the frame's edge from closing a gap
    # A dilation and an erosion by distance transforms. They cost the same at any width, while a wide disc is slow.
    out_of_reach = cv2.distanceTransform(~np.pad(mask, border), cv2.DIST_L2, 5) > radius
    kept = cv2.distanceTransform((~out_of_reach).view(np.uint8), cv2.DIST_L2, 5) > radius
    return filled(contours(mask | kept[border:-border, border:-border].view(np.uint8)), mask.shape)


def _odd(width_px: int) -> int:
    """Rounded up, so that a square of this width has a middle pixel."""
    return width_px | 1
