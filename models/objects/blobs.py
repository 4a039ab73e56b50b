"""Segments colonies of any size by their contrast with the agar around them."""

from itertools import compress

import cv2
import numpy as np
from scipy import ndimage
from skimage.measure import regionprops
from skimage.segmentation import watershed

from models.core.arrays import Floats
from models.core.errors import UnmeasurableError
from models.objects.dish import Circle, Labels, Mask, spread, unlike_agar

SIGMAS = 5  # how far a colony stands out of the agar's own variation
FAINTEST = 0.03  # of the agar's brightness, for images with next to no noise

RING_SHARE = 0.4  # a large piece of which less is growth is a ring
HOLLOW = 0.15  # of its rim's contrast: the most that a ring's middle has
PAIR_ELONGATION = 1.25  # times the plate's usual length over width: two discs whose centres are half a radius apart
PROFILE = np.linspace(0, 2, 21)  # in a piece's radii

# Lengths are shares of the radius that is searched.
LARGE = 0.1  # the least radius of a large colony
ARCS_FROM = 0.85  # the rim's reflections are sought from here outwards
LOCAL_PASSES = ((0.5, 0.03), (0.15, 0.007))  # the width of the agar's median, and the least radius of a colony


def by_contrast(cube: Floats, area: Circle) -> tuple[Labels, Mask]:
    """Large colonies first, then ever smaller ones on what is left. Also returns which of the pieces are rings."""
    inside = area.mask(cube.shape[1:])
    gray = np.asarray(cv2.GaussianBlur(cube.mean(axis=0), (0, 0), area.radius / 400), np.float32)
    faintest = FAINTEST * float(np.median(gray[inside]))
    unlike = np.sqrt(np.square(unlike_agar(cube, area)).mean(axis=0))
    floor = max(SIGMAS * float(np.percentile(unlike[inside], 25)), faintest)
    growth = inside & (unlike > floor)
    large = round_pieces(growth, LARGE * area.radius, least_fill=0.7)
    if _depth(growth & (large == 0)).max() > LARGE * area.radius:
        raise UnmeasurableError("part of the dish is overgrown or hidden", code="overgrown")
    agar = inside & (large == 0)
    large_rings = _large_rings(large, growth)
    passes = [(gray - _median(gray, agar, width * area.radius), least) for width, least in LOCAL_PASSES]

    def with_smaller(sign: int) -> tuple[float, Labels, Mask]:
        """Add the colonies that are brighter (1) or darker (-1) than the agar. Their squared contrast is evidence."""
        labels, rings = large, large_rings
        evidence = 0.0
        for deviation, least in passes:
            near_a_colony = _highest(labels.astype(np.float32), 0.01 * area.radius) > 0
            free = inside & ~near_a_colony
            if not free.any():
                break
            contrast = sign * deviation * free
            radius = max(least * area.radius, 1.5)
            contrast -= _arcs(contrast, area, 12 * radius)
            floor = max(SIGMAS * spread(deviation[free]), faintest)
            # An edge lies at half the height of the nearest peak, which also cuts a colony out of fainter glare.
            peaks = _highest(contrast, 3 * radius)
            found = round_pieces((peaks > floor) & (contrast > peaks / 2), radius, least_fill=0.5)
            _drop_glare(found, contrast, floor)
            rings = rings | _small_rings(found, contrast)
            _split_pairs(found, contrast, rings)
            evidence += float(np.square(contrast[(found > 0) & ~rings]).sum())
            labels = np.where(found > 0, found + labels.max(), labels)
        return evidence, labels, rings

    fainter, stronger = sorted((with_smaller(-1), with_smaller(1)), key=lambda found: found[0])
    (_, labels, rings), (_, other_labels, other_rings) = stronger, fainter
    # A ring is both brighter and darker than the agar, so either search may have found it.
    seen_in_both = np.unique(other_labels[labels > 0])
    missed = other_rings & ~np.isin(other_labels, seen_in_both)
    return np.where(missed, other_labels + labels.max(), labels), rings | missed


def _drop_glare(labels: Labels, contrast: Floats, floor: float) -> None:
    """Erase from `labels` the pieces that are faint for this plate and do not stand clear of the agar all round.

    Streaks of glare break into round pieces too.
    """
    pieces = regionprops(labels, contrast)
    if not pieces:
        return
    strong = np.percentile(contrast[contrast > floor], 75)
    around = np.exp(2j * np.pi * np.arange(24) / 24)
    for piece in pieces:
        if piece.intensity_mean < strong / 2:
            ring = complex(*piece.centroid) + around * 0.8 * piece.equivalent_diameter_area
            if ndimage.map_coordinates(contrast, [ring.real, ring.imag], order=0).max() > piece.intensity_mean / 2:
                labels[*piece.coords.T] = 0


