from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from drivers.simulated.array import CameraArray
from drivers.simulated.boxes import box_scene
from drivers.simulated.noise import smooth_field
from drivers.simulated.optics import Pose, irradiance
from drivers.simulated.plates import Reference
from drivers.simulated.relief import relief_mm
from drivers.simulated.surface import Surface, sample
from inline.demo.meat import calibrate_line
from tests.oracle import bands_apart_px


@dataclass
class Sheet:
    """A mottled grey that fills the view. `bare_nm` are bands in which it is dark and even."""

    heights_mm: np.ndarray
    bare_nm: tuple = ()

    def true_heights_mm(self, optics):
        return Surface(np.float32(self.heights_mm), 1.0).hit_by(optics.rays(Pose()))

    def radiance(self, optics, wavelength_nm):
        hit_mm = self.true_heights_mm(optics)
        mottled = sample(0.4 + 0.05 * smooth_field(2.0, 2.0), 1.0, optics.rays(Pose()).at(hit_mm))
        return (0.015 if wavelength_nm in self.bare_nm else mottled) * irradiance(hit_mm)


def level(height_mm):
    return Sheet(np.full((2, 2), height_mm))


def heap(mean_mm=60, **options):
    return Sheet(mean_mm + relief_mm("heaped", (600, 900), np.random.default_rng(0)), **options)


def shoot(array, scene, **options):
    return array.shoot(scene, np.random.default_rng(0), **options)


def box(fill_mm, relief="level", seed=0):
    return box_scene(np.random.default_rng(seed), "lean trim", None, fill_mm, relief=relief)


@pytest.mark.parametrize("height_mm", [20, 75, 140])
def test_a_level_surface_is_found_and_the_bands_align_there(array, calibration, height_mm):
    found = calibration.aligner.align(shoot(array, level(height_mm)))
    assert (found.problem, found.heights.middle_mm) == (None, pytest.approx(height_mm, abs=3))
    assert bands_apart_px(array.optics, calibration, level(height_mm), found) < 0.25


@pytest.mark.parametrize("relief", ["level", "lumpy", "sloping", "heaped"])
def test_each_place_of_a_box_is_aligned_at_its_own_height(array, calibration, relief):
    scene = box(70, relief)
    found = calibration.aligner.align(shoot(array, scene))
    assert found.problem is None
    assert bands_apart_px(array.optics, calibration, scene, found) < 0.25


def test_brightness_is_corrected_for_height(array, calibration):
    frames = shoot(array, Reference(0.4, 60))
    assert np.nanmean(calibration.rectifier.rectify(frames, 60)) == pytest.approx(0.4, abs=0.002)
    assert np.nanmean(calibration.rectifier.rectify(frames, 140)) < 0.35


def test_the_top_of_a_heap_reads_as_bright_as_its_foot(array, calibration):
    frames = shoot(array, heap())
    heights = calibration.aligner.align(frames).heights
    cube = calibration.rectifier.rectify(frames, heights)
    heights_mm = heights.at_pixels(range(cube.shape[1]), range(cube.shape[2]))
    top, foot = heights_mm > heights_mm.max() - 25, heights_mm < np.median(heights_mm)
    assert heights_mm[top].mean() - heights_mm[foot].mean() > 30
    assert [np.nanmean(cube[:, top]), np.nanmean(cube[:, foot])] == pytest.approx([0.4, 0.4], abs=0.008)


@pytest.mark.parametrize("bare_nm", [(950,), (640,), (470, 850, 950)])
def test_bands_without_contrast_follow_the_geometry(array, calibration, bare_nm):
    scene = heap(bare_nm=bare_nm)
    found = calibration.aligner.align(shoot(array, scene))
    assert found.problem is None
    assert bands_apart_px(array.optics, calibration, scene, found) < 0.25


@pytest.mark.parametrize("band", [0, 3, 5])
def test_a_frame_of_another_box_is_noticed(array, calibration, band):
    frames = shoot(array, box(80, "heaped"))
    frames[band] = shoot(array, box(80, "heaped", seed=1))[band]
    assert calibration.aligner.align(frames).problem == f"band {band + 1} does not show what the others show"


def test_two_cameras_are_enough_and_notice_another_box():
    pair = CameraArray((470, 640), 640)
    calibration, scene = calibrate_line(pair), box(70, "heaped")
    frames = shoot(pair, scene)
    assert bands_apart_px(pair.optics, calibration, scene, calibration.aligner.align(frames)) < 0.25
    frames[1] = shoot(pair, box(70, "heaped", seed=1))[1]
    assert calibration.aligner.align(frames).problem


@pytest.mark.parametrize("shift", [(3, 0), (0, 3), (2, 2), (0, 12)])
def test_a_camera_out_of_line_is_not_taken_for_height(array, calibration, shift):
    frames = shoot(array, box(80, "lumpy"))
    frames[0] = np.roll(frames[0], shift, axis=(0, 1))
    assert calibration.aligner.align(frames).problem


