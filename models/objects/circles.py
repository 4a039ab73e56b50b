"""Segments a few large, circular colonies in the band where they differ most from the agar.

The method is from a thesis on Penicillium; docs/methods/colonies.md says where this departs from it.
"""

import numpy as np
from skimage.filters import threshold_otsu
from skimage.measure import CircleModel, regionprops

from models.core.arrays import Floats
from models.objects.blobs import LARGE, round_pieces
from models.objects.dish import Circle, Labels, Mask, unlike_agar

SECTOR = np.radians(135)


def by_circles(cube: Floats, area: Circle) -> Labels:
    """Scans inwards at each degree, and fits a circle to the points at which the scans meet each colony."""
    inside = area.mask(cube.shape[1:])
    band = max(np.abs(unlike_agar(cube, area)), key=lambda plane: float(plane[inside].mean()))
    growth = inside & (band > threshold_otsu(band[inside]))
    pieces = round_pieces(growth, LARGE * area.radius, least_fill=0.5)
    angles = np.radians(np.arange(360))[:, None]
    radii = np.arange(area.radius - 1, 0, -1)
    x = np.rint(area.x + radii * np.cos(angles)).astype(int)  # (angle, radius)
    y = np.rint(area.y + radii * np.sin(angles)).astype(int)
    first_hits = np.arange(360), (pieces[y, x] > 0).argmax(axis=1)
    x, y = x[first_hits], y[first_hits]
    labels = np.zeros_like(pieces)
    for piece in regionprops(pieces):
        edge = np.column_stack([x, y])[pieces[y, x] == piece.label]
        if len(edge) < 4:
            continue
        if fit := CircleModel.from_estimate(edge):
            colony = Circle(fit.center[0], fit.center[1], fit.radius + 0.5)
            labels[colony.mask(labels.shape)] = piece.label
    return labels


def outward_sector(colony: Mask, direction: complex) -> Mask:
    """The side that faces away from the other colonies, and so is least changed by them."""
    y, x = np.mgrid[: colony.shape[0], : colony.shape[1]]
    offsets = x - x[colony].mean() + 1j * (y - y[colony].mean())
    off_direction = np.abs(np.angle(offsets * direction.conjugate()))
    return np.asarray(colony & (off_direction <= SECTOR / 2))
