"""White and dark references without a board, through the commands."""

import numpy as np
import pytest
import tifffile

import inline
from inline.errors import UserError
from inline.files.bundles import read_calibration
from tests.support import run

COLUMNS = 200
RNG = np.random.default_rng(0)
RESPONSE = RNG.uniform(2400, 3000, (3, 1, COLUMNS))
DARK = RNG.uniform(90, 110, (3, 1, COLUMNS))


def counts(reflectance, rows, response=RESPONSE):
    noise = np.random.default_rng(rows).normal(0, 3, (3, rows, COLUMNS))
    return (DARK + reflectance * response + noise).round().clip(0, 4095).astype(np.uint16)


def test_a_few_lines_correct_a_scan_of_any_length(tmp_path):
    for name, scan in (("white", counts(0.95, 5)), ("dark", counts(0, 1)), ("scan", counts(0.4, 77))):
        inline.write_image(tmp_path / f"{name}.tif", inline.read_image(scan, [500, 600, 700]))
    calibration = tmp_path / "c.calibration"
    plates = ("--white", tmp_path / "white.tif", "--black", tmp_path / "dark.tif", "--white-reflectance", 0.95)
    assert "scans 200 pixels wide" in run("calibrate", *plates, "--mm-per-px", 0.5, "-o", calibration).stdout
    run("rectify", tmp_path / "scan.tif", "--calibration", calibration, "-o", tmp_path / "cube.tif")
    cube = inline.read_image(tmp_path / "cube.tif")
    assert (cube.data.shape, cube.wavelengths_nm, cube.mm_per_px) == ((3, 77, COLUMNS), (500, 600, 700), 0.5)
    assert np.abs(cube.data - 0.4).max() < 0.01
    with pytest.raises(UserError, match="a station needs more"):
        read_calibration(calibration)


def test_frames_are_corrected_pixel_by_pixel_and_refuse_another_size():
    vignetted = RESPONSE * np.linspace(0.6, 1, 150)[:, None]
    calibration = inline.calibrate(white=counts(1, 150, vignetted), black=counts(0, 150))
    assert np.abs(calibration.rectify(counts(0.4, 150, vignetted)).data - 0.4).max() < 0.02
    with pytest.raises(UserError, match="--line-scan"):
        calibration.rectify(counts(0.4, 100))
    as_lines = inline.calibrate(white=counts(1, 150), black=counts(0, 150), line_scan=True)
    assert np.abs(as_lines.rectify(counts(0.4, 100)).data - 0.4).max() < 0.01


def test_a_cropped_scan_needs_its_tie_point(tmp_path):
    calibration = inline.calibrate(white=counts(1, 9), black=counts(0, 12))
    crop = counts(0.4, 30)[:, :, 17:150]
    with pytest.raises(UserError, match="nothing says which"):
        calibration.rectify(crop)
    tags = [(33550, "d", 3, (1, 1, 0)), (33922, "d", 6, (0, 0, 0, 17, 30, 0))]
    tifffile.imwrite(tmp_path / "crop.tif", crop, photometric="rgb", planarconfig="separate", extratags=tags)
    assert np.abs(calibration.rectify(tmp_path / "crop.tif").data - 0.4).max() < 0.01


def test_what_is_saturated_in_the_white_or_the_scan_is_invalid():
    white, scan = counts(1, 9), counts(0.4, 30)
    white[1, :, 50:60] = scan[2, 4, 7] = 4095
    calibration = inline.calibrate(white=white, black=counts(0, 9))
    invalid = np.isnan(calibration.rectify(scan).data)
    assert invalid[1, :, 50:60].all()
    assert invalid[2, 4, 7]
    assert invalid.sum() == 301
    assert not all(finding.ok for finding in calibration.findings)


def test_a_cube_is_not_corrected_twice():
    calibration = inline.calibrate(white=counts(1, 9), black=counts(0, 9))
    with pytest.raises(UserError, match="does not fit"):
        calibration.rectify(calibration.rectify(counts(0.4, 30)))


def test_a_band_that_the_lamp_does_not_reach_is_left_out(tmp_path):
    unlit = RESPONSE * np.array([1, 0, 1])[:, None, None]
    made = inline.calibrate(white=counts(1, 9, unlit), black=counts(0, 9), wavelengths=[500, 600, 700])
    made.save(tmp_path / "c.calibration")
    cube = inline.load_calibration(tmp_path / "c.calibration").rectify(counts(0.4, 30, unlit))
    assert cube.wavelengths_nm == (500, 700)
    assert np.abs(cube.data - 0.4).max() < 0.01
    (tmp_path / "lab.csv").write_text("a,b")
    with pytest.raises(UserError, match="is no calibration"):
        made.save(tmp_path / "lab.csv")
