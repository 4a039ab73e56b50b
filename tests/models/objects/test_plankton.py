import math

import cv2
import numpy as np
import pytest

from models.core.findings import Region
from models.features.appearance import Appearance
from models.features.cooccurrence import Cooccurrence
from models.features.shape import Shape
from models.objects.particles import FindParticles, blur_px

GREY = ("b1",)


def describe(mask, grey=None):
    region = Region((1 - 0.6 * mask if grey is None else grey)[None].astype(np.float32), mask, GREY)
    return {k: v for step in (Shape(), Cooccurrence(), Appearance()) for k, v in step.describe(region, None).items()}


def flower(radius, depth=0.0, petals=5, turn=0.0):
    y, x = np.mgrid[-60:61, -60:61]
    return np.hypot(x, y) <= radius * (1 + depth * np.cos(petals * (np.arctan2(y, x) - turn)))


def find(image):
    return sorted(FindParticles().find(image[None].astype(np.float32), GREY), key=lambda found: -found.area_px)


def test_a_disc():
    found = describe(flower(40))
    known = {
        "shape_area": math.pi * 1600,
        "shape_boundary_length": math.pi * 80,
        "shape_circularity": 1,
        "shape_curvature_mean": 1 / 40,
        "appearance_whole_depth": math.log(40),
        "appearance_whole_length": math.log(20),
        "appearance_whole_solidity": 1,
        "appearance_grey_p50": 0.4,
    }
    assert {name: found[name] for name in known} == pytest.approx(known, rel=0.03)
    assert max(found[f"shape_fourier_{k:02}"] for k in range(2, 16)) < 0.02  # the pixels leave about 0.01


def test_petals_show_in_the_harmonics_and_the_curvature():
    found = describe(flower(40, 0.2))
    assert sorted(sorted(range(2, 16), key=lambda k: found[f"shape_fourier_{k:02}"])[-2:]) == [4, 6]
    assert max(range(1, 7), key=lambda k: found[f"appearance_harmonic_{k}"]) == 5
    assert found["shape_curvature_min"] < -0.08 < 0.08 < found["shape_curvature_max"]


def test_the_cooccurrence_of_two_alternating_levels():
    found = describe(np.ones((1, 9), bool), np.resize([2.5 / 16, 6.5 / 16], (1, 9)))
    known = {"energy": 0.5, "entropy": math.log(2), "inverse_difference_moment": 1 / 17, "correlation": -1}
    known |= {"inertia": 16, "variance": 4, "sum_average": 8, "difference_average": 4, "information_correlation": -1}
    known |= {"coefficient_of_variation": 0.5, "diagonal_moment": 2, "second_moment": 2}
    texture = {name.removeprefix("cooccurrence_"): value for name, value in found.items() if "cooccurrence" in name}
    assert len(texture) == 19
    assert texture == pytest.approx(dict.fromkeys(texture, 0) | known)


def test_turning_changes_nothing():
    mask = flower(35, 0.3, 3, 0.2) | flower(30, 0.6, 2)
    grey = 1 - mask * np.random.default_rng(0).uniform(0.4, 0.7, mask.shape)
    before, after = describe(mask, grey), describe(np.rot90(mask), np.rot90(grey))
    for name in before:
        if not name.endswith(("skeleton", "tips", "forks")):  # thinning favours a direction
            assert after[name] == pytest.approx(before[name], rel=0.03, abs=0.01), name
    before, after = describe(flower(40, 0.2)), describe(flower(40, 0.2, turn=0.5))
    for name in ("shape_circularity", "shape_curvature_std", "shape_fourier_04", "appearance_harmonic_5"):
        assert after[name] == pytest.approx(before[name], rel=0.06), name


def test_the_smallest_objects_have_finite_features():
    random = np.random.default_rng(0)
    for _ in range(60):
        mask = random.random(random.integers(1, 6, 2)) < 0.3
        mask[0, 0] = True
        grey = np.where(mask, random.choice([0, 0.5, 1, 1.5], mask.shape), np.nan)
        assert np.isfinite(list(describe(mask, grey).values())).all()


def test_a_vignetted_frame_and_its_focus_gate():
    y, x = np.mgrid[:240, :320]
    light = 230 - 0.003 * ((x - 160) ** 2 + (y - 120) ** 2)
    noise = np.random.default_rng(0).normal(0, 2, light.shape)
    assert find(light + noise) == []
    crisp = np.hypot(x - 60, y - 70) <= 15
    hazy = cv2.GaussianBlur(1.0 * (np.hypot(x - 200, y - 130) <= 25), (0, 0), 7)
    blurred, sharp = find(light * (1 - 0.6 * crisp - 0.6 * hazy) + noise)
    assert (blurred.sharp, sharp.sharp) == (False, True)
    assert blur_px(blurred.region) == pytest.approx(7, rel=0.2)
    assert sharp.area_px == pytest.approx(crisp.sum(), rel=0.2)
    assert sharp.outline.mean(axis=0) == pytest.approx([60, 70], abs=2)


def test_a_faint_cutout_in_pieces_on_saturated_white():
    image = np.full((30, 40), np.nan)
    assert find(image) == []
    image[10:14, 5:18] = image[10:14, 21:34] = 240
    [found] = find(image)
    assert found.area_px == 2 * 4 * 13