def _split_pairs(labels: Labels, contrast: Floats, rings: Mask) -> None:
    """Cut in two, in `labels`, the colonies that have merged so far that no waist is left between them.

    Such a pair is an oval among round neighbours. A camera that looks askew makes them all ovals, and none is cut.
    """
    pieces = regionprops(labels * ~rings, contrast)
    if not pieces:
        return
    elongations = np.array([piece.axis_major_length / max(piece.axis_minor_length, 1) for piece in pieces])
    contrasts = np.array([piece.intensity_mean for piece in pieces])
    is_oval = elongations > PAIR_ELONGATION * np.median(elongations)
    is_faint = contrasts < np.median(contrasts) / 2  # glare, or a mark on the dish
    for pair in compress(pieces, is_oval & ~is_faint):
        long_axis = np.array([np.cos(pair.orientation), np.sin(pair.orientation)])
        far_half = pair.coords[(pair.coords - pair.centroid) @ long_axis > 0]
        labels[*far_half.T] = labels.max() + 1


def _large_rings(labels: Labels, growth: Mask) -> Mask:
    """The pieces with agar inside."""
    return np.isin(labels, [piece.label for piece in regionprops(labels, growth) if piece.intensity_mean < RING_SHARE])


def _small_rings(labels: Labels, contrast: Floats) -> Mask:
    """The pieces that are hollow, or that stand out less than a rim around them, as an air bubble's middle does."""
    rings = []
    around = np.exp(2j * np.pi * np.arange(24) / 24)
    for piece in regionprops(labels, contrast):
        radius = piece.equivalent_diameter_area / 2
        places = complex(*piece.centroid) + radius * PROFILE[:, None] * around
        profile = ndimage.map_coordinates(contrast, [places.real, places.imag], order=1)
        middle = profile[PROFILE <= 0.3].mean()
        ring_on_it = np.median(profile[PROFILE <= 1].max(axis=0))
        ring_around_it = -np.median(profile[PROFILE >= 1].min(axis=0))
        if middle < HOLLOW * ring_on_it or ring_around_it > middle:
            rings.append(piece.label)
    return np.isin(labels, rings)


def round_pieces(mask: Mask, least_radius: float, least_fill: float) -> Labels:
    """Splits touching discs, and keeps the pieces that fill enough of the circle around them."""
    solid = mask.astype(np.uint8)
    outlines, _ = cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    # Only holes have a positive area. One that takes up half of the image is the agar within a bright rim.
    holes = [outline for outline in outlines if 0 < cv2.contourArea(outline, oriented=True) < mask.size / 2]
    cv2.drawContours(solid, holes, -1, (1,), cv2.FILLED)
    depth = _depth(solid > 0)
    if depth.max() < least_radius:
        return np.zeros(mask.shape, np.int32)
    smooth = np.asarray(cv2.GaussianBlur(depth, (0, 0), 0.8), np.float32)
    is_peak = smooth == _highest(smooth, 1)
    peaks = np.argwhere(is_peak & (depth >= least_radius))
    deepest_first = sorted(peaks.tolist(), key=lambda peak: -smooth[*peak])
    seeds = np.zeros(mask.shape, np.int32)
    covered = np.zeros(mask.shape, np.uint8)
    for number, (y, x) in enumerate(deepest_first, 1):
        if not covered[y, x]:
            seeds[y, x] = number
            cv2.circle(covered, (x, y), int(depth[y, x]), (1,), cv2.FILLED)
    labels: Labels = watershed(-smooth, seeds, mask=solid)
    for piece in regionprops(labels):
        _, radius = cv2.minEnclosingCircle(piece.coords.astype(np.int32))
        if piece.area < least_fill * np.pi * (radius + 0.5) ** 2:
            labels[*piece.coords.T] = 0
    return labels


def _arcs(contrast: Floats, area: Circle, length: float) -> Floats:
    """The rim's reflections: whatever runs along the edge of the area for at least this length."""
    centre = (area.x, area.y)
    reach = area.radius + 2
    polar = cv2.warpPolar(contrast, (round(reach), round(2 * np.pi * reach)), centre, reach, cv2.WARP_FILL_OUTLIERS)
    start = round(ARCS_FROM * reach)
    polar[:, :start] = 0
    widened = _highest(polar[:, start:].astype(np.float32), 1)
    polar[:, start:] = ndimage.grey_opening(widened, (round(length), 1), mode="wrap")
    arcs = cv2.warpPolar(polar, contrast.shape[::-1], centre, reach, cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS)
    return np.asarray(arcs.clip(0), np.float32)


def _depth(mask: Mask) -> Floats:
    return np.asarray(cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE), np.float32)


def _highest(values: Floats, within_px: float) -> Floats:
    side = 2 * round(within_px) + 1
    return np.asarray(cv2.dilate(values, np.ones((side, side), np.uint8)), np.float32)


def _median(gray: Floats, agar: Mask, width: float) -> Floats:
    """A running median of the agar, on a coarse grid for speed."""
    cells = 9
    size = (round(gray.shape[1] * cells / width), round(gray.shape[0] * cells / width))
    coarse = cv2.resize(gray, size, interpolation=cv2.INTER_NEAREST_EXACT)
    is_agar = cv2.resize(agar.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    nearest_agar = ndimage.distance_transform_edt(is_agar == 0, return_distances=False, return_indices=True)
    median = ndimage.median_filter(coarse[*nearest_agar], cells)
    return np.asarray(cv2.resize(median, gray.shape[::-1]), np.float32)
