"""A calibration from captures of a checkerboard, of white and black plates, or of both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from calibration.board_checks import shows_its_way_round
from calibration.calibration import Calibration
from calibration.corners import Board
from calibration.errors import CalibrationError, UnusableBandsError
from calibration.flat_field import FlatField, look_like_lines
from calibration.geometry import BoardView, fit_geometry
from calibration.lens import FULL_MODEL_COVERAGE
from calibration.quality import edge_width_px, noise_pct
from calibration.references import References, fit_references
from inline.commissioning import assessment
from inline.domain.finding import Finding
from inline.domain.names import listing
from inline.errors import UserError
from inline.files.images import Image
from inline.reports.page import Facts, write_page

LEAST_PARALLAX = 0.002  # in mm for each mm of height: that of two lenses 5 mm apart and 1.3 m up
ONE_HEIGHT = "One camera cannot measure height. Give one height: that of the product's surface."

Made = TypeVar("Made", Calibration, FlatField)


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
    keep_saturated: bool = False


@dataclass(frozen=True)
class Calibrated(Generic[Made]):
    calibration: Made
    facts: Facts
    bands: list[dict[str, Any]]  # figures of quality
    notes: list[str]
    findings: list[Finding]

    @property
    def is_good(self) -> bool:
        return all(finding.ok for finding in self.findings)

    @property
    def verdict(self) -> str:
        return "The calibration is good" if self.is_good else "The calibration is not good"

    def facts_and_notes(self) -> Facts:
        return [*self.facts, *(("Note", text) for text in self.notes)]

    def write_report(self, path: Path) -> None:
        page = {"facts": self.facts_and_notes(), "tables": {"Bands": self.bands}, "findings": self.findings}
        write_page(path, "report.html", title="Calibration", verdict=self.verdict, **page)


def calibrate(
    boards: Sequence[Shot], board: Board, plates: Plates, mm_per_px: float | None = None, sequential: bool = False
) -> Calibrated[Calibration]:
    first = boards[0]
    _check_alike([*boards, *plates.whites, *plates.blacks])
    try:
        views = [BoardView(shot.name, shot.image.data, shot.height_mm) for shot in boards]
        geometry, fits = fit_geometry(views, board, mm_per_px)
        references = _references(plates, geometry.heights_mm[0]) if plates.whites or plates.blacks else None
    except CalibrationError as error:
        raise UserError(f"{error}.") from None

    wavelengths_nm = first.image.wavelengths_nm
    bands: list[dict[str, Any]] = [
        {
            "band": name,
            "residual_px": fit.residual_px,
            "coverage_pct": 100 * fit.coverage,
            "edge_width_px": edge_width_px(frame, fit.corners),
        }
        for name, fit, frame in zip(_band_names(first.image), fits, first.image.data, strict=True)
    ]
    if references:
        bands = [band | figures for band, figures in zip(bands, _white_figures(plates, references), strict=True)]
        if len(geometry.heights_mm) > 1 and len(references.heights_mm) < 2:
            raise UserError(
                "The boards lie at several heights, but the white plate at one. Product nearer the lights is "
                "brighter, so give --white CAPTURE@HEIGHT_MM at the lowest and the highest."
            )

    notes = []
    if (coverage := min(fit.coverage for fit in fits)) < FULL_MODEL_COVERAGE:
        notes.append(
            f"The boards cover {coverage:.0%} of the view, so only k1 was fitted, and the grid is less sure "
            "away from them. Add views near the edges."
        )
    if board.symmetric and len(fits) > 1 and not sequential:
        notes.append(
            f"A board of {board.columns} x {board.rows} corners looks the same upside down, so all cameras "
            "were taken to be mounted the same way up. If one is not, use a board with one odd and one even count."
        )
    first_grid = fits[0].corners.reshape(board.rows, board.columns, 2)
    if len(fits) > 1 and not sequential and not shows_its_way_round(first.image.data[0], first_grid):
        notes.append(
            "Nothing around the board would show a camera that mirrors its picture. To have that checked, lay "
            "something dark beside one corner of the board, and capture it again."
        )
    if references is None:
        notes.append("Without --white and --black this is geometry alone: enough for `rectify`, not for a station.")
    white_levels = {shot.height_mm or 0.0: float(shot.image.data.mean()) for shot in plates.whites}
    of_the_heights = list(assessment.of_the_heights(geometry, white_levels))
    findings = [*of_the_heights, *assessment.of_the_bands(bands)]
    calibration = Calibration(geometry, references, wavelengths_nm, sequential)
    aligner = calibration.aligner
    has_no_parallax = aligner and aligner.finds_height and aligner.parallax_mm_per_mm < LEAST_PARALLAX
    if has_no_parallax and all(finding.ok for finding in of_the_heights):  # a misplaced board shows none either
        raise UserError(f"All bands look from the same place. {ONE_HEIGHT}")
    grid = geometry.grid
    facts: Facts = [
        ("Grid", f"{grid.columns} x {grid.rows} at {grid.mm_per_px:.4g} mm per pixel"),
        ("Heights (mm)", sorted(geometry.heights_mm)),
    ]
    return Calibrated(calibration, facts, bands, notes, findings)


def calibrate_without_a_board(plates: Plates, mm_per_px: float | None, line_scan: bool | None) -> Calibrated[FlatField]:
    """Where `line_scan` is None, the shapes of the captures decide it."""
    shots = [*plates.whites, *plates.blacks]
    if any(shot.height_mm is not None for shot in shots):
        raise UserError("Heights need a board. Give --board too, or the plates without @HEIGHT_MM.")
    if len({shot.image.first_column for shot in shots} - {None}) > 1:
        raise UserError("The references were cropped from different columns. Crop them alike, or not at all.")
    if shots and (look_like_lines([shot.image.data for shot in shots]) if line_scan is None else line_scan):
        plates = replace(plates, whites=_line_by_line(plates.whites), blacks=_line_by_line(plates.blacks))
    _check_alike([*plates.whites, *plates.blacks])
    try:
        plates, references, dropped = _references_of_the_usable_bands(plates)
    except CalibrationError as error:
        raise UserError(f"{error}.") from None

    named = next((shot.image for shot in shots if shot.image.wavelengths_nm), shots[0].image)
    flat_field = FlatField(
        references, named.wavelengths_nm, mm_per_px, shots[0].image.first_column or 0, tuple(dropped)
    )
    names = _band_names(named)
    kept_names = [name for band, name in enumerate(names) if band not in dropped]
    bands = [{"band": name} | own for name, own in zip(kept_names, _white_figures(plates, references), strict=True)]
    _, rows, columns = references.dark.shape
    covers = f"scans {columns} pixels wide" if flat_field.is_of_lines else f"frames of {columns} x {rows} pixels"
    notes = ["Without --board this is white and dark alone: enough for files, not for a station."]
    if dropped:
        why = "since their white is saturated or hardly brighter than their black"
        notes.append(f"Its cubes lack {len(dropped)} bands, {why}: {listing([names[band] for band in dropped], 8)}.")
    findings = list(assessment.of_the_bands(bands))
    return Calibrated(flat_field, [("Corrects", covers)], bands, notes, findings)


def _references_of_the_usable_bands(plates: Plates) -> tuple[Plates, References, list[int]]:
    """A lamp seldom reaches both ends of a spectral camera's range. Also gives the bands that it misses."""
    try:
        return plates, _references(plates, 0.0), []
    except UnusableBandsError as error:
        if len(dropped := error.bands) > len(plates.whites[0].image.data) / 2:
            raise

    def fewer(shots: Sequence[Shot]) -> list[Shot]:
        return [Shot(shot.name, Image(np.delete(shot.image.data, dropped, axis=0))) for shot in shots]

    bright, dim = (
        np.delete(values, dropped).tolist() if len(values) > 1 else values
        for values in (plates.white_reflectance, plates.black_reflectance)
    )
    plates = replace(
        plates,
        whites=fewer(plates.whites),
        blacks=fewer(plates.blacks),
        white_reflectance=bright,
        black_reflectance=dim,
    )
    return plates, _references(plates, 0.0), dropped


