import cv2
import numpy as np
import pytest

from models.core.errors import UnmeasurableError
from models.core.findings import Region
from models.features.deposit import Deposit
from models.features.skeleton import Skeleton
from models.objects.dendrites import FindDendrites


def tree(degrees=0, width=1):
    """A trunk of 300 with side branches of 60 at a quarter, half and three quarters of it."""
    lines = [(-150, 150), (-75, -75 + 60j), (0, -60j), (75, 75 + 60j)]
    canvas = np.zeros((400, 400), np.uint8)
    for ends in np.array(lines) * np.exp(1j * np.radians(degrees)) + 200 + 200j:
        cv2.line(canvas, *[(round(end.real), round(end.imag)) for end in ends], 1, width)
    return canvas > 0


def disc(radius, x=200):
    return np.hypot(*(np.mgrid[:400, :400] - [[[200]], [[x]]])) <= radius


def described(describer, mask, grey=150):
    return describer.describe(Region(np.where(mask, grey, np.nan).astype(np.float32)[None], mask, ("b1",)), None)


def found_in(image):
    return FindDendrites().find(image.astype(np.float32)[None], ("b1",))


@pytest.mark.parametrize("degrees", [0, 20, 45, 90, 200])
def test_the_seven_features_of_a_tree_at_any_angle(degrees):
    mask = tree(degrees, width=3)
    assert described(Skeleton(), mask) == {
        "skeleton_image_density": mask.sum() / 256**2,
        "skeleton_thickness": pytest.approx(3, abs=1),  # drawn lines are 4 to 6 pixels wide
        "skeleton_spacing": pytest.approx(150 / 5, rel=0.05),
        "skeleton_density": pytest.approx(480 / 256**2, rel=0.05),
        "skeleton_growth": pytest.approx(330 / 150, rel=0.05),
        "skeleton_angle": pytest.approx((3 * 90 + 2 * 180) / 5, abs=3),
        "skeleton_symmetry": 5 / 3,
    }


def test_the_layout_of_a_ring():
    features = described(Deposit(), disc(100) & ~disc(50))
    known = {"log_area": np.log(7500 * np.pi), "log_hull_area": np.log(10000 * np.pi), "log_depth": np.log(13)}
    known |= {"solidity": 1, "roundness": 1, "log_raggedness": 0, "log_pieces": 0, "largest_piece": 1}
    known |= {"log_holes": np.log(2), "hole_share": 0.25, "log_brightness": np.log(150), "p50": 1}
    known |= {"ring1_fill": 1, "ring2_fill": 1, "ring3_fill": 0, "ring4_fill": 0, "ring1_brightness": 1}
    assert {name: features[f"deposit_{name}"] for name in known} == pytest.approx(known, abs=0.04)


def test_texture_has_its_known_contrast_and_no_direction():
    mask, grey = tree(20, 15), np.random.default_rng(0).normal(150, 15, (400, 400))
    features = described(Deposit(), mask, grey)
    assert np.exp(features["deposit_sigma1_log_contrast"]) == pytest.approx(0.1 * 0.87 * np.sqrt(2 / np.pi), rel=0.05)
    assert described(Deposit(), np.rot90(mask), np.rot90(grey)) == pytest.approx(features, abs=0.02)


def test_parallel_needles_are_coherent_and_tint_is_relative():
    needles = np.tile(np.arange(96) % 8 < 4, (96, 1))
    features = Deposit().describe(Region(np.float32([50 * needles, 150 * needles]), needles, ("b1", "b2")), None)
    assert [features[f"deposit_{name}"] for name in ("sigma6_coherence", "tint_b1")] == pytest.approx([1, 0.5], 0.01)


@pytest.mark.parametrize("describer", [Skeleton(), Deposit()])
def test_features_are_finite_for_any_object(describer):
    specks = [np.random.default_rng(seed).random((12, 12)) < seed / 10 for seed in range(1, 10)]
    for mask in [np.ones((1, 1), bool), np.ones((1, 9), bool), np.ones((9, 9), bool), disc(9) & ~disc(7), *specks]:
        assert np.isfinite(list(described(describer, mask, grey=0).values())).all()


@pytest.mark.parametrize("crystal", [150.0, np.nan])
def test_pieces_make_one_drop_and_drops_stay_apart(crystal):
    ring_with_core, pair = disc(90, 110) & ~disc(80, 110) | disc(10, 110), disc(15, 300) | disc(15, 350)
    image = np.where(ring_with_core | pair | disc(2, 240), crystal, 40)
    image[:10] = np.nan  # beyond the camera's view
    first, second = found_in(image)
    assert [first.area_px, second.area_px] == pytest.approx([ring_with_core.sum(), pair.sum()], rel=0.02)
    assert [second.outline[:, 0].min(), second.outline[:, 0].max()] == pytest.approx([285, 365], abs=1)
    assert np.isfinite(first.region.planes).all()


def test_an_empty_slide_holds_no_deposit():
    slide = np.random.default_rng(0).normal(40, 3, (200, 200))
    slide[:, :20] = 5
    assert found_in(slide) == found_in(np.zeros((1, 1))) == []
    with pytest.raises(UnmeasurableError):
        found_in(slide * np.nan)
