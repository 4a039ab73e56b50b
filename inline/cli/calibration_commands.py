"""calibrate, rectify."""

import re
from pathlib import Path
from typing import Annotated

import typer

from inline.cli.console import Output, Wavelengths, note, numbers, print_table, refuse_to_overwrite
from inline.errors import UserError

app = typer.Typer()


def _at_height(text: str) -> tuple[Path, float | None]:
    match = re.fullmatch(r"(.+)@(-?\d+(?:[.,]\d+)?)(?:mm)?", text)
    if match is None or Path(text).exists():
        return Path(text), None
    return Path(match[1]), float(match[2].replace(",", "."))


def corner_counts(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*[x\u00d7,*]\s*(\d+)\s*", text, re.IGNORECASE)
    if match is None or not 3 <= min(int(match[1]), int(match[2])) <= max(int(match[1]), int(match[2])) <= 100:
        raise UserError(f"--corners {text!r} is not understood. Count inner corners, 3 to 100 each way, like 9x6.")
    return int(match[1]), int(match[2])


@app.command()
def calibrate(
    board: Annotated[list[str], typer.Option(metavar="CAPTURE[@HEIGHT_MM]", help="A checkerboard; repeatable.")],
    corners: Annotated[str, typer.Option(metavar="9x6", help="The board's inner corners.")],
    square_mm: Annotated[float, typer.Option(min=0.001, help="The side of one square.")],
    output: Output,
    white: Annotated[list[str] | None, typer.Option(metavar="CAPTURE[@HEIGHT_MM]", help="Repeatable.")] = None,
    black: Annotated[list[Path] | None, typer.Option(metavar="CAPTURE", help="Repeatable.")] = None,
    white_reflectance: Annotated[str, typer.Option(metavar="R,...", help="One value, or one a band.")] = "1",
    black_reflectance: Annotated[str, typer.Option(metavar="R,...", help="One value, or one a band.")] = "0",
    saturated_at: Annotated[float | None, typer.Option(min=1, help="Top count; by default from the data.")] = None,
    mm_per_px: Annotated[float | None, typer.Option(min=1e-6, help="By default the cameras' own.")] = None,
    wavelengths: Wavelengths = None,
) -> None:
    """Make a calibration from captures of a checkerboard and of white and black plates."""
    from calibration.corners import Board
    from inline.files.bundles import write_calibration
    from inline.files.images import read_image
    from inline.training import calibrating

    def shots(texts: list[str]) -> list[calibrating.Shot]:
        places = [_at_height(text) for text in texts]
        refuse_to_overwrite(output, [path for path, _ in places])
        named = numbers("--wavelengths", wavelengths)
        return [calibrating.Shot(str(path), read_image(path, named), height_mm) for path, height_mm in places]

    pattern = Board(*corner_counts(corners), square_mm)
    plates = calibrating.Plates(
        shots(white or []),
        shots([str(path) for path in black or []]),
        numbers("--white-reflectance", white_reflectance) or (),
        numbers("--black-reflectance", black_reflectance) or (),
        saturated_at,
    )
    made = calibrating.calibrate(shots(board), pattern, plates, mm_per_px)
    identity = write_calibration(output, made.calibration)
    grid = made.calibration.geometry.grid
    print_table(made.bands)
    print(f"Wrote {output} ({identity}): a grid of {grid.columns} x {grid.rows} at {grid.mm_per_px:.4g} mm per pixel.")
    for text in made.notes:
        note(text)


@app.command()
def rectify(
    capture: Annotated[Path, typer.Argument(metavar="CAPTURE")],
    calibration: Annotated[Path, typer.Option(metavar="FILE")],
    output: Output,
) -> None:
    """Turn a raw capture into a cube: aligned reflectance, as a float32 TIFF."""
    from inline.files.bundles import read_calibration
    from inline.files.images import write_image
    from inline.training.dataset import read_cube

    refuse_to_overwrite(output, [capture, calibration])
    if output.suffix.lower() not in (".tif", ".tiff"):
        raise UserError(f"A cube is written as TIFF. Name it {output.with_suffix('.tif')}.")
    write_image(output, read_cube(capture, read_calibration(calibration).content).as_image())
