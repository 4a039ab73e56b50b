"""Columns that run from a body's outline inwards. A surface is a depth in each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
import scipy  # loads its parts when they are first used, which spares a station time at its start
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats
from models.core.findings import Map
from models.core.sources import Volume
from models.volumes.tissues import Tissue

GRID_MM = 2  # surfaces are sought on pixels no finer than this
SPACING_MM = 20  # between columns
NEIGHBOURS = 5  # of a column, with itself


@dataclass(frozen=True)
class Section:
    """One slice, on the coarse grid. Each pixel of the body belongs to the point of the outline that is nearest."""

    inside: NDArray[np.bool_]  # (y, x)
    depth_mm: Floats  # (y, x), of each pixel's middle
    nearest: NDArray[np.int32]  # (y, x): an index into `outline_mm`
    outline_mm: Floats  # (point, 3): z, y and x


class Around(NamedTuple):
    """The columns nearest to each point of a section's outline. Each is (point, 4), the nearest first."""

    columns: NDArray[np.intp]
    weights: Floats


@dataclass(frozen=True)
class Columns:
    pixel_mm: float
    sections: list[Section]
    tops_mm: Floats  # (column, 3): where each starts
    pairs: NDArray[np.intp]  # (pair, 2): neighbours
    of_a_limb: NDArray[np.bool_]  # (column,): whether it is in a piece much smaller than its slice's largest
    around: list[Around]  # by section

    def __len__(self) -> int:
        return len(self.tops_mm)

    def of_pixels(self, index: int) -> NDArray[np.intp]:
        """The column of each pixel that is inside one section."""
        section = self.sections[index]
        return np.asarray(self.around[index].columns[section.nearest[section.inside], 0])

    def spread(self, index: int, by_column: NDArray[np.floating]) -> Floats:
        """(y, x): for each pixel of a section, the value between the columns around it."""
        columns, weights = self.around[index]
        return np.asarray((weights * by_column[columns]).sum(axis=1)[self.sections[index].nearest], np.float32)


def coarse(image: NDArray[Any], volume: Volume) -> Floats:
    """A slice's mean in each square pixel of the coarse grid."""
    height, width = np.rint(np.multiply(image.shape, volume.voxel_mm[1:]) / coarse_mm(volume)).clip(1).astype(int)
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), np.float32)


def share_of(mask: NDArray[np.bool_], volume: Volume) -> Floats:
    """How much of each coarse pixel a slice's mask covers."""
    return coarse(mask.view(np.uint8) * np.uint8(255), volume) / np.float32(255)


def lay_columns(volume: Volume, tissues: Bytes, map_slices: Map) -> Columns:
    pixel_mm, positions_mm = coarse_mm(volume), volume.positions_mm

    def section_at(index: int) -> Section:
        inside = share_of(tissues[index] != Tissue.outside, volume) > 1 / 2
        return _section(inside, positions_mm[index], pixel_mm)

    sections = list(map_slices(section_at, range(len(tissues))))
    filled = np.flatnonzero([section.inside.any() for section in sections])
    _, first_of_each_slab = np.unique(positions_mm[filled] // SPACING_MM, return_index=True)
    slabs = np.split(filled, first_of_each_slab[1:])
    middles = [slab[len(slab) // 2] for slab in slabs]
    rings = [ring for index in middles for ring in _rings(sections[index].inside, positions_mm[index], pixel_mm)]
    tops_mm = np.concatenate([tops for tops, _ in rings])
    of_a_limb = np.concatenate([np.full(len(tops), is_a_limb) for tops, is_a_limb in rings])
    tree = scipy.spatial.KDTree(tops_mm)
    nearest_few = list(range(1, min(NEIGHBOURS, len(tops_mm)) + 1))

    def around(section: Section) -> Around:
        distances_mm, columns = tree.query(section.outline_mm, nearest_few[:4])
        weights = 1 / (distances_mm + pixel_mm) ** 2
        return Around(columns, weights / weights.sum(axis=1, keepdims=True))

    _, neighbours = tree.query(tops_mm, nearest_few)
    pairs = np.column_stack([np.repeat(neighbours[:, 0], len(nearest_few) - 1), neighbours[:, 1:].ravel()])
    return Columns(
        pixel_mm, sections, tops_mm, np.unique(np.sort(pairs), axis=0), of_a_limb, list(map_slices(around, sections))
    )


def coarse_mm(volume: Volume) -> float:
    """A whole number of the scan's pixels, by which OpenCV shrinks much faster."""
    own_mm = max(volume.voxel_mm[1:])
    return own_mm * max(round(GRID_MM / own_mm), 1)


def _section(inside: NDArray[np.bool_], position_mm: float, pixel_mm: float) -> Section:
    framed = np.pad(inside, 1).view(np.uint8)
    rim = cv2.dilate(framed, np.ones((3, 3))) - framed
    rim[0, 0] |= not rim.any()  # so that an empty slice has a nearest point too
    distances, labels = cv2.distanceTransformWithLabels(1 - rim, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    y, x = np.nonzero(rim)  # in the order of their labels
    outline_mm = np.column_stack([np.full(len(y), position_mm), (y - 1) * pixel_mm, (x - 1) * pixel_mm])
    depth_mm = np.where(inside, distances[1:-1, 1:-1] - 0.5, -0.5) * pixel_mm
    return Section(inside, depth_mm.astype(np.float32), np.asarray(labels[1:-1, 1:-1] - 1, np.int32), outline_mm)


def _rings(inside: NDArray[np.bool_], position_mm: float, pixel_mm: float) -> Iterator[tuple[Floats, bool]]:
    """For each piece of a slice: the tops of its columns, and whether it is a limb."""
    outlines, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    largest = max(map(cv2.contourArea, outlines))
    for outline in outlines:
        count = max(round(cv2.arcLength(outline, True) * pixel_mm / SPACING_MM), 1)
        x, y = outline[np.linspace(0, len(outline), count, endpoint=False).astype(int), 0].T
        tops_mm = np.column_stack([np.full(count, position_mm), y * pixel_mm, x * pixel_mm])
        yield tops_mm, cv2.contourArea(outline) < largest / 2
