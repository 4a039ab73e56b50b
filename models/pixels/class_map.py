"""A class for every pixel. Only pictures and validation need that, so it is worked out on request."""

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.core.findings import Findings, Map, Pixels
from models.core.sources import Planes
from models.pixels import regions


def class_map(cube: Planes, pixels: Pixels, map_tiles: Map = map) -> Bytes:
    """(y, x) over the whole view: an index into the model's classes, or UNKNOWN."""
    classes = regions.enlarged(pixels.surroundings, pixels.surroundings_stride, cube.shape[1:])
    classes[pixels.window] = pixels.classes
    planes, tissues = cube[:, *pixels.window], pixels.tissue_map or pixels.pixel_map

    def name_the_tissues(rows: slice) -> None:
        product = pixels.product[rows] > 0
        spectra = planes[:, rows].reshape(len(planes), -1).take(np.flatnonzero(product), axis=1)
        classes[pixels.window][rows][product] = tissues.guess(spectra.T)

    list(map_tiles(name_the_tissues, pixels.tiles))
    return classes


def product_mask(findings: Findings) -> NDArray[np.bool_]:
    """(y, x) over the whole view, all of which counts if no step has sorted the pixels."""
    product = np.full(findings.cube.shape[1:], findings.pixels is None)
    if findings.pixels:
        product[findings.pixels.window] = findings.pixels.product > 0
    return product


def best_guess(spectra: Floats, pixels: Pixels) -> Bytes:
    """The likeliest class of each spectrum (n, band), also of one that would be unknown."""
    classes = pixels.pixel_map.guess(spectra)
    if pixels.tissue_map is None:
        return classes
    return np.where(np.isin(classes, pixels.tissues), pixels.tissue_map.guess(spectra), classes)
