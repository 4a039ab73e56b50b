"""The meat recipe on real images, through the commands."""

from itertools import product

import cv2
import numpy as np
import PIL.Image
import pytest

from inline.files.images import read_image
from inline.files.recipes import read_recipe
from inline.grading.cube import cube_of
from models.core.findings import Findings
from models.core.painting import Example
from models.core.sources import Inputs
from models.core.training import train_on_masks
from tests.draped import draped_measurements, salami_days, salami_model
from tests.support import run, run_json

COLORS = {"background": "#000000", "meat": "#0000ff", "fat": "#00ff00"}
BLUE = (0.42, 0.25, 0.1, 0.08, 0.6, 0.5)  # plastic, in the salami's bands


def test_salami_as_the_readme_types_it(shared_data, tmp_path):
    data, model = shared_data / "salami" / "six-bands", tmp_path / "m.model"
    [report] = run_json("train", "meat", data, "-o", model, "--report", tmp_path / "report.html")
    assert report["validation"]["folds"] == 3
    assert report["validation"]["pixel_accuracy_pct"] >= 98
    assert report["validation"]["gated_pixel_accuracy_pct"] >= 94
    assert report["validation"]["manual_pct"] == 0
    assert report["unlabelled_pixels"] == 73995 + 71781 + 62651
    assert "day06.tif" in (tmp_path / "report.html").read_text()

    [result] = run_json("inspect", model, data / "day06.tif", "--labels", tmp_path / "out")
    assert (result["verdict"], result["label"]) == (None, None)
    assert result["measurements"]["meat_pct"] + result["measurements"]["fat_pct"] == pytest.approx(100)
    drawn, painted = (np.asarray(PIL.Image.open(p)) for p in (tmp_path / "out" / "day06.png", data / "day06_mask.png"))
    fat = (painted[..., :3] == (0, 255, 0)).all(axis=-1)
    assert (drawn[fat] == (0, 255, 0)).all(axis=-1).mean() > 0.95
    assert "Product pixels right" in run("evaluate", model, data).stdout


def fit(cubes_and_masks, seed=0):
    examples = [Example.of(Findings(cube), mask, tuple(COLORS), None) for cube, mask in cubes_and_masks]
    inputs = Inputs(len(cubes_and_masks[0][0]), None, "counts", None)
    return train_on_masks(read_recipe("meat"), examples, inputs, COLORS, seed)


def test_the_fat_share_hardly_depends_on_the_seed(shared_data):
    days = []
    for path in sorted((shared_data / "salami" / "six-bands").glob("*.tif")):
        rgb = np.asarray(PIL.Image.open(path.with_name(f"{path.stem}_mask.png")))
        mask = np.select([rgb[..., 0] > 0, rgb[..., 2] > 0, rgb[..., 1] > 0], [-1, 1, 2], 0)
        days.append((cube_of(read_image(path)).data, mask))
    models = [fit(days, seed) for seed in range(5)]
    shares = [[model.measure(cube).measurements["fat_pct"] for cube, _ in days] for model in models]
    assert 0 < np.ptp(shares, axis=0).max() <= 1


def test_foreign_objects_on_a_chicken_fillet_are_flagged(shared_data):
    folder = shared_data / "chicken-foreign-material"
    cube, labels = (
        cube_of(read_image(folder / "chicken_fm.tif")).data,
        np.asarray(PIL.Image.open(folder / "labels.png")),
    )
    part = fit([(cube, np.where(labels < 3, labels.astype(np.int16), -1))]).measure(cube)
    flagged = cv2.fillPoly(np.zeros_like(labels), part.patches, 1) > 0
    assert set(labels[flagged].tolist()) >= {3, 4, 5, 6}
    assert len(part.patches) <= 5
    assert part.doubts[0].code == "foreign_matter"


@pytest.fixture(scope="module")
def salami(shared_data):
    days = salami_days(shared_data / "salami" / "six-bands")
    return days, salami_model(days)


def test_the_clean_slices_are_graded_by_a_model_of_all_days(salami):
    days, model = salami
    assert [model.measure(cube, 0.76).doubts for cube, _ in days] == [[], [], []]


@pytest.mark.parametrize("day", range(3))
@pytest.mark.parametrize("spectrum", [BLUE, 6 * (0.04,), 6 * (0.85,)])
@pytest.mark.parametrize("place", [np.s_[250:270, 250:266], np.s_[270:290, 385:401]], ids=["middle", "edge"])
def test_plastic_on_a_real_slice_is_found(salami, day, spectrum, place):
    days, model = salami
    cube = days[day][0].copy()
    cube[:, *place] = np.float32(spectrum)[:, None, None]
    assert [doubt.code for doubt in model.measure(cube, 0.76).doubts] == ["foreign_matter"]


def diced(cube, crumbs):
    """Dice of 8 mm from the middle of a slice. They lie on its real surroundings, which are blue plate and black."""
    rng, side = np.random.default_rng(0), 580

    def mirrored(piece):
        return np.pad(piece, [(0, 0), *2 * [(0, side - piece.shape[1])]], "symmetric")

    dice, plastic = np.zeros((2, side, side), np.float32)
    for place in product(range(80, 500, 31), repeat=2):
        corners = cv2.boxPoints((place, (11, 11), rng.uniform(-25, 25)))
        cv2.fillPoly(dice, [corners.astype(np.int32)], 1)
    for y, x in rng.integers(90, 490, (crumbs, 2)):
        plastic[y : y + 7, x : x + 7] = 1
    scene = mirrored(cube[:, 10:68, 10:68])
    for cover, matter in ((dice, mirrored(cube[:, 160:340, 170:350])), (plastic, np.float32(BLUE)[:, None, None])):
        scene += cv2.GaussianBlur(cover, (0, 0), 0.7) * (matter - scene)
    return scene


@pytest.mark.parametrize("day", range(3))
@pytest.mark.parametrize("crumbs", [0, 10])
def test_crumbs_among_real_dice_are_told_from_their_fringes_on_a_belt_of_two_colours(salami, day, crumbs):
    """This model never saw so many edges, and calls them unknown. Only the search is tested."""
    days, model = salami
    codes = [doubt.code for doubt in model.measure(diced(days[day][0], crumbs), 0.76).doubts]
    assert ("foreign_matter" in codes) == bool(crumbs)


def test_real_texture_on_a_heap_measures_as_it_does_level(salami, array, calibration):
    days, model = salami
    level, heaped = (
        draped_measurements(array, calibration, model, days[1][0], relief) for relief in ("level", "heaped")
    )
    assert level.doubts == heaped.doubts == []  # although the last band has no contrast
    assert heaped.measurements["fat_pct"] == pytest.approx(level.measurements["fat_pct"], abs=0.5)
    assert heaped.measurements["unknown_pct"] == pytest.approx(level.measurements["unknown_pct"], abs=2)
