"""A checkerboard to print."""

from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw

from calibration.corners import Board
from inline.errors import UserError
from inline.files.atomic import replacing

PX_PER_SQUARE = 200
LARGEST_MM = 5000


def write_board(path: Path, board: Board) -> tuple[float, float]:
    """A PDF at true size with a white margin of one square. Returns the page's size in millimetres."""
    rows, columns = np.indices((board.rows + 1, board.columns + 1))
    squares = np.pad((rows + columns) % 2 == 1, 1, constant_values=True)
    height_mm, width_mm = (side * board.square_mm for side in squares.shape)
    if max(height_mm, width_mm) > LARGEST_MM or path.suffix.lower() != ".pdf":
        raise UserError(f"A board is a .pdf file, at most {LARGEST_MM} mm a side.")
    page = PIL.Image.fromarray(squares).resize([side * PX_PER_SQUARE for side in squares.shape[::-1]], 0)
    caption = f"--corners {board.columns}x{board.rows} --square-mm {board.square_mm:g}    Print at 100 % and measure."
    PIL.ImageDraw.Draw(page).text((PX_PER_SQUARE, page.height - 60), caption, fill=0, font_size=30)
    with replacing(path) as temporary:
        page.save(temporary, "PDF", resolution=25.4 * PX_PER_SQUARE / board.square_mm)
    return width_mm, height_mm
