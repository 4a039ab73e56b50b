"""Calibration on real cameras' images."""

import cv2
import numpy as np

from calibration.corners import Board, find_corners
from calibration.geometry import BoardView, fit_geometry
from inline.files.images import read_image
from tests.support import run


def test_the_four_lenses_of_a_real_camera_agree_on_the_board(shared_data, tmp_path):
    capture = shared_data / "sequoia-checkerboard"
    made = run("calibrate", "--board", capture, "--corners", "9x8", "--square-mm", 40, "-o", tmp_path / "c")
    assert "only k1 was fitted" in made.stderr
    run("rectify", capture, "--calibration", tmp_path / "c", "-o", tmp_path / "cube.tif")
    cube, board = read_image(tmp_path / "cube.tif"), Board(9, 8, 40)
    # Measured by another detector than the one that calibrated.
    left, top, width, height = cv2.boundingRect(find_corners(np.nan_to_num(cube.data[3]), board).astype(np.float32))
    crops = (cube.data[:, top - 60 : top + height + 60, left - 60 : left + width + 60] / 256).astype(np.uint8)
    found = [cv2.findChessboardCornersSB(crop, (9, 8), flags=cv2.CALIB_CB_ACCURACY)[1] for crop in crops]
    corners = np.reshape(found, (4, -1, 2)) @ [1, 1j]
    ideal = board.corners_mm() @ [1, 1j] / cube.mm_per_px
    centred = corners - corners.mean()
    turned = ideal * np.exp(1j * np.angle(np.vdot(ideal, centred.mean(axis=0))))
    apart = max(np.sqrt(np.mean(np.abs(one - other) ** 2)) for one in corners for other in corners)
    off_grid = np.sqrt(np.mean(np.abs(centred - turned) ** 2, axis=1)).max()
    print(f"apart {apart:.3f} px, off the grid {off_grid:.3f} px")
    assert apart < 0.15
    assert off_grid < 0.25


def test_the_lens_model_reprojects_real_barrel_distortion(shared_data):
    lefts = sorted((shared_data / "stereo-checkerboard").glob("left*.jpg"))
    pairs = [(left, left.with_name(left.name.replace("left", "right"))) for left in lefts]
    views = [BoardView("pair", np.concatenate([read_image(path).data for path in pair])) for pair in pairs]
    residuals_px = [fit.residual_px for fit in fit_geometry(views, Board(9, 6, 25))[1]]
    print(residuals_px)
    assert max(residuals_px) < 0.3
