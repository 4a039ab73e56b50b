import cv2
import numpy as np
import pytest
import tifffile

import inline
from calibration.calibration import Calibration
from calibration.corners import Board
from calibration.errors import CalibrationError
from calibration.geometry import BoardView, fit_geometry
from calibration.references import fit_references, saturation_level
from drivers.simulated.optics import Optics, Pose
from drivers.simulated.plates import Checkerboard, Reference
from inline.errors import UserError
from inline.files.bundles import read_calibration
from inline.files.images import Image, read_image, write_image
from tests.support import run


def true_positions_mm(optics, calibration, height_mm):
    """Where on the belt each band's grid pixels really lie."""
    maps = calibration.rectifier.maps(height_mm)
    nowhere = (np.nan, np.nan)
    return np.stack(
        [
            cv2.remap(camera.sees_mm(height_mm), m, None, 1, borderValue=nowhere)
            for camera, m in zip(optics, maps, strict=True)
        ]
    )


def misalignment_px(optics, calibration, height_mm):
    positions = true_positions_mm(optics, calibration, height_mm)
    squares = np.square(positions - positions.mean(axis=0)).sum(axis=-1)
    return np.sqrt(np.nanmean(squares)) / calibration.geometry.grid.mm_per_px


def test_bands_align_on_a_grid_in_true_millimetres(array, calibration):
    assert misalignment_px(array.optics, calibration, 80) < 0.2
    positions = true_positions_mm(array.optics, calibration, 80)[0]
    distance_mm = np.linalg.norm(positions[200, 550] - positions[200, 50])
    assert distance_mm == pytest.approx(500 * calibration.geometry.grid.mm_per_px, rel=1e-3)


def test_a_grey_plate_reads_even_and_true(array, calibration):
    cube = calibration.rectifier.rectify(array.shoot(Reference(0.4, 80), np.random.default_rng(1)), 80)
    for window in (np.s_[:, 40:80, 40:80], np.s_[:, 200:240, 280:320]):
        assert np.nanmean(cube[window], axis=(1, 2)) == pytest.approx([0.4] * 6, abs=0.003)
    assert np.nanmax(np.abs(cube - 0.4)) < 0.1  # no hot or dead pixel gets through


def test_dead_weak_hot_and_saturated_pixels_are_invalid():
    white, black = np.full((1, 40, 40), 200, np.uint8), np.full((1, 40, 40), 10, np.uint8)
    white[0, 5, 5], white[0, 10, 10], white[0, 15, 15], black[0, 20, 20] = 10, 60, 255, 90
    invalid = np.argwhere(np.isnan(fit_references({0: [white]}, [black]).gain[0]))
    assert invalid.tolist() == [[5, 5], [10, 10], [15, 15], [20, 20]]


def test_a_saturated_pixel_of_a_part_is_invalid(array, calibration):
    frames = array.shoot(Reference(0.4, 80), np.random.default_rng(1))
    frames[2, 230:250, 310:330] = 255
    invalid = np.isnan(calibration.rectifier.rectify(frames, 80)[:, 150:300, 200:400]).sum(axis=(1, 2))
    assert invalid[2] > 380
    assert invalid[3] < 40


def test_two_greys_serve_as_white_and_black():
    light, dark = (np.full((2, 20, 20), 10 + 200 * grey, np.uint8) for grey in (0.6, 0.1))
    references = fit_references({0: [light]}, [dark], [0.6, 0.6], 0.1)
    assert (90 - references.dark) * references.gain == pytest.approx(0.4, abs=1e-5)


def test_swapped_references_are_refused():
    with pytest.raises(CalibrationError, match="hardly brighter"):
        fit_references({0: [np.full((1, 9, 9), 5, np.uint8)]}, [np.full((1, 9, 9), 200, np.uint8)])


@pytest.mark.parametrize(
    ("counts", "top"),
    [([3, 201], 255), ([7, 900], 1023), ([65, 3001], 4095), ([64, 50048], 65472), ([1, 50001], 65535)],
)
def test_the_top_count_follows_the_bits_in_use(counts, top):
    assert saturation_level([np.array(counts, np.uint16)]) == top


def test_a_camera_mounted_upside_down_aligns_too():
    optics, rng = [Optics(0, 640), Optics(1, 640, upside_down=True)], np.random.default_rng(0)
    board = Checkerboard(pose=Pose(20, -10, 4))
    frames = np.stack([camera.expose(board.radiance(camera, 540), rng) for camera in optics])
    geometry, _ = fit_geometry([BoardView("board", frames)], Board(*board.corners, 40))
    assert misalignment_px(optics, Calibration(geometry), 0) < 0.2


def test_calibrate_and_rectify_from_files(array, tmp_path):
    rng = np.random.default_rng(0)
    scenes = {"board": Checkerboard(), "white": Reference(0.9), "black": Reference(0), "grey": Reference(0.3)}
    for name, scene in scenes.items():
        write_image(tmp_path / f"{name}.tif", Image(array.shoot(scene, rng), array.wavelengths_nm))
    board = ["calibrate", "--board", tmp_path / "board.tif", "--square-mm", 40, "-o", tmp_path / "c"]
    plates = ["--white", tmp_path / "white.tif", "--black", tmp_path / "black.tif", "--white-reflectance", 0.9]
    run(*board, *plates, "--corners", "17x12", "--mm-per-px", 2)
    run("rectify", tmp_path / "grey.tif", "--calibration", tmp_path / "c", "-o", tmp_path / "cube.tif")

    pages = tifffile.imread(tmp_path / "cube.tif")
    assert (pages.dtype, len(pages), np.nanmedian(pages)) == (np.float32, 6, pytest.approx(0.3, abs=0.005))
    assert read_image(tmp_path / "cube.tif").mm_per_px == 2
    assert read_calibration(tmp_path / "c").content.wavelengths_nm == array.wavelengths_nm
    with pytest.raises(UserError, match="no board with 18 x 13 inner corners"):
        run(*board, "--corners", "18x13")
    with pytest.raises(UserError, match="also an input"):
        run("rectify", tmp_path / "grey.tif", "--calibration", tmp_path / "c", "-o", tmp_path / "grey.tif")


def test_calibrate_from_python_with_a_board_at_two_heights(array):
    rng = np.random.default_rng(0)
    boards = {mm: array.shoot(Checkerboard(mm), rng) for mm in (20, 140)}
    whites = {mm: [array.shoot(Reference(0.9, mm), rng) for _ in range(2)] for mm in boards}
    plates = {"white": whites, "black": array.shoot(Reference(0), rng), "white_reflectance": 0.9}

    made = inline.calibrate(board=boards, square_mm=40, **plates).content
    assert misalignment_px(array.optics, made, 80) < 0.2
    grey = made.rectifier.rectify(array.shoot(Reference(0.3, 80), rng), 80)
    assert np.nanmedian(grey) == pytest.approx(0.3, abs=0.005)
    with pytest.raises(UserError, match="needs `square_mm`"):
        inline.calibrate(board=boards, **plates)
