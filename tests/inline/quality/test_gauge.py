"""`inline gauge`, on published studies and on simulated ones."""

import numpy as np
import pytest

from inline.errors import UserError
from inline.quality.gauge import crossed_study
from tests.support import run, run_json


def figures(table, *options):
    return run_json("gauge", table, *options)[0]


@pytest.mark.parametrize(
    ("name", "deviations", "grr_pct", "categories"),
    [
        ("aiag", [0.199933, 0.226838, 0.302373, 1.042327], 27.86, 4),
        ("helicopter", [0.14597518, 0.02394813, 0.14792656, 0.25365123], 50.38, 2),
        ("interaction", np.sqrt([0.0125, 0.0139583, 0.0264583, 0.2785417]), 29.45, 4),
    ],
)
def test_crossed_studies_give_their_published_figures(shared_data, name, deviations, grr_pct, categories):
    found = figures(shared_data / "gauge-rr" / f"{name}.csv")
    own = [found["standard_deviations"][key] for key in ("repeatability", "reproducibility", "grr", "parts")]
    assert own == pytest.approx(deviations, abs=2e-6)  # the manual works its GRR out from rounded figures
    assert (round(found["grr_pct"], 2), found["categories"]) == (grr_pct, categories)


def test_the_type_1_study_gives_its_published_figures(shared_data):
    arguments = (shared_data / "gauge-rr" / "type1.csv", "--reference", -4, "--tolerance", 15)
    found = figures(*arguments)
    assert [found[key] for key in ("bias", "sigma", "bias_p")] == pytest.approx([0.054, 0.4200146, 0.3677], abs=1e-4)
    assert (round(found["cg"], 2), round(found["cgk"], 2)) == (1.19, 1.15)
    assert run("gauge", *arguments).stdout.startswith("The gauge is not fit")


@pytest.mark.parametrize("operators", [1, 40])
def test_the_noise_that_was_put_in_is_recovered(operators):
    rng = np.random.default_rng(0)
    shapes = {3: (300, 1, 1), 0.5: (1, operators, 1), 0.2: (300, operators, 3)}
    study = crossed_study(1e6 + sum(rng.normal(0, sigma, shape) for sigma, shape in shapes.items()))
    expected = [3, 0.5 if operators > 1 else 0, 0.2]
    assert np.sqrt([study.parts, study.operators, study.repeatability]) == pytest.approx(expected, rel=0.2)


def test_the_verdict_follows_the_tolerance_and_names_stay_text(tmp_path):
    (table := tmp_path / "t.csv").write_text("Box;Fat (%)\n<b>A;10,0\n<B>a;10,2\nB;20,0\nB;20,2\n")
    for tolerance, words in ((10, "is fit"), (4, "only marginally fit"), (2, "not fit")):
        assert words in run("gauge", table, "--tolerance", tolerance, "--report", tmp_path / "r.html").stdout
    assert "<b>A" not in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("part,value\n1,1\n1,2\n2,1\n2,2\n3,5", "1 readings for part 3"),
        ("part,value\n1,1\n2,2", "repeats no reading"),
        ("part,value\n1,1\n1,1\n2,2\n2,2", "all repeats are equal"),
        ("part,trial,value\n1,1,1\n1,1,2", "already on line 2"),
        ("part,value\n1,1\n1,\n2,1\n2,3", "line 3: `value` has no value"),
        ("piece,value\n1,1\n1,2\n2,8\n2,9", "no column `part`, but has piece"),
    ],
)
def test_a_table_that_is_no_study_is_refused(tmp_path, text, words):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(UserError, match=words):
        run("gauge", tmp_path / "t.csv")
