"""Finds the body in a scan, without its table, and sorts its voxels by their Hounsfield units alone."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from models.core.arrays import Bytes, Image
from models.core.findings import Map
from models.core.sources import Volume
from models.core.step import StepSettings
from models.volumes.tissues import Tissue

LEAST_PIECE_MM2, LARGEST_RAIL_MM2 = 200, 1500
LEAST_SOFT_SHARE = 0.1  # of a piece; one with less is a strap, a rail or a rod
TABLE_LENGTH_MM = 120  # no bone sticks out of the flesh for so far
ROUNDEST_TABLE = 0.6  # a cradle is a half circle at most, and a skull a whole one
SHEET_RATIO, SHEET_LENGTH_MM = 5, 60  # a sheet is so many times as long as it is thick
ONE_MATERIAL = 0.9  # of a sheet's voxels
TABLE_SLICES = 0.9  # a table is in all slices, though the body may touch it in some
THICKEST_TABLE_MM = 30
LEAST_BARE_SHARE = 0.2  # of a table's sides, which face the air
SHELL_GAP_MM = 4
SAWN_SHARE = 0.56  # of a patch's border. A half disc has 0.61, and a thin strip along a bone 0.5.
AIR_HU = -500
PADDING_HU = -1100  # below this, a voxel lies outside the scanner's view


class BodySettings(StepSettings):
    fat_from_hu: int = Field(-200, ge=-900)
    lean_from_hu: int = 0
    bone_above_hu: int = Field(200, le=3000)
    table_mm: float = Field(6, ge=0, le=50)  # whatever is thinner is cut off the body; 0 keeps all that is in view
    marrow_cm2: float = Field(20, ge=0)  # a hollow in a bone is marrow, up to this size


@dataclass(frozen=True)
class Body:
    tissues: Bytes  # (z, y, x): outside, air, other_fat, lean or bone
    cut_off_pct: float  # of its outline
    touches_a_table: bool


def find_body(volume: Volume, settings: BodySettings, map_slices: Map) -> Body:
    pixel_mm = volume.voxel_mm[1:]
    by_slice = list(map_slices(lambda values: _pieces(values, pixel_mm, settings), volume.values))

    def sheets_in(index: int) -> list[bool]:
        return [_is_a_sheet(outline, volume.values[index], pixel_mm, settings) for outline in by_slice[index]]

    sheets = list(map_slices(sheets_in, range(len(by_slice))))
    has_a_table = settings.table_mm > 0 and np.mean(list(map(any, sheets))) >= TABLE_SLICES
    tissues = np.empty(volume.values.shape, np.uint8)

    def sort(index: int) -> NDArray[np.bool_]:
        pieces = zip(by_slice[index], sheets[index], strict=True)
        outlines = [outline for outline, is_a_sheet in pieces if not (is_a_sheet and has_a_table)]
        tissues[index] = _sorted(volume.values[index], outlines, pixel_mm, settings)
        return _is_cut_off(volume.values[index], outlines)

    cut_off = np.concatenate(list(map_slices(sort, range(len(tissues)))))
    ends_and_middle = (0, len(tissues) // 2, -1)
    wings = (_has_a_wing(tissues[index], volume.values[index], pixel_mm, settings) for index in ends_and_middle)
    return Body(tissues, 100 * float(cut_off.mean()) if cut_off.size else 0.0, settings.table_mm > 0 and all(wings))


def _is_a_sheet(outline: Image, values: NDArray[np.int16], pixel_mm: tuple[float, ...], settings: BodySettings) -> bool:
    """Long, thin, and of one material. A belly is as flat, but has layers."""
    length_mm = _length_mm(outline, pixel_mm)
    thickness_mm = cv2.contourArea(outline) * pixel_mm[0] * pixel_mm[1] / max(length_mm, 1)
    if length_mm < max(SHEET_RATIO * thickness_mm, SHEET_LENGTH_MM):
        return False
    core = values[cv2.erode(_filled([outline], values.shape), np.ones((3, 3))) > 0]
    kinds, _ = np.histogram(core, (settings.fat_from_hu, settings.lean_from_hu, settings.bone_above_hu, np.inf))
    return bool(core.size and (kinds.max() >= ONE_MATERIAL * kinds.sum()))


def _has_a_wing(tissues: Bytes, values: NDArray[np.int16], pixel_mm: tuple[float, ...], settings: BodySettings) -> bool:
    """Whether a sheet sticks out of the body, as a table does that is too thick to cut off, and as soft as flesh."""
    body = (tissues != Tissue.outside).view(np.uint8)
    wings = cv2.morphologyEx(body, cv2.MORPH_TOPHAT, disc(THICKEST_TABLE_MM, pixel_mm))
    is_only_thin = np.array_equal(wings, body)
    return not is_only_thin and any(_is_a_sheet(outline, values, pixel_mm, settings) for outline in _outlines(wings))


def _pieces(values: NDArray[np.int16], pixel_mm: tuple[float, ...], settings: BodySettings) -> list[Image]:
    """The outlines of what is thick and soft enough to be of a body."""
    matter: Image = (values >= settings.fat_from_hu).view(np.uint8)
    if settings.table_mm == 0:
        return _outlines(matter)
    as_thick = disc(settings.table_mm, pixel_mm)
    dense = (values > settings.bone_above_hu).view(np.uint8)
    flesh: Image = cv2.morphologyEx(matter - dense, cv2.MORPH_OPEN, as_thick)
    matter[_dense_table(values, dense, flesh, pixel_mm) > 0] = 0
    core: Image = cv2.morphologyEx(matter, cv2.MORPH_OPEN, as_thick)
    with_its_rim = cv2.bitwise_and(matter, cv2.dilate(core, disc(settings.table_mm / 2, pixel_mm)))

    def is_of_the_body(outline: Image) -> bool:
        area_mm2 = cv2.contourArea(outline) * pixel_mm[0] * pixel_mm[1]
        if area_mm2 < LEAST_PIECE_MM2:
            return False
        if area_mm2 > LARGEST_RAIL_MM2 and _roundness(outline) >= ROUNDEST_TABLE:
            return True
        inside = _filled([outline], values.shape)
        return bool(np.count_nonzero(inside & flesh) >= LEAST_SOFT_SHARE * np.count_nonzero(inside & matter))

    return [outline for outline in _outlines(with_its_rim) if is_of_the_body(outline)]


def _dense_table(values: NDArray[np.int16], dense: Image, flesh: Image, pixel_mm: tuple[float, ...]) -> Image:
    """A table can be as dense as bone, and touch the body. But it is long, flat, bare and outside the flesh."""
    table = np.zeros_like(dense)
    long_ones = [outline for outline in _outlines(dense) if _length_mm(outline, pixel_mm) > TABLE_LENGTH_MM]
    long_ones = [outline for outline in long_ones if _roundness(outline) < ROUNDEST_TABLE]
    if not long_ones:
        return table
    around_the_flesh = _filled([cv2.convexHull(outline) for outline in _outlines(flesh)], dense.shape) > 0
    for outline in long_ones:
        own = cv2.bitwise_and(_filled([outline], dense.shape), dense)
        beside_it = cv2.dilate(own, disc(SHELL_GAP_MM, pixel_mm)) > own
        if around_the_flesh[own > 0].mean() < 1 / 2 and np.mean(values[beside_it] < AIR_HU) > LEAST_BARE_SHARE:
            table[own > 0] = 1
    return table


def _length_mm(outline: Image, pixel_mm: tuple[float, ...]) -> float:
    return 2 * cv2.minEnclosingCircle((outline * pixel_mm[::-1]).astype(np.float32))[1]


def _roundness(outline: Image) -> float:
    _, sides, _ = cv2.minAreaRect(outline)
    return min(sides) / max(sides)


def _sorted(
    values: NDArray[np.int16], outlines: list[Image], pixel_mm: tuple[float, ...], settings: BodySettings
) -> Image:
    bone = (values > settings.bone_above_hu).view(np.uint8)
    inside = _filled(outlines, values.shape)
    marrow = _marrow(bone, inside, pixel_mm, settings.marrow_cm2)

    tissues = np.full(values.shape, Tissue.air, np.uint8)
    for tissue, mask in (
        (Tissue.other_fat, values >= settings.fat_from_hu),
        (Tissue.lean, values >= settings.lean_from_hu),
        (Tissue.bone, bone | marrow),
    ):
        np.maximum(tissues, mask.view(np.uint8) * np.uint8(tissue), out=tissues)  # they are numbered by density
    return tissues * inside


def _marrow(bone: Image, inside: Image, pixel_mm: tuple[float, ...], most_cm2: float) -> Image:
    """The small patches that are mostly bordered by bone. That includes the open half of a sawn one.

    A thin shell shows gaps, so they are also sought with those bridged.
    """
    most_px = 100 * most_cm2 / (pixel_mm[0] * pixel_mm[1])

    def hollows(shells: Image, least_share: float) -> Image:
        edges, nesting = cv2.findContours(cv2.subtract(inside, shells), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
        small = (
            edge for index, edge in enumerate(edges) if nesting[0, index, 3] < 0 and cv2.contourArea(edge) < most_px
        )
        by_bone = cv2.dilate(shells, np.ones((3, 3)))

        def is_bordered(edge: Image) -> bool:
            x, y = edge[:, 0].T
            return bool(by_bone[y, x].mean() >= least_share)

        return _filled(list(filter(is_bordered, small)), bone.shape)

    bridge = disc(SHELL_GAP_MM, pixel_mm)
    return cv2.bitwise_or(hollows(bone, SAWN_SHARE), cv2.dilate(hollows(cv2.dilate(bone, bridge), 1), bridge))


def _is_cut_off(values: NDArray[np.int16], outlines: list[Image]) -> NDArray[np.bool_]:
    """For each point of the outlines: whether it touches the edge of the picture, or of the scanner's view."""
    if not outlines:
        return np.zeros(0, bool)
    out_of_view = (values < PADDING_HU).view(np.uint8)
    beside_that = cv2.dilate(out_of_view, np.ones((3, 3)), borderType=cv2.BORDER_CONSTANT, borderValue=(1,))
    x, y = np.concatenate(outlines).reshape(-1, 2).T
    return np.asarray(beside_that[y, x] > 0)


def disc(diameter_mm: float, pixel_mm: tuple[float, ...]) -> Image:
    """At least three pixels across."""
    height, width = (2 * max(round(diameter_mm / 2 / mm), 1) + 1 for mm in pixel_mm)
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, height)))


def _outlines(mask: Image) -> list[Image]:
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])


def _filled(outlines: list[Image], shape: tuple[int, ...]) -> Image:
    """0 or 1."""
    mask = np.zeros(shape, np.uint8)
    for outline in outlines:  # one by one, or those that overlap would cancel
        cv2.fillPoly(mask, [outline], (1,))
    return mask
