"""The sieve on simulated heaps, and the curves that it works with."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from drivers.simulated.piles import Fraction, pile_picture
from models.core.errors import ModelError
from models.core.findings import Findings
from models.core.running import run_steps
from models.sieving.analysis import MODULUS_SIEVES_UM, passing_name, points_of
from models.sieving.correction import Analysed
from models.sieving.curve import LOG_SIZES, Curve
from models.sieving.grading import Grading
from models.sieving.learning import ANGLES, folds_of
from models.sieving.step import Sieve, SieveSettings
from models.sieving.surface import Surface

SIEVES_UM = (250, 500, 1000, 2000, 4000, 8000)


@pytest.fixture(scope="module")
def heap():
    """Its D50 is 20 pixels."""
    return pile_picture(np.random.default_rng(0), [Fraction(17, 24, 1)], 448)


def sieved(picture, mm_per_px=0.1, **settings):
    findings = Findings(np.atleast_3d(picture).transpose(2, 0, 1).astype(np.float32), mm_per_px)
    run_steps([Sieve(SieveSettings(**settings))], findings)
    return findings


def codes(picture):
    return [doubt.code for doubt in sieved(picture).doubts]


def shrunk(picture, times):
    return cv2.resize(picture, None, fx=1 / times, fy=1 / times, interpolation=cv2.INTER_AREA)


def test_the_size_is_the_same_from_further_away_in_other_light_and_in_grey(heap):
    d50_um = sieved(heap).measurements["d50_um"]
    assert d50_um == pytest.approx(2020, rel=0.15)
    for picture, mm_per_px in ((shrunk(heap, 2.5), 0.25), (heap / 700, 0.1), (heap.mean(axis=2), 0.1)):
        findings = sieved(picture, mm_per_px)
        assert not findings.doubts
        assert findings.measurements["d50_um"] == pytest.approx(d50_um, rel=0.1)


def test_a_photo_of_many_tiles_gives_what_a_piece_of_it_gives(heap):
    large = np.pad(heap, ((0, 448), (0, 448), (0, 0)), mode="reflect")
    of_the_piece, of_the_whole = (sieved(picture).measurements for picture in (heap, large))
    assert of_the_whole["d50_um"] == pytest.approx(of_the_piece["d50_um"], rel=0.04)
    assert of_the_whole["outlined_count"] == pytest.approx(4 * of_the_piece["outlined_count"], rel=0.15)


def test_it_says_why_a_picture_cannot_be_sieved(heap):
    squares = 60 + 120 * (np.indices((320, 320)) // 20).sum(axis=0) % 240
    on_a_table = np.pad(heap[:200, :200], ((100, 100), (100, 100), (0, 0)), constant_values=110)
    assert codes(shrunk(np.tile(heap, (2, 2, 1)), 9)) == ["grains_too_fine"]
    assert codes(cv2.resize(heap[:56, :56], None, fx=2, fy=2)) == ["grains_too_coarse"]
    assert codes(cv2.GaussianBlur(shrunk(heap, 3), (0, 0), 2)) == ["blurred"]
    assert codes(heap[:40]) == ["empty"]
    for picture in (np.full((200, 200), 90), np.zeros((200, 200)), squares):
        assert codes(picture) == ["not_grains"]
    beside_the_belt = np.hstack([heap[:, :280], np.random.default_rng(0).normal(60, 2, (448, 168, 3))])
    for picture in (on_a_table, beside_the_belt):
        assert codes(picture)[0] in ("not_grains", "grains_too_coarse")
    assert codes(cv2.blur(heap, (25, 1)))[0] in ("not_grains", "blurred")


def test_noise_and_glare_are_not_taken_for_fine_sand(heap):
    noise = np.random.default_rng(0).normal(size=heap.shape)
    for picture in (0.1 * heap + 3 * noise, heap + 30 * noise):
        assert codes(picture) == ["badly_exposed"]
    assert codes(cv2.GaussianBlur(heap, (0, 0), 4) + 8 * noise)
    assert codes(np.where(heap > 100, np.nan, heap)) == ["badly_exposed"]


def test_a_stone_whose_shading_is_stronger_than_its_outline_is_still_oversize(heap):
    rows, columns = np.indices(heap.shape[:2])
    shaded = 90 + 60 * np.tanh((rows - 220) / 25)
    picture = np.where((np.hypot(rows - 220, (columns - 220) / 1.3) < 55)[..., None], shaded[..., None], heap)
    assert sieved(picture, sieves_um=(6000,)).measurements["passing_6000um_pct"] < 98


def test_an_analysis_in_the_wrong_unit_is_refused():
    rng = np.random.default_rng(0)
    photos = [
        replace(photo(rng, size, lognormal(size, 1)), points=points_of({"d50_um": 100 * size})) for size in (500, 900)
    ]
    with pytest.raises(ModelError, match="scale and the units"):
        Sieve.trained_on(SieveSettings(), photos)


def test_sieves_that_are_finer_than_the_pixels_are_not_reported(heap):
    measurements = sieved(heap, series="ASTM").measurements
    assert "passing_150um_pct" not in measurements
    assert measurements["passing_4750um_pct"] > 97
    assert measurements["passing_600um_pct_high"] >= 5  # dust may lie under the surface


def lognormal(median_um, spread):
    shares = np.exp(-0.5 * np.square((LOG_SIZES - np.log(median_um)) / spread)).cumsum()
    return Curve(100 * shares / shares[-1])


@pytest.mark.parametrize(("series", "modulus"), [("EN 933", 3.3), ("ASTM", 3.1)])
def test_the_fineness_modulus_adds_up_what_its_sieves_retain(series, modulus):
    passing_pct = {"EN 933": [0, 10, 30, 50, 80, 100], "ASTM": [0, 10, 40, 60, 80, 100]}[series]
    sieves_um = MODULUS_SIEVES_UM[series]
    curve = Curve.through(np.log(sieves_um[:6]), np.array(passing_pct))
    value, low, high = Grading.around(curve, np.ones(len(ANGLES)), 0, 0).modulus(sieves_um)
    assert value == pytest.approx(modulus, abs=0.02)
    assert low < value < high


def photo(rng, median_um, true_curve, group=None):
    """What the camera is taken to have seen, with the sieve analysis of `true_curve`."""
    surface = Surface(
        lognormal(median_um, 0.6), 50, 0, 5000, median_um / 3, np.zeros(0), np.ones(10), rng.normal(size=4)
    )
    values = {passing_name(size): true_curve.passing(size) for size in SIEVES_UM}
    return Analysed(f"{median_um}", group or f"{median_um}", surface, points_of(values))


def test_three_analyses_correct_the_sizes_between_them_and_no_further():
    rng = np.random.default_rng(0)
    photos = [photo(rng, size, lognormal(1.4 * size, 0.6)) for size in (500, 1000, 2000)]
    sieve = Sieve.trained_on(SieveSettings(), photos)
    between = photo(rng, 700, lognormal(980, 0.6)).surface
    grading, doubt = sieve.grade(between)
    value, low, high = grading.size_um(50)
    assert (value, doubt) == (pytest.approx(980, rel=0.04), None)

    _, wide_low, wide_high = sieve.grade(replace(between, um_per_px=80))[0].size_um(50)
    assert wide_low < low < high < wide_high  # at another scale, its errors are not known
    assert sieve.grade(photo(rng, 8000, lognormal(8000, 0.6)).surface)[1].code == "unlike_training"


@pytest.mark.parametrize("seed", range(4))
def test_whatever_it_learns_the_curve_never_falls_and_lies_in_its_intervals(seed):
    rng = np.random.default_rng(seed)
    photos = [
        photo(rng, rng.uniform(400, 4000), lognormal(rng.uniform(300, 5000), rng.uniform(0.1, 2))) for _ in range(9)
    ]
    sieve = Sieve.trained_on(SieveSettings(), photos)
    for one in photos:
        grading, _ = sieve.grade(one.surface)
        values, lows, highs = np.array([grading.passing_pct(size) for size in sieve.sieves_um]).T
        assert (np.diff([0, *values, 100]) >= 0).all()
        assert ((lows >= 0) & (lows <= values) & (values <= highs) & (highs <= 100)).all()
        value, low, high = grading.size_um(50)
        assert low <= value <= high


def test_photos_of_one_sample_stay_on_one_side_of_a_fold():
    rng = np.random.default_rng(0)
    photos = [photo(rng, 500 + 100 * number, lognormal(900, 1), group="abc"[number % 3]) for number in range(9)]
    assert [fold.tolist() for fold in folds_of(photos)] == [3 * row for row in np.eye(3, dtype=bool).tolist()]
