"""The guided calibration: it asks for one plate after another, and captures each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from calibration.calibration import Calibration
from calibration.corners import Board, find_corners
from inline.commissioning.assessment import of_the_scale, of_the_white
from inline.commissioning.bench import Bench, open_bench
from inline.commissioning.fitting import ONE_HEIGHT, Calibrated, Plates, Shot, calibrate
from inline.commissioning.levelling import level, white_levels
from inline.commissioning.operator import BoardPlate, Operator, WhitePlate
from inline.config.station import StationConfig
from inline.errors import UserError
from inline.files.images import Image
from inline.station.hardware import Hardware

AVERAGED = 6
BOARD_TRIES = 3


@dataclass(frozen=True)
class Plan:
    board: Board
    heights_mm: Sequence[float]
    white_reflectance: Sequence[float] = (1.0,)
    extra_views: int = 0
    mm_per_px: float | None = None
    earlier: Calibration | None = None  # the calibration before, to hold the new one against


def guided_calibration(
    hardware: Hardware, plan: Plan, operator: Operator
) -> tuple[Calibrated[Calibration], StationConfig]:
    """Returns the config too, with the exposures and LED levels that were found. Nothing is written."""
    board = plan.board
    has_one_camera = len(hardware.cameras) == 1
    if board.symmetric and not has_one_camera:
        raise UserError(
            f"A board of {board.columns} x {board.rows} corners looks the same upside down, so a camera mounted "
            "that way would go unnoticed. Use one odd and one even count; `inline board` prints such a board."
        )
    highest_mm, *lower_mm = sorted(set(plan.heights_mm), reverse=True)
    if lower_mm and has_one_camera and hardware.has_color:
        raise UserError(ONE_HEIGHT)

    _ask_for_white(operator, plan, highest_mm)  # nearest the lights, so brightest
    with open_bench(hardware) as bench:
        references = plan.earlier.references if plan.earlier else None
        findings = list(of_the_white(bench.capture(), highest_mm, plan.white_reflectance, references))
    config = level(hardware, operator)
    with open_bench(hardware.with_config(config)) as bench:
        whites = _plate_shots(bench, highest_mm)
        for height_mm in lower_mm:
            _ask_for_white(operator, plan, height_mm)
            whites += _plate_shots(bench, height_mm)
        blacks = _dark_shots(bench, operator)
        boards = _board_shots(bench, operator, plan, [highest_mm, *lower_mm])
        instrument = bench.hardware.instrument(bench.rig)
        top_counts = bench.top_counts

    plates = Plates(whites, blacks, plan.white_reflectance, saturated_at=float(top_counts.min()))
    made = calibrate(boards, board, plates, plan.mm_per_px, config.sequential)
    for band, share in zip(made.bands, white_levels(whites[0].image.data, top_counts), strict=True):
        band["white_pct"] = float(100 * share)
    if plan.earlier:
        findings += of_the_scale(made.calibration.geometry, plan.earlier.geometry)
    calibration = replace(made.calibration, instrument=instrument)
    return replace(made, calibration=calibration, findings=[*findings, *made.findings]), config


def _ask_for_white(operator: Operator, plan: Plan, height_mm: float) -> None:
    words = f"Lay the white plate {height_mm:g} mm above the belt, filling the view."
    operator.ask(words, WhitePlate(height_mm, plan.white_reflectance[0]))


def _plate_shots(bench: Bench, height_mm: float | None, levels_pct: list[float] | None = None) -> list[Shot]:
    wavelengths_nm = bench.hardware.config.wavelengths_nm
    return [Shot("plate", Image(bench.capture(levels_pct), wavelengths_nm), height_mm) for _ in range(AVERAGED)]


def _dark_shots(bench: Bench, operator: Operator) -> list[Shot]:
    config = bench.hardware.config
    switched_by_hand = config.lights.driver == "none"
    if switched_by_hand:
        operator.ask("Cap the lenses, or switch the lights off.")
    shots = _plate_shots(bench, None, [0.0] * len(config.bands))
    if switched_by_hand:
        operator.ask("Uncap the lenses, and switch the lights on.")
    return shots


def _board_shots(bench: Bench, operator: Operator, plan: Plan, heights_mm: list[float]) -> list[Shot]:
    shots = []
    for height_mm in heights_mm:
        words = f"Lay the checkerboard flat, {height_mm:g} mm above the belt, square to it, in the middle of the view."
        image = _board_image(bench, operator, words, BoardPlate(plan.board, height_mm))
        shots.append(Shot("the board", image, height_mm))
    for view in range(plan.extra_views):
        words = "Move the board towards another corner of the view."
        image = _board_image(bench, operator, words, BoardPlate(plan.board, heights_mm[-1], view))
        shots.append(Shot("the board", image))  # it refines the lenses, so its height does not matter
    return shots


def _board_image(bench: Bench, operator: Operator, words: str, plate: BoardPlate) -> Image:
    board = plate.board
    wavelengths_nm = bench.hardware.config.wavelengths_nm
    for _ in range(BOARD_TRIES):
        operator.ask(words, plate)
        frames = bench.capture()
        bands = zip(wavelengths_nm, frames, strict=True)
        unseen_nm = [f"{nm:g}" for nm, frame in bands if find_corners(frame, board) is None]
        if not unseen_nm:
            return Image(frames, wavelengths_nm)
        words = (
            f"No board of {board.columns} x {board.rows} inner corners is seen at {', '.join(unseen_nm)} nm. "
            "Keep all of it in view, and use a laser print, since ink can vanish in the infrared."
        )
    raise UserError(words)
