"""calibrate, board, rectify."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from inline.cli.console import (
    Output,
    Report,
    Wavelengths,
    note,
    numbers,
    optional_numbers,
    print_table,
    refuse_to_overwrite,
    shown,
)
from inline.errors import UserError

app = typer.Typer()

Corners = Annotated[str, typer.Option(metavar="9x6", help="The board's inner corners.")]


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
    station: Annotated[Path | None, typer.Option(metavar="DIR", help="Be guided, with this station's cameras.")] = None,
    heights: Annotated[str, typer.Option(metavar="MM,...", help="With --station: of the product's surface.")] = "",
    views: Annotated[int, typer.Option(min=0, help="With --station: further views of the board.")] = 0,
    board: Annotated[list[str] | None, typer.Option(metavar="CAPTURE[@HEIGHT_MM]", help="Repeatable.")] = None,
    corners: Corners = "17x12",
    square_mm: Annotated[float | None, typer.Option(min=0.001, help="The side of one square.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The file to write.")] = None,
    white: Annotated[list[str] | None, typer.Option(metavar="CAPTURE[@HEIGHT_MM]", help="Repeatable.")] = None,
    black: Annotated[list[Path] | None, typer.Option(metavar="CAPTURE", help="Repeatable.")] = None,
    white_reflectance: Annotated[str, typer.Option(metavar="R,...", help="One value, or one a band.")] = "1",
    black_reflectance: Annotated[str, typer.Option(metavar="R,...", help="One value, or one a band.")] = "0",
    saturated_at: Annotated[float | None, typer.Option(min=1, help="Top count; by default from the data.")] = None,
    mm_per_px: Annotated[float | None, typer.Option(min=1e-6, help="By default the cameras' own.")] = None,
    sequential: Annotated[bool, typer.Option("--sequential", help="Parts will move between the bands.")] = False,
    line_scan: Annotated[
        bool | None, typer.Option("--line-scan/--frames", help="Without --board. By default the plates' shape tells.")
    ] = None,
    keep_saturated: Annotated[
        bool, typer.Option("--keep-saturated", help="Without --board: use a clipped white, which reads too bright.")
    ] = False,
    wavelengths: Wavelengths = None,
    report: Report = None,
) -> None:
    """Make a calibration from captures of a checkerboard and of plates, of plates alone, or from live cameras."""
    from calibration.corners import Board
    from calibration.errors import CalibrationError
    from calibration.ranges import check_reflectances
    from inline.commissioning import fitting
    from inline.files.bundles import refuse_to_replace_an_input, write_calibration
    from inline.files.images import read_image

    def shots(texts: list[str]) -> list[fitting.Shot]:
        places = [_at_height(text) for text in texts]
        refuse_to_overwrite(output or Path(), [path for path, _ in places])
        named = optional_numbers("--wavelengths", wavelengths)
        return [fitting.Shot(str(path), read_image(path, named), height_mm) for path, height_mm in places]

    bright = numbers("--white-reflectance", white_reflectance)
    try:
        check_reflectances(bright)  # before anyone has laid a plate
    except CalibrationError as error:
        raise UserError(f"--white-reflectance: {error}.") from None

    def plates() -> fitting.Plates:
        dim = numbers("--black-reflectance", black_reflectance)
        whites, blacks = shots(white or []), shots([*map(str, black or [])])
        return fitting.Plates(whites, blacks, bright, dim, saturated_at, keep_saturated)

    made: fitting.Calibrated[Any]
    refuse_to_replace_an_input(output or Path(), "calibration")
    if (line_scan is not None or keep_saturated) and (station or board):
        raise UserError("--line-scan, --frames and --keep-saturated are for --white and --black alone. Leave them out.")
    if station and not (board or white or black or output):
        from inline.cli.guided import calibrate_station
        from inline.config.folder import StationFolder

        folder = StationFolder(station)
        made = calibrate_station(folder, corner_counts(corners), square_mm, heights, bright, views, mm_per_px)
        output = folder.calibration
        report = report or folder.calibration_report
    elif board and square_mm and output and not station:
        pattern = Board(*corner_counts(corners), square_mm)
        made = fitting.calibrate(shots(board), pattern, plates(), mm_per_px, sequential)
        write_calibration(output, made.calibration)
    elif (white or black) and output and not (station or board or sequential):
        made = fitting.calibrate_without_a_board(plates(), mm_per_px, line_scan)
        write_calibration(output, made.calibration)
    else:
        raise UserError("Give --station DIR; or --board, --corners, --square-mm and -o; or --white, --black and -o.")
    print_table(made.bands)
    for name, value in [*made.facts, ("Wrote", output)]:
        print(f"{name}: {shown(value)}")
    for text in made.notes:
        note(text)
    print(f"{made.verdict}.", *(finding.text for finding in made.findings if not finding.ok), sep="\n")
    if report:
        made.write_report(report)


@app.command(name="board")
def print_board(
    output: Output, corners: Corners = "17x12", square_mm: Annotated[float, typer.Option(min=1)] = 40
) -> None:
    """Write a checkerboard to print, as a PDF."""
    from calibration.corners import Board
    from inline.commissioning.board_pdf import write_board

    width_mm, height_mm = write_board(output, Board(*corner_counts(corners), square_mm))
    print(f"Wrote {output}: {width_mm:g} x {height_mm:g} mm. Print it at 100 % on a laser printer, and mount it flat.")


@app.command()
def rectify(
    capture: Annotated[Path, typer.Argument(metavar="CAPTURE")],
    calibration: Annotated[Path, typer.Option(metavar="FILE")],
    output: Output,
) -> None:
    """Turn a raw capture into a cube: aligned reflectance, as a float32 TIFF."""
    from inline.files.bundles import read_any_calibration
    from inline.files.images import checked_tiff_name, write_image
    from inline.grading.cube import read_cube

    refuse_to_overwrite(output, [capture, calibration])
    checked_tiff_name(output)
    cube = read_cube(capture, read_any_calibration(calibration).content)
    write_image(output, cube.as_image())
    if cube.heights:
        print(f"fill_height_mm: {shown(cube.heights.middle_mm)}")
    for doubt in cube.doubts:
        note(f"A station would not grade this capture: {doubt.reason}.")
