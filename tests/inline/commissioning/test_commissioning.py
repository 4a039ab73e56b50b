"""The checks and the printed board."""

import pytest

from drivers.simulated.array import CameraArray
from inline.demo.meat import calibrate_line
from inline.errors import UserError
from tests.support import run


def test_check_finds_swapped_cameras(folder):
    def swap(document):
        document["bands"][0]["serial"], document["bands"][1]["serial"] = "SIM-2", "SIM-1"

    folder.edit_config(swap)
    assert "470 nm light is seen by the camera listed for 540 nm" in run("check", folder.path, status=1).stdout


def test_the_printed_board_is_a_pdf_of_true_size(tmp_path):
    run("board", "-o", tmp_path / "board.pdf", "--corners", "9x6", "--square-mm", 25.4)
    assert b"/MediaBox [ 0 0 864.0 648.0 ]" in (tmp_path / "board.pdf").read_bytes()


def test_the_bands_of_one_camera_are_not_calibrated_for_height():
    array = CameraArray((460, 540, 610), 640, cameras=[(2, 1, 0)])
    with pytest.raises(UserError, match="All bands look from the same place"):
        calibrate_line(array, (140, 20))
