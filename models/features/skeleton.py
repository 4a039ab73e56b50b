"""The seven features of a map of dendrites, after Paringer, Kupriyanov and Ilyasova (2015)."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy import ndimage
from skimage.morphology import skeletonize

from models.core.describer import Describer
from models.core.findings import Region

AROUND = np.ones((3, 3), np.uint8)


def depth_of(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Each pixel's distance from the nearest one outside the mask."""
    depth = cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(depth[1:-1, 1:-1], np.float32)


@dataclass(frozen=True)
class DendriteMap:
    """A skeleton as straight links between its free ends (tops) and its forks (roots)."""

    places: NDArray[np.complex128]  # of each node: x + iy
    is_root: NDArray[np.bool_]
    processes: NDArray[np.intp]  # (n, 2): a root and a top; two tops for a needle with no fork
    stems: NDArray[np.intp]  # (n, 2): two roots

    @classmethod
    def of(cls, mask: NDArray[np.bool_]) -> Self:
        skeleton = skeletonize(np.pad(mask, 1))
        neighbours = ndimage.convolve(skeleton.astype(np.int8), AROUND) - 1
        at_node = skeleton & (neighbours != 2)
        nodes, count = ndimage.label(at_node, AROUND)
        y, x = np.nonzero(at_node)
        node = nodes[y, x] - 1
        places = (np.bincount(node, x) + 1j * np.bincount(node, y)) / np.bincount(node)
        is_root = np.bincount(node, neighbours[y, x] > 2) > 0

        # A path touches a node at each end, so they are the lowest and the highest number beside it.
        paths, path_count = ndimage.label(skeleton & ~at_node, AROUND)
        y, x = np.nonzero(paths)
        beside = np.stack([nodes[y + down, x + right] for down, right in np.argwhere(AROUND) - 1]).astype(np.intp)
        low = np.full(path_count, count + 1)
        high = np.zeros(path_count, np.intp)
        np.minimum.at(low, paths[y, x] - 1, np.where(beside > 0, beside, count + 1).min(axis=0))
        np.maximum.at(high, paths[y, x] - 1, beside.max(axis=0))
        links = np.column_stack([low, high])[low < high] - 1  # a loop links nothing
        links = np.where(is_root[links[:, :1]], links, links[:, ::-1])  # a root comes first
        is_stem = is_root[links].all(axis=1)
        return cls(places.astype(np.complex128), is_root, links[~is_stem], links[is_stem])

    def length(self, links: NDArray[np.intp]) -> float:
        return float(np.abs(np.diff(self.places[links])).sum())

    def angles(self) -> list[float]:
        """In degrees, between each process and the nearest stem at its root, if there is one."""
        stems_at = defaultdict(list)
        for root, other in np.concatenate([self.stems, self.stems[:, ::-1]]):
            stems_at[root].append(self.places[other] - self.places[root])
        angles = []
        for root, top in self.processes:
            if root in stems_at:
                process = self.places[top] - self.places[root]
                to_stems = np.angle(np.conj(stems_at[root]) * process, deg=True)
                angles.append(float(np.abs(to_stems).min()))
        return angles


class Skeleton(Describer):
    """The paper divides its densities by the area of the image; a fixed `field_px` keeps cropping out of them."""

    needs_scale: ClassVar[bool] = True

    field_px: int = Field(256 * 256, ge=1)

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        if wanted is not None and not any(name.startswith("skeleton_") for name in wanted):
            return {}
        tree = DendriteMap.of(region.mask)
        processes, stems = tree.length(tree.processes), tree.length(tree.stems)
        return {
            "skeleton_image_density": int(region.mask.sum()) / self.field_px,
            "skeleton_thickness": float(depth_of(region.mask).max()),
            "skeleton_spacing": stems / max(len(tree.processes), 1),
            "skeleton_density": (processes + stems) / self.field_px,
            "skeleton_growth": processes / stems if stems else 0.0,
            "skeleton_angle": float(np.mean(tree.angles() or [0])),
            "skeleton_symmetry": int((~tree.is_root).sum()) / max(int(tree.is_root.sum()), 1),
        }
