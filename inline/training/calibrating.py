"""A calibration from captures of a checkerboard and of white and black plates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from calibration.calibration import Calibration
from calibration.corners import Board
from calibration.errors import CalibrationError
from calibration.geometry import BoardView, fit_geometry
from calibration.lens import FULL_MODEL_COVERAGE
from calibration.references import References, fit_references
from inline.errors import UserError
from inline.files.images import Image


@dataclass(frozen=True)
class Shot:
    name: str
    image: Image
    height_mm: float | None = None


@dataclass(frozen=True)
class Plates:
    whites: Sequence[Shot] = ()
    blacks: Sequence[Shot] = ()
    white_reflectance: Sequence[float] = (1.0,)  # one, or one a band
    black_reflectance: Sequence[float] = (0.0,)
    saturated_at: float | None = None


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    bands: list[dict[str, Any]]  # figures of quality
    notes: list[str] = field(default_factory=list)


def calibrate(boards: Sequence[Shot], board: Board, plates: Plates, mm_per_px: float | None = None) -> Calibrated:
    first = boards[0]
    _check_alike([*boards, *plates.whites, *plates.blacks])
    try:
        views = [BoardView(shot.name, shot.image.data, shot.height_mm) for shot in boards]
        geometry, fits = fit_geometry(views, board, mm_per_px)
        references = _references(plates, geometry.heights_mm[0]) if plates.whites or plates.blacks else None
    except CalibrationError as error:
        raise UserError(f"{error}.") from None

    wavelengths_nm = first.image.wavelengths_nm
    names = [f"{nm:g} nm" for nm in wavelengths_nm] if wavelengths_nm else [str(n + 1) for n in range(len(fits))]
    bands: list[dict[str, Any]] = [
        {"band": name, "residual_px": fit.residual_px, "coverage_pct": 100 * fit.coverage}
        for name, fit in zip(names, fits, strict=True)
    ]
    for band, share in zip(bands, references.invalid_shares() if references else (), strict=False):
        band["invalid_pct"] = 100 * share

    notes = []
    if (coverage := min(fit.coverage for fit in fits)) < FULL_MODEL_COVERAGE:
        notes.append(
            f"The boards cover {coverage:.0%} of the view, so only k1 was fitted, and the grid is less sure "
            "away from them. Add views near the edges."
        )
    if board.symmetric and len(fits) > 1:
        notes.append(
            f"A board of {board.columns} x {board.rows} corners looks the same upside down, so all cameras "
            "were taken to be mounted the same way up. If one is not, use a board with one odd and one even count."
        )
    if references is None:
        notes.append("Without --white and --black this is geometry alone: enough for `rectify`, not for a station.")
    return Calibrated(Calibration(geometry, references, wavelengths_nm), bands, notes)


def _check_alike(shots: Sequence[Shot]) -> None:
    first = shots[0]
    for shot in shots:
        if shot.image.data.shape != first.image.data.shape:
            this, that = ("{0} bands of {2} x {1}".format(*each.image.data.shape) for each in (shot, first))
            raise UserError(f"{shot.name} has {this} pixels, but {first.name} has {that}. Capture all alike.")
    if len({shot.image.wavelengths_nm for shot in shots} - {None}) > 1:
        raise UserError("The captures name different wavelengths. Take all with the same cameras, in one order.")


def _references(plates: Plates, plane_mm: float) -> References:
    if not plates.whites or not plates.blacks:
        raise UserError("A reference needs both plates. Give --white and --black, or neither.")
    bands = len(plates.whites[0].image.data)
    if {len(plates.white_reflectance), len(plates.black_reflectance)} - {1, bands}:
        raise UserError(f"Give a plate's reflectance as one number, or as {bands}: one a band.")
    whites: dict[float, list[NDArray[Any]]] = {}
    for shot in plates.whites:
        whites.setdefault(plane_mm if shot.height_mm is None else shot.height_mm, []).append(shot.image.data)
    blacks = [shot.image.data for shot in plates.blacks]
    return fit_references(whites, blacks, plates.white_reflectance, plates.black_reflectance, plates.saturated_at)
