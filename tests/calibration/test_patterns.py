import cv2
import numpy as np
import pytest

from calibration.patterns import match, match_far

WINDOW = np.s_[71:130, 83:170]
REACH_PX = 55


def pattern(rng, grain_px):
    return cv2.GaussianBlur(rng.normal(size=(200, 260)).astype(np.float32), (0, 0), grain_px)


@pytest.mark.parametrize("grain_px", [0.5, 1, 4])
def test_the_search_at_half_size_finds_what_the_full_one_does(grain_px):
    rng = np.random.default_rng(0)
    base = pattern(rng, grain_px)
    shifts = rng.integers(-50, 51, (20, 2))
    moved = [np.roll(base, shift, axis=(1, 0)) + pattern(rng, grain_px) for shift in shifts]
    _, *found = match_far([base, *moved], 0, WINDOW, REACH_PX, map)
    for own, shift, (place, correlation) in zip(moved, shifts, found, strict=True):
        in_full, full_correlation = match(own, base, WINDOW, REACH_PX)
        assert (*place, correlation) == pytest.approx((*in_full, full_correlation), abs=0.01)
        assert place == pytest.approx(shift, abs=1.5)


def test_another_scene_and_a_shift_beyond_the_reach_match_nothing():
    rng = np.random.default_rng(0)
    base = pattern(rng, 1)
    _, *found = match_far([base, pattern(rng, 1), np.roll(base, 70, axis=1), 0 * base], 0, WINDOW, REACH_PX, map)
    assert max(correlation for _, correlation in found) < 0.2
