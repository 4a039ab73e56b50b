import cv2
import numpy as np
import pytest

from drivers.simulated.array import CameraArray
from drivers.simulated.boxes import box_scene
from drivers.simulated.plates import Reference
from inline.training.demo_line import calibrate_line
from tests.test_calibration import misalignment_px


def shoot(array, fill_mm, seed=0, **options):
    rng = np.random.default_rng(seed)
    return array.shoot(box_scene(rng, "lean trim", None, fill_mm), rng, **options)


@pytest.mark.parametrize("fill_mm", [20, 75, 140])
def test_the_fill_height_is_found_and_the_bands_align_there(array, calibration, fill_mm):
    found = calibration.aligner.align(shoot(array, fill_mm))
    assert (found.problem, found.height_mm) == (None, pytest.approx(fill_mm, abs=3))
    assert misalignment_px(array.optics, calibration, fill_mm, found.height_mm) < 0.25


def test_brightness_is_corrected_for_height(array, calibration):
    frames = array.shoot(Reference(0.4, 60), np.random.default_rng(0))
    assert np.nanmean(calibration.rectifier.rectify(frames, 60)) == pytest.approx(0.4, abs=0.002)
    assert np.nanmean(calibration.rectifier.rectify(frames, 140)) < 0.35


@pytest.mark.parametrize("band", [0, 3])
def test_a_frame_of_another_box_is_noticed(array, calibration, band):
    frames = shoot(array, 80)
    frames[band] = shoot(array, 80, seed=1)[band]
    assert calibration.aligner.align(frames).problem == f"band {band + 1} does not show what the others show"


def test_a_height_that_cannot_be_found_is_a_problem(array, calibration):
    assert "no pattern" in calibration.aligner.align(array.shoot(Reference(0.4), np.random.default_rng(0))).problem
    assert calibration.aligner.align(shoot(array, -60)).problem


def test_a_calibration_for_one_height_does_not_grade_another(array):
    flat = calibrate_line(array, [140]).aligner
    assert flat.align(shoot(array, 140)).problem is None
    assert "px apart" in flat.align(shoot(array, 20)).problem


@pytest.fixture(scope="module")
def one_camera():
    array = CameraArray((428, 472, 503, 515, 592, 612, 630, 875, 940), 640, sequential=True)
    return array, calibrate_line(array, [80])


@pytest.mark.parametrize(("speed_mm_s", "acceleration_mm_s2"), [(0, 0), (0, 1500), (300, 0)])
def test_the_belts_travel_between_bands_is_undone(one_camera, speed_mm_s, acceleration_mm_s2):
    array, calibration = one_camera
    travel_mm = array.travel_mm(speed_mm_s, acceleration_mm_s2)
    found = calibration.aligner.align(shoot(array, 80, travel_mm=travel_mm))
    assert found.problem is None
    optics = [each.moved(-mm) for each, mm in zip(array.optics, travel_mm, strict=True)]
    apart_px = misalignment_px(optics, calibration, 80, travel_mm=found.travel_mm)
    print(apart_px)
    assert apart_px < 0.25


def test_a_part_that_turns_between_bands_is_a_problem(one_camera):
    array, calibration = one_camera
    frames = shoot(array, 80)
    frames[8] = cv2.warpAffine(frames[8], cv2.getRotationMatrix2D((320, 240), 1.2, 1), (640, 480))
    assert "px apart" in calibration.aligner.align(frames).problem
