"""The sieve on real photos of sand and gravel, through the commands. `benchmarks.sieve` has the longer trials."""

import cv2
import numpy as np
import pytest

from inline.errors import UserError
from tests import grain_data
from tests.grain_data import GRAVEL_MM_PER_PX, MM_PER_PX
from tests.support import run, run_json

pytestmark = pytest.mark.usefixtures("shared_data")

SCALE = ("--mm-per-px", MM_PER_PX)


def measured(model, paths, *options):
    return [result["measurements"] for result in run_json("inspect", model, *paths, *options)]


def test_untrained_it_sizes_beach_sands():
    paths, sizes_um = zip(*grain_data.beach_sands(), strict=True)
    pairs = [(values, true[50]) for values, true in zip(measured("sieve", paths, *SCALE), sizes_um, strict=True)]
    assert np.median([abs(values["d50_um"] / d50_um - 1) for values, d50_um in pairs]) <= 0.25
    assert all(values["d50_um_low"] < d50_um < values["d50_um_high"] for values, d50_um in pairs)


def test_trained_it_sizes_a_photo_that_it_has_not_seen(tmp_path):
    grain_data.write_beach_table(tmp_path)
    [report] = run_json("train", "sieve", tmp_path, "-o", tmp_path / "m", *SCALE, "--report", tmp_path / "r.html")
    validation = report["validation"]
    assert (validation["folds"], validation["manual_pct"]) == (9, 0)
    assert validation["d50_error_pct"] <= 8
    assert validation["interval_coverage_pct"] >= 90
    assert (tmp_path / "r.html").read_text().count('aria-label="Grading curve of ') == 9

    path, sizes_um = grain_data.beach_sands()[3]
    cv2.imwrite(str(tmp_path / "far.png"), cv2.resize(cv2.imread(str(path)), (640, 640), interpolation=cv2.INTER_AREA))
    [from_afar] = measured(tmp_path / "m", [tmp_path / "far.png"], "--mm-per-px", 2 * MM_PER_PX)
    assert from_afar["d50_um"] == pytest.approx(sizes_um[50], rel=0.1)
    for model in ("sieve", tmp_path / "m"):
        assert "--mm-per-px" in run("inspect", model, tmp_path / "far.png", status=1).stderr
    with pytest.raises(UserError, match="--mm-per-px"):
        run("train", "sieve", tmp_path, "-o", tmp_path / "m")


def test_sands_of_three_sieves_are_each_twice_as_coarse():
    d50s = np.array([values["d50_um"] for values in measured("sieve", grain_data.sieved_sands(), *SCALE)])
    assert d50s / d50s[0] == pytest.approx([1, 2, 4], rel=0.2)


def test_the_outlines_of_gravel_agree_with_the_drawn_ones():
    paths, d50s_um = zip(*grain_data.gravel_tiles(), strict=True)
    found = [values["outlined_d50_um"] for values in measured("sieve", paths, "--mm-per-px", GRAVEL_MM_PER_PX)]
    assert found == pytest.approx(d50s_um, rel=0.25)


@pytest.mark.parametrize("layout", [(0, 6, 4, 4), (2, 5, 4, 12), (3, 8, 2, 2)])
def test_a_mosaic_of_two_sands_gives_their_shares(tmp_path, layout):
    sieve_um, passing_pct = grain_data.write_mosaic(tmp_path / "mosaic.png", *layout, seed=0)
    recipe = grain_data.write_recipe(tmp_path / "own.toml", [sieve_um])
    [values] = measured(recipe, [tmp_path / "mosaic.png"], *SCALE)
    assert values[f"passing_{sieve_um}um_pct"] == pytest.approx(passing_pct, abs=10)


def test_an_envelope_judges_the_curve_and_the_report_draws_both(tmp_path):
    limits = tmp_path / "limits.toml"
    limits.write_text("[limits.all]\npassing_125um_pct = { max = 30 }\npassing_1000um_pct = { min = 80 }\n")
    paths = [path for path, _ in grain_data.beach_sands()[:9:4]]
    results = run_json("inspect", "sieve", *paths, *SCALE, "--limits", limits, "--report", tmp_path / "r.html")
    assert [result["verdict"] for result in results] == ["manual", "pass", "reject"]
    assert (tmp_path / "r.html").read_text().count("Coarsest allowed") == 3
