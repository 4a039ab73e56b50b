import cv2
import numpy as np
import pytest

from calibration.patterns import FarMatcher, match, match_by_quarters

WINDOW = np.s_[71:130, 83:170]
REACH_PX = 90  # beyond the pattern's edge


def grain(rng, size_px):
    noise = cv2.GaussianBlur(rng.normal(size=(200, 260)).astype(np.float32), (0, 0), size_px)
    noise -= cv2.blur(noise, (11, 11))
    return noise / noise.std()


@pytest.mark.parametrize(("size_px", "mesh"), [(0.5, 0), (3, 0), (0.5, 3)])
def test_the_far_search_finds_what_the_plain_one_does_also_on_a_mesh(size_px, mesh):
    rng = np.random.default_rng(0)
    base = grain(rng, size_px) + mesh * np.cos(np.arange(260, dtype=np.float32))
    matcher = FarMatcher(base, WINDOW, REACH_PX)
    for shift in rng.integers(-60, 61, (20, 2)):
        moved = np.roll(base, shift, axis=(1, 0)) + grain(rng, size_px)
        place, correlation, _ = matcher.match(moved)
        plain_place, plain_correlation = match(moved, base, WINDOW, REACH_PX)
        assert (*place, correlation) == pytest.approx((*plain_place, plain_correlation), abs=0.01)
        assert place == pytest.approx(shift, abs=1)


def test_another_scene_and_a_bare_one_match_nothing():
    rng = np.random.default_rng(0)
    base, other = grain(rng, 0.5), grain(rng, 0.5)
    for wanted, seen in ((base, other), (base, 0 * other), (0 * base, other)):
        assert FarMatcher(wanted, WINDOW, REACH_PX).match(seen)[1] < 0.2
    assert match_by_quarters(0 * other, 0 * base, WINDOW, 6)[0][1] < 0.2


@pytest.mark.parametrize("strengths", [(1, 1, 1, 1), (1, 0, 0, 0), (3, 1, 0.2, 0)])
def test_the_quarters_add_up_to_the_match_of_the_whole_window_however_its_pattern_is_spread(strengths):
    rng = np.random.default_rng(0)
    by_quarter = np.reshape(strengths, (2, 2)).astype(np.float32)
    base = grain(rng, 1) * by_quarter.repeat([100, 100], axis=0).repeat([126, 134], axis=1)
    for shift in rng.uniform(-3, 3, (20, 2)):
        moved = cv2.warpAffine(base, np.column_stack([np.eye(2), shift]), base.shape[::-1]) + 0.3 * grain(rng, 0.5)
        (place, correlation), quarters = match_by_quarters(moved, base, WINDOW, 6)
        plain_place, plain_correlation = match(moved, base, WINDOW, 6)
        assert place == pytest.approx(plain_place, abs=0.02)
        assert correlation == pytest.approx(plain_correlation, abs=0.05)
        assert quarters[0][0] == pytest.approx(shift, abs=0.2)