def _line_by_line(shots: Sequence[Shot]) -> list[Shot]:
    """Each line is a capture of its own, so they are averaged as captures are."""
    return [
        Shot(shot.name, replace(shot.image, data=line))
        for shot in shots
        for line in np.split(shot.image.data, shot.image.data.shape[1], axis=1)
    ]


def _band_names(image: Image) -> list[str]:
    if image.wavelengths_nm:
        return [f"{nm:g} nm" for nm in image.wavelengths_nm]
    return [str(number + 1) for number in range(len(image.data))]


def _white_figures(plates: Plates, references: References) -> list[dict[str, float]]:
    """For each band."""
    whites = [shot.image.data for shot in plates.whites if shot.height_mm == plates.whites[0].height_mm]
    figures = {
        "saturated_pct": 100 * (whites[0] >= references.saturated_at).mean(axis=(1, 2)),
        "invalid_pct": 100 * np.isnan(references.gain).mean(axis=(1, 2)),
    }
    if len(whites) > 1:
        figures["noise_pct"] = noise_pct(whites, references.gain)
    return [{name: float(values[band]) for name, values in figures.items()} for band in range(len(references.gain))]


def _check_alike(shots: Sequence[Shot]) -> None:
    for first, shot in pairwise(shots):
        if shot.image.data.shape != first.image.data.shape:
            this, that = ("{0} bands of {2} x {1}".format(*either.image.data.shape) for either in (shot, first))
            raise UserError(f"{shot.name} has {this} pixels, but {first.name} has {that}. Capture all alike.")
    if len({shot.image.wavelengths_nm for shot in shots} - {None}) > 1:
        raise UserError("The captures name different wavelengths. Take all with the same cameras, in one order.")


def _references(plates: Plates, plane_mm: float) -> References:
    if not plates.whites or not plates.blacks:
        raise UserError("A reference needs both plates. Give both --white and --black.")
    bands = len(plates.whites[0].image.data)
    if {len(plates.white_reflectance), len(plates.black_reflectance)} - {1, bands}:
        raise UserError(f"Give a plate's reflectance as one number, or as {bands}: one a band.")
    whites: dict[float, list[NDArray[Any]]] = {}
    for shot in plates.whites:
        whites.setdefault(plane_mm if shot.height_mm is None else shot.height_mm, []).append(shot.image.data)
    blacks = [shot.image.data for shot in plates.blacks]
    reflectances = plates.white_reflectance, plates.black_reflectance
    return fit_references(whites, blacks, *reflectances, plates.saturated_at, plates.keep_saturated)
