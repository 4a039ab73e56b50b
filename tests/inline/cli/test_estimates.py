"""An estimate says how sure it is, and a model says when it knows nothing. Through the commands, on tables."""

import numpy as np
import pytest

from inline.errors import UserError
from inline.files.tables import write_table
from tests.support import run, run_json

QUICK = 'name = "quick"\n[estimate]\nregression = ["forward", "correspondence"]\n'


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def trained(tmp_path):
    def save(name, **columns):
        write_table(tmp_path / name, list(columns), np.column_stack(list(columns.values())).astype(str).tolist())
        return tmp_path / name

    def train(recipe=QUICK, options=(), **columns):
        """The report, and a function that inspects new rows against a limit."""
        (tmp_path / "r.toml").write_text(recipe)
        [report] = run_json("train", tmp_path / "r.toml", save("t.csv", **columns), "-o", tmp_path / "m", *options)

        def inspect(limit, **new):
            (tmp_path / "l.toml").write_text(f"[limits.all]\nvalue = {{ {limit} }}")
            return run_json("inspect", tmp_path / "m", save("new.csv", **new), "--limits", tmp_path / "l.toml")

        return report, inspect

    return train


def codes(results):
    return [result["reason_code"] for result in results]


def test_only_an_interval_on_one_side_of_a_limit_decides(trained, rng):
    x = rng.uniform(0, 12, 80)
    _, inspect = trained(x=x, value=x + rng.normal(0, 0.4, 80))
    new = [5, 7.6, 8.4, 11]
    assert codes(inspect("max = 8", x=new)) == ["within_limits", *2 * ["too_close_to_limit"], "out_of_limits"]
    assert codes(inspect("min = 8", x=new)) == ["out_of_limits", *2 * ["too_close_to_limit"], "within_limits"]
    assert codes(inspect("max = 8, use_interval = false", x=new)) == 2 * ["within_limits"] + 2 * ["out_of_limits"]


def test_a_model_of_a_few_sizes_interpolates_and_gives_no_negative_one(trained, rng):
    sizes = np.repeat([20.0, 500, 1000, 2000], 10)
    report, inspect = trained(x=sizes + rng.normal(0, 60, 40), value=sizes)
    assert report["grouped_by"] == "rows with the same target value"
    between, below = (result["measurements"] for result in inspect("max = 5000", x=[700, -40]))
    assert between["value"] == pytest.approx(700, abs=60)
    assert (below["value"], below["value_low"]) == (0, 0)


def test_sizes_that_were_each_measured_are_held_out_like_exact_ones(trained, rng):
    kinds = np.repeat(range(3), 15)
    a, b = (rng.normal(size=(3, 2))[kinds] + rng.normal(0, 0.1, (45, 2))).T
    report, _ = trained(a=a, b=b, value=np.array([355, 710, 1400])[kinds] + rng.integers(-5, 6, 45))
    assert report["validation"]["folds"] == 3
    assert report["validation"]["rmse"] > 100


def test_many_replicates_do_not_make_noise_look_learnable(trained, rng):
    samples = rng.permutation(np.repeat(range(12), 30))
    features = rng.normal(size=(12, 6))[samples] + rng.normal(0, 0.15, (360, 6))
    value = rng.uniform(2, 12, 12)[samples] + rng.normal(0, 0.05, 360)
    report, _ = trained(**dict(zip("abcdef", features.T, strict=True)), value=value)
    assert not report["validation"]["beats_baseline"]
    assert report["validation"]["rmse"] > 2


def test_a_guess_grades_only_when_the_recipe_says_so(trained, rng):
    noise = {"x": rng.normal(size=60), "value": rng.uniform(2, 9, 60)}
    report, inspect = trained(**noise)
    assert "accept_guessing" in report["unfit"]
    assert codes(inspect("max = 70", x=[0])) == ["no_better_than_guessing"]
    report, inspect = trained(QUICK + "accept_guessing = true", **noise)
    assert ("unfit" in report, codes(inspect("max = 70", x=[0]))) == (False, ["within_limits"])


