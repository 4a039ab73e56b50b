"""What each column holds, level by level."""

from dataclasses import dataclass

import cv2
import numpy as np
import scipy  # loads its parts when they are first used, which spares a station time at its start
from numpy.typing import NDArray

from models.core.arrays import Bytes, Floats, Image
from models.core.findings import Map
from models.core.sources import Volume
from models.volumes.body import BodySettings, disc
from models.volumes.columns import Columns, coarse, share_of
from models.volumes.tissues import Tissue

# The depths that a surface can have. Deep ones matter less, and few levels keep the cut quick.
LEVELS_MM = np.array([*range(0, 12, 3), *range(12, 44, 4), *range(44, 80, 6), *range(80, 161, 10)], float)
STEPS_MM = np.diff(LEVELS_MM)

MARBLED_HU = (-50, -10)  # from the lower edge of lean. Marbled muscle reads as fat, but still is a wall.
CORTEX_HU = 300  # every bone reaches this somewhere, and an organ with a contrast agent seldom does
BIG_BONE_MM = 14  # thicker than a rib
PORES_MM = 20  # a spongy bone is closed up over so much, before its thickness is judged
BONE_REACH_MM = (30, 60)  # lean this near to a big bone surely is muscle, and this far from it may be anything
GAS_POCKET_MM = 8  # wider than the slits between the muscles of a cut
TRUNK_BEYOND_GAS_MM = 80


@dataclass(frozen=True)
class Profiles:
    """Most are (column, step): a share of the space between two levels. Past a column's end, all are 0."""

    air: Floats
    fat: Floats
    lean: Floats
    bone: Floats
    lean_by_big_bones: Floats  # along the spine and the pelvis
    fat_voxels: Floats  # by the thresholds alone
    in_trunk: Floats  # (column,): 1 from the first to the last slice with gas, fading to 0 beyond
    gas_ml: float
    gas_pockets: int


def profiles_of(volume: Volume, tissues: Bytes, columns: Columns, settings: BodySettings, map_slices: Map) -> Profiles:
    def sums_in(index: int) -> tuple[NDArray[np.intp], Floats, Bytes]:
        section = columns.sections[index]
        shares = _shares(volume, volume.values[index], tissues[index], settings, columns.pixel_mm)
        steps = np.searchsorted(LEVELS_MM[1:-1], section.depth_mm[section.inside], side="right")
        cells, members = np.unique(columns.of_pixels(index) * len(STEPS_MM) + steps, return_inverse=True)
        sums = [np.bincount(members, share[section.inside], len(cells)) for share in shares]
        gas = share_of(tissues[index] == Tissue.air, volume) > 1 / 2
        return cells, np.array(sums), _wider_than(GAS_POCKET_MM, gas, columns.pixel_mm)

    totals = np.zeros((6, len(columns) * len(STEPS_MM)))
    gas = []
    for cells, sums, own_gas in map_slices(sums_in, range(len(tissues))):
        totals[:, cells] += sums
        gas.append(own_gas)
    gas_px = np.sum(gas, axis=(1, 2))
    pixels = np.maximum(totals[:4].sum(axis=0), 1e-9)
    air, fat, lean, bone, lean_by_big_bones, fat_voxels = (totals / pixels).reshape(6, len(columns), -1)
    gas_ml = float(gas_px @ volume.slice_mm) * columns.pixel_mm**2 / 1000
    in_trunk = _in_trunk(columns, volume.positions_mm[gas_px > 0])
    return Profiles(air, fat, lean, bone, lean_by_big_bones, fat_voxels, in_trunk, gas_ml, scipy.ndimage.label(gas)[1])


def _shares(
    volume: Volume, values: NDArray[np.int16], tissues: Bytes, settings: BodySettings, pixel_mm: float
) -> list[Floats]:
    """Of each coarse pixel of a slice, in the order of `Profiles`."""
    inside = tissues != Tissue.outside
    in_the_body = np.maximum(share_of(inside, volume), 1 / 2)  # the air around it must not dilute its rim
    hu = coarse(values * inside, volume) / in_the_body
    bone = share_of(tissues == Tissue.bone, volume)
    _, patches = cv2.connectedComponents((bone > 1 / 4).view(np.uint8))
    has_cortex = np.bincount(patches[hu > CORTEX_HU], minlength=patches.max() + 1) > 0
    bone *= np.take(has_cortex, np.asarray(patches, np.intp))

    air = (hu < settings.fat_from_hu) * (1 - bone)
    lean = _ramp(hu - settings.lean_from_hu, *MARBLED_HU) * (1 - bone)
    fat = 1 - air - lean - bone

    solid_bone = cv2.morphologyEx((bone > 1 / 4).view(np.uint8), cv2.MORPH_CLOSE, disc(PORES_MM, (pixel_mm, pixel_mm)))
    big_bone = _wider_than(BIG_BONE_MM, solid_bone > 0, pixel_mm)
    to_big_bone_px = cv2.distanceTransform(1 - big_bone, cv2.DIST_L2, 3)
    near_mm, far_mm = BONE_REACH_MM
    by_big_bones = 1 - _ramp(to_big_bone_px, near_mm / pixel_mm, far_mm / pixel_mm)

    fat_voxels = share_of(tissues == Tissue.other_fat, volume)
    return [air, fat, lean, bone, lean * by_big_bones, fat_voxels / in_the_body]


def _in_trunk(columns: Columns, with_gas_mm: NDArray[np.float64]) -> Floats:
    if not with_gas_mm.size:
        return np.zeros(len(columns), np.float32)
    positions_mm = columns.tops_mm[:, 0]
    beyond_mm = np.maximum(with_gas_mm.min() - positions_mm, positions_mm - with_gas_mm.max())
    return np.asarray((1 - _ramp(beyond_mm, 0, TRUNK_BEYOND_GAS_MM)) * ~columns.of_a_limb)


def _ramp(values: Image, zero_at: float, one_at: float) -> Floats:
    return np.asarray(((values - zero_at) / (one_at - zero_at)).clip(0, 1))


def _wider_than(width_mm: float, mask: NDArray[np.bool_], pixel_mm: float) -> Bytes:
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc(width_mm, (pixel_mm, pixel_mm))))
