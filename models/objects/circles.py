"""The thesis's segmentation of a few circular colonies in one band."""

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
    band = max(np.abs(unlike_agar(cube, area)), key=lambda each: float(each[inside].mean()))
    pieces = round_pieces(inside & (band > threshold_otsu(band[inside])), LARGE * area.radius, 0.5)
    angles, radii = np.radians(np.arange(360))[:, None], np.arange(area.radius - 1, 0, -1)
    x, y = (np.rint(each).astype(int) for each in (area.x + radii * np.cos(angles), area.y + radii * np.sin(angles)))
    stops = np.arange(360), (pieces[y, x] > 0).argmax(axis=1)
    x, y = x[stops], y[stops]
    labels = np.zeros_like(pieces)
    for piece in regionprops(pieces):
        edge = np.column_stack([x, y])[pieces[y, x] == piece.label]
        if len(edge) >= 4 and (fit := CircleModel.from_estimate(edge)):
            labels[Circle(fit.center[0], fit.center[1], fit.radius + 0.5).mask(labels.shape)] = piece.label
    return labels


def outward_sector(colony: Mask, direction: complex) -> Mask:
    """The side that faces away from the other colonies, and so is least changed by them."""
    y, x = np.mgrid[: colony.shape[0], : colony.shape[1]]
    offsets = x - x[colony].mean() + 1j * (y - y[colony].mean())
    return np.asarray(colony & (np.abs(np.angle(offsets * direction.conjugate())) <= SECTOR / 2))
