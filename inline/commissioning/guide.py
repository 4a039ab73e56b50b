"""The guided calibration: it asks for one plate after another, and captures each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from calibration.corners import Board, find_corners
from drivers.simulated.optics import Pose
from drivers.simulated.plates import Checkerboard, Reference
from inline.commissioning.bench import Bench, open_bench
from inline.commissioning.fitting import Calibrated, Plates, Shot, calibrate
from inline.commissioning.levelling import level, white_levels
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.errors import UserError
from inline.files.images import Image

AVERAGED = 6
BOARD_TRIES = 3


@dataclass(frozen=True)
class Plan:
    board: Board
    heights_mm: Sequence[float]
    white_reflectance: Sequence[float] = (1.0,)
    extra_views: int = 0
    mm_per_px: float | None = None


def guided_calibration(
    folder: StationFolder, config: StationConfig, plan: Plan, ask: Callable[[str], None], say: Callable[[str], None]
) -> tuple[Calibrated, StationConfig]:
    """`ask` returns once the person has done as told. Returns the config too, with the levels that were found."""
    heights_mm, board = sorted(set(plan.heights_mm), reverse=True), plan.board
    if board.symmetric and len(config.bands) > 1 and not config.sequential:
        raise UserError(
            f"A board of {board.columns} x {board.rows} corners looks the same upside down, so a camera mounted "
            "that way would go unnoticed. Use one odd and one even count; `inline board` prints such a board."
        )

    def white_plate(height_mm: float) -> Reference:
        ask(f"Lay the white plate {height_mm:g} mm above the belt, filling the view.")
        return Reference(plan.white_reflectance[0], height_mm)

    highest = white_plate(heights_mm[0])  # nearest the lights, so brightest
    config = level(folder, config, highest, say)
    with open_bench(folder, config) as bench:

        def shots(height_mm: float | None, levels_pct: list[float] | None = None) -> list[Shot]:
            images = (Image(bench.capture(levels_pct), config.wavelengths_nm) for _ in range(AVERAGED))
            return [Shot("plate", image, height_mm) for image in images]

        whites = []
        for height_mm in heights_mm:
            bench.stage(highest if height_mm == heights_mm[0] else white_plate(height_mm))
            whites += shots(height_mm)
        if config.lights.driver == "none":
            ask("Cap the lenses, or switch the lights off.")
        blacks = shots(None, [0.0] * len(config.bands))
        if config.lights.driver == "none":
            ask("Uncap the lenses, and switch the lights on.")

        boards = []
        for height_mm in heights_mm:
            bench.stage(Checkerboard(height_mm, (board.columns, board.rows), board.square_mm))
            words = (
                f"Lay the checkerboard flat, {height_mm:g} mm above the belt, square to it, in the middle of the view."
            )
            boards.append(replace(_board_shot(bench, board, words, ask), height_mm=height_mm))
        for view in range(plan.extra_views):
            pose = Pose(40 * (-1) ** view, 20 * (-1) ** (view // 2))
            bench.stage(Checkerboard(heights_mm[-1], (board.columns, board.rows), board.square_mm, pose))
            boards.append(_board_shot(bench, board, "Move the board towards another corner of the view.", ask))
        instrument, top_counts = bench.hardware.instrument(bench.rig), bench.top_counts

    plates = Plates(whites, blacks, plan.white_reflectance, saturated_at=float(top_counts.min()))
    made = calibrate(boards, board, plates, plan.mm_per_px, config.sequential)
    for band, share in zip(made.bands, white_levels(whites[0].image.data, top_counts), strict=True):
        band["white_pct"] = float(100 * share)
    return replace(made, calibration=replace(made.calibration, instrument=instrument)), config


def _board_shot(bench: Bench, board: Board, words: str, ask: Callable[[str], None]) -> Shot:
    wavelengths_nm = bench.hardware.config.wavelengths_nm
    for _ in range(BOARD_TRIES):
        ask(words)
        frames = bench.capture()
        blind = [
            f"{nm:g}" for nm, frame in zip(wavelengths_nm, frames, strict=True) if find_corners(frame, board) is None
        ]
        if not blind:
            return Shot("the board", Image(frames, wavelengths_nm))
        words = (
            f"No board of {board.columns} x {board.rows} inner corners is seen at {', '.join(blind)} nm. "
            "Keep all of it in view, and use a laser print, since ink can vanish in the infrared."
        )
    raise UserError(words)