def test_a_sample_is_unlike_training_also_in_a_feature_that_was_not_kept(trained, rng):
    x = rng.uniform(0, 12, 80)
    report, inspect = trained(x=x, other=rng.normal(size=80), value=x + rng.normal(0, 0.4, 80))
    assert report["features"] == ["x"]
    assert codes(inspect("max = 20", x=[6, 6], other=[0, 12])) == ["within_limits", "unlike_training"]


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_near_copies_do_not_make_noise_look_learnable(trained, rng, is_shuffled):
    rows = np.repeat(rng.normal(size=(25, 7)), 8, axis=0) + rng.normal(0, 0.01, (200, 7))
    columns = dict(zip([*"abcdef", "value"], (rng.permutation(rows) if is_shuffled else rows).T, strict=True))
    report, _ = trained(**columns)
    assert report["grouped_by"]
    assert not report["validation"]["beats_baseline"]


@pytest.mark.parametrize(
    "column",
    [
        {"batch": lambda group: f"B{group}"},
        {"day": str},
        {"taken": lambda group: f"{group + 1:02}/03/26" if group else ""},
    ],
)
def test_a_column_of_days_or_batches_groups_the_rows(trained, rng, column):
    groups = rng.permutation(np.repeat(np.arange(10), 14))
    rows = rng.normal(size=(10, 7))[groups] + rng.normal(0, 0.4, (140, 7))
    [(name, cell)] = column.items()
    report, _ = trained(**dict(zip([*"abcdef", "value"], rows.T, strict=True)), **{name: list(map(cell, groups))})
    assert f"`{name}`" in report["grouped_by"]
    assert name not in report["columns"]


def test_replicates_stay_together_although_they_were_measured_on_different_days(trained, rng):
    rows = np.repeat(rng.normal(size=(30, 7)), 3, axis=0) + rng.normal(0, 0.1, (90, 7))
    days = [f"2026-03-0{1 + row % 3}" for row in range(90)]
    report, _ = trained(date=days, **dict(zip([*"abcdef", "value"], rows.T, strict=True)))
    assert "unfit" in report


@pytest.mark.parametrize("values", [(4.0, 8), (4.0, 6, 8)])
def test_a_model_of_two_or_three_values_grades_and_reads_between_them(trained, rng, values):
    truths = np.repeat(values, 15)
    recipe = QUICK.replace("correspondence", "kernel")
    _, inspect = trained(recipe, x=truths + rng.normal(0, 0.1, len(truths)), value=truths)
    [between] = inspect("max = 9", x=[5.1])
    assert (between["verdict"], between["measurements"]["value"]) == ("pass", pytest.approx(5.1, abs=0.1))


def test_a_table_that_is_merely_sorted_by_its_target_is_not_cut_into_blocks(trained, rng):
    x = np.sort(rng.uniform(0, 12, 80))
    report, _ = trained(a=x + rng.normal(0, 0.3, 80), b=rng.normal(size=80), value=x)
    assert "blocks" not in (report["grouped_by"] or "")


def test_options_for_images_are_refused_for_a_table(trained, rng):
    with pytest.raises(UserError, match="--mm-per-px is for images"):
        trained(options=("--mm-per-px", "1"), x=rng.normal(size=9), value=rng.normal(size=9))


def test_histograms_refuse_what_cannot_be_reflectance(tmp_path, rng):
    for number in range(6):
        np.save(tmp_path / f"{number}.npy", rng.uniform(20, 60, (2, 20, 20)).astype(np.float32))
    write_table(tmp_path / "samples.csv", ("image", "value"), [(f"{n}.npy", str(n)) for n in range(6)])
    with pytest.raises(UserError, match="outside the histograms' range of 0 to 1"):
        run("train", "lean", tmp_path, "-o", tmp_path / "m")
