import math
import re
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from curvelets.numpy import UDCT

from models.core.errors import UnmeasurableError
from models.core.findings import Region
from models.features.bands import BandHistograms, BandStatistics
from models.features.curvelets import magnitudes_by_scale
from models.features.texture import Curvelets, ScaleSpace, Wavelets

TEXTURES = [ScaleSpace(), Wavelets(), Curvelets(max_tiles=4)]
ALL = [BandStatistics(), BandHistograms(), *TEXTURES]


def each(describers):
    return pytest.mark.parametrize("describer", describers, ids=lambda describer: type(describer).__name__)


def region(*planes, mask=None):
    mask = np.ones(planes[0].shape, bool) if mask is None else mask
    return Region(np.array(planes, np.float32), mask, tuple(f"b{i + 1}" for i in range(len(planes))))


def grains(size=1.5, side=256):
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(side, side)), (0, 0), size)
    return 0.5 + 0.08 * noise / noise.std()


def test_statistics_of_a_ramp():
    ramp = np.linspace(0.1, 0.5, 10_000).reshape(100, 100)
    found = BandStatistics().describe(region(ramp, 2 * ramp), None)
    expected = {
        "band_b1_p25": 0.2,
        "band_b1_std": 0.4 / math.sqrt(12),
        "band_b1_skewness": 0,
        "band_b1_kurtosis": 1.8,
        "log_b2_p50": math.log(0.6),
        "difference_b1_b2_mean": -0.3,
        "product_b1_b2_p50": 0.18,
        "ratio_b1_b2_p99": 0.5,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-3)


def test_the_subsample_does_not_fall_in_step_with_stripes():
    stripes = np.tile([0.0, 1.0], (200, 100))
    found = BandStatistics(max_pixels=1000).describe(region(stripes), None)
    assert found["band_b1_mean"] == pytest.approx(0.5, abs=0.02)


def test_a_long_spectrum_pairs_evenly_spaced_bands():
    found = BandStatistics(max_paired_bands=3).describe(region(*np.ones((201, 2, 2))), None)
    pairs = [name for name in found if re.fullmatch("ratio.*mean", name)]
    assert pairs == ["ratio_b1_b101_mean", "ratio_b1_b201_mean", "ratio_b101_b201_mean"]


def test_histograms_count_outliers_in_the_outer_bins():
    found = BandHistograms(bins=4).describe(region(np.array([[-1, 0.1, 0.6, 1, 7]])), None)
    assert list(found.values()) == [0.4, 0, 0.2, 0.4]
    with pytest.raises(ValueError, match="below"):
        BandHistograms(low=1)


@each(ALL)
@pytest.mark.parametrize("plane", [np.zeros((128, 128)), np.full((128, 128), 0.3), grains(side=128) - 0.6])
def test_black_flat_and_negative_images_stay_finite(describer, plane):
    if isinstance(describer, BandHistograms):
        describer = BandHistograms(low=-1)  # it refuses values that lie mostly outside its range
    assert np.isfinite(list(describer.describe(region(plane, plane), None).values())).all()


@each(ALL)
def test_wanted_features_equal_those_of_a_full_run_in_any_thread(describer):
    sand = region(grains(), grains(3))
    full = describer.describe(sand, None)
    names = list(full)[::-11][:4]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda name: describer.describe(sand, [name])[name], names)
    assert list(found) == pytest.approx([full[name] for name in names], rel=1e-6)
    assert describer.describe(sand, ["another_step"]) == {}


def test_names_are_unique_snake_case():
    names = [name for describer in ALL for name in describer.describe(region(grains(), grains()), None)]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch("[a-z][a-z0-9_]+", name) for name in names)


@each(TEXTURES)
def test_texture_ignores_the_strength_of_the_light(describer):
    bright, dark = (describer.describe(region(gain * grains()), None) for gain in (1, 0.3))
    assert dark == pytest.approx(bright, abs=1e-3)


@each(ALL)
def test_the_dish_and_pinholes_do_not_count(describer):
    sand = grains(side=384)
    mask = np.hypot(*(np.indices(sand.shape) - 192)) < 180
    mask &= np.random.default_rng(1).random(sand.shape) > 0.02
    first, second = (describer.describe(region(np.where(mask, sand, dish), mask=mask), None) for dish in (np.nan, 9))
    assert first == second
    whole = describer.describe(region(sand), None)
    spreads = [name for name in whole if name.endswith(("variance", "std"))]
    assert [first[name] for name in spreads] == pytest.approx([whole[name] for name in spreads], rel=0.05)


def test_wavelet_variances_of_white_noise_are_the_known_ones():
    found = Wavelets().describe(region(np.random.default_rng(0).normal(1, 0.1, (512, 512))), None)
    spreads = [math.exp(found[f"wavelet_{scale}_log_variance"] / 2) / 0.1 for scale in range(1, 6)]
    assert spreads == pytest.approx([0.889, 0.200, 0.086, 0.041, 0.020], rel=0.08)


@pytest.mark.parametrize(("describer", "stem"), [(Wavelets(), "wavelet"), (Curvelets(max_tiles=2), "curvelet")])
def test_coarser_grains_move_the_variance_to_coarser_scales(describer, stem):
    found = [describer.describe(region(grains(size)), None) for size in (0.7, 1.4, 2.8)]
    fine, medium, coarse = (one[f"{stem}_4_log_variance"] - one[f"{stem}_2_log_variance"] for one in found)
    assert fine < medium < coarse


def without_its_smooth_part(tile):
    """Moisan's decomposition, as his paper gives it."""
    jumps = np.zeros_like(tile)
    for target, source in ((jumps, tile), (jumps.T, tile.T)):
        target[0] += source[-1] - source[0]
        target[-1] -= source[-1] - source[0]
    waves = 2 * np.cos(2 * np.pi * np.fft.fftfreq(len(tile))) - 2
    laplacian = waves[:, None] + waves
    laplacian[0, 0] = np.inf
    return tile - np.fft.ifft2(np.fft.fft2(jumps) / laplacian).real


@pytest.mark.parametrize(("side", "count"), [(64, 1), (128, 3), (256, 2)])
def test_the_curvelets_of_many_tiles_are_those_that_the_package_gives_for_each(side, count):
    tiles = np.random.default_rng(side).normal(size=(count, side, side)).cumsum(axis=2) / 10
    by_scale = magnitudes_by_scale(tiles.astype(np.float32))
    transform = UDCT((side, side), num_scales=5, wedges_per_direction=3)
    for number, tile in enumerate(tiles):
        _, *coarsest_first = transform.forward(without_its_smooth_part(tile))
        for ours, cones in zip(by_scale, reversed(coarsest_first), strict=True):
            theirs = np.abs(np.concatenate([wedge.ravel() for cone in cones for wedge in cone]))
            np.testing.assert_allclose(ours[:, number], theirs, atol=1e-4)


def test_a_slope_of_light_is_no_edge_to_curvelets():
    even, sloped = (
        Curvelets().describe(region(grains(side=128) + k * np.linspace(-1, 1, 128)), None) for k in (0, 0.2)
    )
    assert sloped == pytest.approx(even, abs=0.1)


@each([Wavelets(), Curvelets(tile=64)])
def test_the_smallest_image(describer):
    assert describer.describe(region(grains(side=64)), None)
    for plane in (grains(side=63), grains()[:40], grains()[:1, :1]):
        with pytest.raises(UnmeasurableError):
            describer.describe(region(plane), None)
