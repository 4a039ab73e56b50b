"""Histogram Pursuit: the projection of all bands whose histogram falls most clearly into classes."""

from itertools import pairwise

import numpy as np
from scipy import ndimage, optimize, signal

from models.core.arrays import Floats
from models.core.errors import UnmeasurableError
from models.objects.blobs import LARGE, round_pieces
from models.objects.dish import Circle, Labels

BINS = 64
PIXELS = 4000  # drawn for the search
COMPONENTS = 6  # the principal components among which the projection is sought
STARTS = 200  # random directions, of which the best is refined


def by_pursuit(cube: Floats, area: Circle, classes: int) -> Labels:
    inside = area.mask(cube.shape[1:])
    rng = np.random.default_rng(0)
    pixels = rng.choice(cube[:, inside].T, PIXELS)
    axes = np.linalg.svd(pixels - pixels.mean(axis=0), full_matrices=False).Vh[:COMPONENTS]
    scores = pixels @ axes.T

    def loss(direction: Floats) -> float:
        return -valleys(scores @ direction, classes)[0]

    start = min([*np.eye(len(axes)), *rng.normal(size=(STARTS, len(axes)))], key=loss)
    best = optimize.minimize(loss, start, method="Nelder-Mead", options={"maxfev": STARTS}).x
    valley_area, cuts = valleys(scores @ best, classes)
    if not valley_area:
        raise UnmeasurableError(f"no projection of the bands shows {classes} classes")
    kinds = np.digitize(np.tensordot(best @ axes, cube, 1), cuts)
    edge = inside & ~Circle(area.x, area.y, 0.9 * area.radius).mask(inside.shape)
    agar_kind = np.bincount(kinds[edge]).argmax()
    return round_pieces(inside & (kinds != agar_kind), LARGE * area.radius, least_fill=0.5)


def valleys(values: Floats, classes: int) -> tuple[float, list[float]]:
    """The area of the valleys between the modes, and their lowest points. Zero for another number of modes."""
    counts, edges = np.histogram(values, BINS)
    heights = ndimage.gaussian_filter1d(counts / len(values), 1.5, mode="constant")
    modes = signal.find_peaks(np.pad(heights, 1), prominence=0.1 / BINS)[0] - 1
    if len(modes) != classes:
        return 0.0, []
    area = 0.0
    cuts = []
    for left, right in pairwise(modes):
        between = heights[left : right + 1]
        lower_mode = min(between[0], between[-1])
        area += float(np.maximum(lower_mode - between, 0).sum())
        lowest_bin = np.flatnonzero(between == between.min()).mean()
        cuts.append(float(edges[left + round(lowest_bin + 0.5)]))
    return area, cuts
