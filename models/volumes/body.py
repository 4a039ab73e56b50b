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

LEAST_PIECE_MM2 = 200
LEAST_SOFT_SHARE = 0.1  # of a piece; one with less is a strap, a rail or a rod
TABLE_LENGTH_MM = 120  # no bone sticks out of the flesh for so far
SHEET_RATIO = 8  # a table is at least so many times as wide as it is thick
LEAST_BARE_SHARE = 0.2  # of a table's sides, which face the air
SHELL_GAP_MM = 4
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


@dataclass(frozen=True)
class _Piece:
    outline: NDArray[np.int32]
    thickness_mm: float  # about that of a sheet
    length_mm: float


def find_body(volume: Volume, settings: BodySettings, map_slices: Map) -> Body:
    pixel_mm = volume.voxel_mm[1:]
    by_slice = list(map_slices(lambda values: _pieces(values, pixel_mm, settings), volume.values))
    thickest_mm = max((piece.thickness_mm for pieces in by_slice for piece in pieces), default=0)

    def is_a_table(piece: _Piece) -> bool:
        is_a_sheet = piece.length_mm > max(SHEET_RATIO * piece.thickness_mm, TABLE_LENGTH_MM)
        return settings.table_mm > 0 and is_a_sheet and piece.thickness_mm < thickest_mm / 2

    tissues = np.empty(volume.values.shape, np.uint8)

    def sort(index: int) -> NDArray[np.bool_]:
        outlines = [piece.outline for piece in by_slice[index] if not is_a_table(piece)]
        tissues[index] = _sorted(volume.values[index], outlines, pixel_mm, settings)
        return _is_cut_off(volume.values[index], outlines)

    cut_off = np.concatenate(list(map_slices(sort, range(len(tissues)))))
    return Body(tissues, 100 * float(cut_off.mean()) if cut_off.size else 0.0)


def _pieces(values: NDArray[np.int16], pixel_mm: tuple[float, ...], settings: BodySettings) -> list[_Piece]:
    matter: Image = (values >= settings.fat_from_hu).view(np.uint8)
    if settings.table_mm == 0:
        return [_piece(outline, pixel_mm) for outline in _outlines(matter)]
    as_thick = disc(settings.table_mm, pixel_mm)
    dense = (values > settings.bone_above_hu).view(np.uint8)
    flesh: Image = cv2.morphologyEx(matter - dense, cv2.MORPH_OPEN, as_thick)
    matter[_dense_table(values, dense, flesh, pixel_mm) > 0] = 0
    core: Image = cv2.morphologyEx(matter, cv2.MORPH_OPEN, as_thick)
    with_its_rim = cv2.bitwise_and(matter, cv2.dilate(core, disc(settings.table_mm / 2, pixel_mm)))

    def is_of_the_body(outline: Image) -> bool:
        if cv2.contourArea(outline) * pixel_mm[0] * pixel_mm[1] < LEAST_PIECE_MM2:
            return False
        inside = _filled([outline], values.shape)
        return bool(np.count_nonzero(inside & flesh) >= LEAST_SOFT_SHARE * np.count_nonzero(inside & matter))

    return [_piece(outline, pixel_mm) for outline in _outlines(with_its_rim) if is_of_the_body(outline)]


def _dense_table(values: NDArray[np.int16], dense: Image, flesh: Image, pixel_mm: tuple[float, ...]) -> Image:
    """A table can be as dense as bone, and touch the body. But it is long, bare, and mostly outside the flesh."""
    table = np.zeros_like(dense)
    long_ones = [outline for outline in _outlines(dense) if _piece(outline, pixel_mm).length_mm > TABLE_LENGTH_MM]
    if not long_ones:
        return table
    around_the_flesh = _filled([cv2.convexHull(outline) for outline in _outlines(flesh)], dense.shape) > 0
    for outline in long_ones:
        own = cv2.bitwise_and(_filled([outline], dense.shape), dense)
        beside_it = cv2.dilate(own, disc(SHELL_GAP_MM, pixel_mm)) > own
        if around_the_flesh[own > 0].mean() < 1 / 2 and np.mean(values[beside_it] < AIR_HU) > LEAST_BARE_SHARE:
            table[own > 0] = 1
    return table


def _piece(outline: Image, pixel_mm: tuple[float, ...]) -> _Piece:
    in_mm = (outline * pixel_mm[::-1]).astype(np.float32)
    _, radius_mm = cv2.minEnclosingCircle(in_mm)
    return _Piece(outline, cv2.contourArea(in_mm) / max(2 * radius_mm, 1), 2 * radius_mm)


def _sorted(
    values: NDArray[np.int16], outlines: list[Image], pixel_mm: tuple[float, ...], settings: BodySettings
) -> Image:
    bone = (values > settings.bone_above_hu).view(np.uint8)
    marrow = _marrow(bone, pixel_mm, settings.marrow_cm2)

    tissues = np.full(values.shape, Tissue.air, np.uint8)
    for tissue, mask in (
        (Tissue.other_fat, values >= settings.fat_from_hu),
        (Tissue.lean, values >= settings.lean_from_hu),
        (Tissue.bone, bone | marrow),
    ):
        np.maximum(tissues, mask.view(np.uint8) * np.uint8(tissue), out=tissues)  # they are numbered by density
    return tissues * _filled(outlines, values.shape)


def _marrow(bone: Image, pixel_mm: tuple[float, ...], most_cm2: float) -> Image:
    """The hollows of the bones. A thin shell shows gaps, so they are also sought with those bridged."""

    def hollows(shells: Image) -> Image:
        edges, nesting = cv2.findContours(shells, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        inner = [edge for index, edge in enumerate(edges) if nesting[0, index, 3] >= 0]
        most_px = 100 * most_cm2 / (pixel_mm[0] * pixel_mm[1])
        return _filled([edge for edge in inner if cv2.contourArea(edge) < most_px], bone.shape)

    bridge = disc(SHELL_GAP_MM, pixel_mm)
    return cv2.bitwise_or(hollows(bone), cv2.dilate(hollows(cv2.dilate(bone, bridge)), bridge))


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