def test_a_height_that_cannot_be_found_is_a_problem(array, calibration):
    assert "no pattern" in calibration.aligner.align(shoot(array, Reference(0.4))).problem
    for scene in (level(-60), level(220), heap(155)):
        assert calibration.aligner.align(shoot(array, scene)).problem


def test_a_calibration_for_one_height_does_not_grade_another(array):
    flat = calibrate_line(array, [140]).aligner
    assert flat.align(shoot(array, box(140))).problem is None
    assert "px apart" in flat.align(shoot(array, box(20))).problem


@pytest.fixture(scope="module")
def one_camera():
    array = CameraArray((428, 472, 503, 515, 592, 612, 630, 875, 940), 640, sequential=True)
    return array, calibrate_line(array, [80])


def apart_on_the_belt_px(one_camera, scene, speed_mm_s, acceleration_mm_s2=0):
    array, calibration = one_camera
    travel_mm = array.travel_mm(speed_mm_s, acceleration_mm_s2)
    found = calibration.aligner.align(shoot(array, scene, travel_mm=travel_mm))
    assert found.problem is None
    optics = [camera.moved(-mm) for camera, mm in zip(array.optics, travel_mm, strict=True)]
    apart_px = bands_apart_px(optics, calibration, scene, found)
    print(apart_px)
    return apart_px


@pytest.mark.parametrize(("speed_mm_s", "acceleration_mm_s2"), [(0, 0), (0, 1500), (300, 0), (800, 0)])
def test_the_belts_travel_between_bands_is_undone_all_over_a_heap(one_camera, speed_mm_s, acceleration_mm_s2):
    assert apart_on_the_belt_px(one_camera, box(70, "heaped"), speed_mm_s, acceleration_mm_s2) < 0.25


@pytest.mark.parametrize("bare_nm", [(940,), (592,)])
def test_a_band_without_contrast_follows_the_belt(one_camera, bare_nm):
    assert apart_on_the_belt_px(one_camera, heap(bare_nm=bare_nm), 300, 500) < 0.25


@dataclass
class SmallDishOnAMesh(Sheet):
    period_mm: float = 10

    def radiance(self, optics, wavelength_nm):
        y, x = np.indices((900, 1200)) - np.array([450, 600])[:, None, None]
        grain = np.random.default_rng(3).normal(0, 0.008, x.shape)
        mesh = 0.25 + 0.06 * (np.cos(2 * np.pi * x / self.period_mm) + np.cos(2 * np.pi * y / self.period_mm))
        belt = np.float32(np.where(np.hypot(x, y) < 45, 0.3, mesh) + grain)
        hit_mm = self.true_heights_mm(optics)
        return sample(belt, 1.0, optics.rays(Pose()).at(hit_mm)) * irradiance(hit_mm)


def test_a_mesh_is_followed_rightly_or_else_is_a_problem(one_camera):
    array, calibration = one_camera
    travel_mm = array.travel_mm(170)
    optics = [camera.moved(-mm) for camera, mm in zip(array.optics, travel_mm, strict=True)]
    problems = []
    for period_mm in (12.5, 17, 21, 26):
        scene = SmallDishOnAMesh(np.full((2, 2), 80), period_mm=period_mm)
        found = calibration.aligner.align(shoot(array, scene, travel_mm=travel_mm))
        assert found.problem or bands_apart_px(optics, calibration, scene, found) < 0.25
        problems.append(found.problem)
    assert all("repeating pattern" in problem for problem in problems[:2])  # or they would lie over 50 px apart
    assert problems[2:] == [None, None]


@pytest.mark.parametrize(("speed_mm_s", "period_mm"), [(300, 12.5), (500, 10)])
def test_wrong_periods_of_a_mesh_are_a_problem_also_where_they_lie_in_a_row(one_camera, speed_mm_s, period_mm):
    array, calibration = one_camera
    scene = SmallDishOnAMesh(np.full((2, 2), 80), period_mm=period_mm)
    found = calibration.aligner.align(shoot(array, scene, travel_mm=array.travel_mm(speed_mm_s)))
    assert "repeating pattern" in found.problem


def test_bands_that_go_back_and_forth_are_a_problem(one_camera):
    array, calibration = one_camera
    travel_mm = array.travel_mm(300)
    travel_mm[1], travel_mm[7] = travel_mm[7], travel_mm[1]
    assert "one direction" in calibration.aligner.align(shoot(array, box(80), travel_mm=travel_mm)).problem


def test_a_part_that_turns_between_bands_is_a_problem(one_camera):
    array, calibration = one_camera
    frames = shoot(array, box(80))
    frames[8] = cv2.warpAffine(frames[8], cv2.getRotationMatrix2D((320, 240), 1.2, 1), (640, 480))
    assert "px apart" in calibration.aligner.align(frames).problem
