"""Calibrating from captures, and turning a capture into a cube."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from calibration.calibration import AnyCalibration
from calibration.corners import Board
from calibration.flat_field import FlatField
from inline.commissioning import fitting
from inline.domain.finding import Finding
from inline.domain.quantities import checked_scale
from inline.errors import UserError
from inline.files.bundles import id_of, read_any_calibration, refuse_to_replace_an_input, write_calibration
from inline.files.images import Image
from inline.files.reading import naming
from inline.grading.cube import cube_of
from inline.reports.page import page_text
from inline.scripting.arguments import File, numbers, optional_numbers, path_of
from inline.scripting.images import Source, image_of, name_of

# One capture, several, or some for each height in millimetres.
Captures = Source | Sequence[Source] | Mapping[float, Source | Sequence[Source]]


@dataclass(frozen=True, repr=False)
class Calibration:
    """One that was loaded from a file has no figures."""

    content: AnyCalibration
    bands: Sequence[dict[str, Any]] = ()
    """Each band's figures of quality."""
    findings: Sequence[Finding] = ()

    def rectify(self, capture: Source) -> Image:
        """Turn a raw capture into a cube, with NaN where a pixel has no valid value."""
        image = image_of(capture)
        with naming(name_of(capture)):
            cube = cube_of(image, self.content)
        for doubt in cube.doubts:
            warnings.warn(f"A station would not grade this capture: {doubt.reason}.", stacklevel=2)
        return cube.as_image()

    def save(self, path: File) -> str:
        """Gives its id."""
        refuse_to_replace_an_input(path_of(path), "calibration")
        return write_calibration(path_of(path), self.content)

    def __repr__(self) -> str:
        return f"<Calibration {id_of(self.content)}>"

    def _repr_html_(self) -> str:
        title = f"Calibration {id_of(self.content)}"
        facts = [
            ("Wavelengths (nm)", self.content.wavelengths_nm),
            ("With a board", not isinstance(self.content, FlatField)),
        ]
        return page_text("notebook.html", title=title, facts=facts, findings=self.findings, rows=self.bands)


def calibrate(
    *,
    board: Captures = (),
    corners: tuple[int, int] = (17, 12),
    square_mm: float | None = None,
    white: Captures = (),
    black: Source | Sequence[Source] = (),
    white_reflectance: ArrayLike = 1.0,
    black_reflectance: ArrayLike = 0.0,
    saturated_at: float | None = None,
    keep_saturated: bool = False,
    mm_per_px: float | None = None,
    sequential: bool = False,
    line_scan: bool | None = None,
    wavelengths: ArrayLike | None = None,
) -> Calibration:
    """As `inline calibrate` does from files. Without `board` it corrects by white and black alone."""
    wavelengths_nm = optional_numbers("wavelengths", wavelengths)
    boards, whites, blacks = (_shots(captures, wavelengths_nm) for captures in (board, white, black))
    bright, dim = numbers("white_reflectance", white_reflectance), numbers("black_reflectance", black_reflectance)
    plates = fitting.Plates(whites, blacks, bright, dim, saturated_at, keep_saturated)
    made: fitting.Calibrated[Any]
    if not boards:
        made = fitting.calibrate_without_a_board(plates, checked_scale(mm_per_px), line_scan)
    elif square_mm and square_mm > 0 and line_scan is None and not keep_saturated:
        made = fitting.calibrate(boards, Board(*corners, square_mm), plates, checked_scale(mm_per_px), sequential)
    else:
        raise UserError("A board needs `square_mm`, and takes neither `line_scan` nor `keep_saturated`.")
    return Calibration(made.calibration, made.bands, made.findings)


def load_calibration(path: File) -> Calibration:
    return Calibration(read_any_calibration(path_of(path)).content)


def content_of(calibration: Calibration | File | None) -> AnyCalibration | None:
    if calibration is None:
        return None
    return (calibration if isinstance(calibration, Calibration) else load_calibration(calibration)).content


def _shots(
    captures: Captures, wavelengths_nm: tuple[float, ...] | None, height_mm: float | None = None
) -> list[fitting.Shot]:
    if isinstance(captures, Mapping):
        return [shot for mm, own in captures.items() for shot in _shots(own, wavelengths_nm, float(mm))]
    sources = captures if isinstance(captures, Sequence) and not isinstance(captures, str) else [captures]
    return [fitting.Shot(name_of(source), image_of(source, wavelengths_nm), height_mm) for source in sources]
