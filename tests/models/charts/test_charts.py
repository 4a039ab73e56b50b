import json

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from typer.testing import CliRunner

from benchmarks import drift
from inline.cli.chart_commands import app
from models.charts.monitor import Baseline, Monitor, learn_baseline
from models.core.errors import ModelError


@pytest.mark.parametrize(("lag_one", "boxes"), [(0, 25), (0.5, 60)])
def test_simulated_shifts(lag_one, boxes):
    alarms, _, delay = drift.measure(lag_one)
    assert alarms <= 1
    assert delay <= boxes


@pytest.mark.parametrize("count", [1, 6, 40])
def test_short_baselines_keep_the_rate(count):
    random, names = np.random.default_rng(1), [str(at) for at in range(count)]
    baselines = [learn_baseline(names, random.normal(size=(30, count)), 0.001) for _ in range(20)]
    assert np.mean([baseline.scores(random.normal(size=(2000, count))) > 1 for baseline in baselines]) <= 0.001


def test_a_short_baseline_gets_textbook_limits_unless_its_tails_are_heavy():
    random = np.random.default_rng(0)
    low, _, high = learn_baseline(["fat"], random.uniform(26, 40, (30, 1)), 1 / 12_000).band("fat")
    assert (low, high) == approx((33 - 4.7 * 4, 33 + 4.7 * 4), abs=3)
    skewed = random.lognormal(0, 0.8, (100, 1))
    assert learn_baseline(["fat"], skewed, 1 / 12_000).band("fat")[2] > skewed.mean() + 6 * skewed.std()


@pytest.mark.parametrize(
    "draw", [lambda rng, size: rng.lognormal(0, 0.3, size), lambda rng, size: rng.poisson(4, size)]
)
def test_short_baselines_of_mildly_skewed_amounts_stay_near_the_rate(draw):
    random, rate = np.random.default_rng(3), 1 / 12_000
    baselines = [learn_baseline(["a", "b", "c"], draw(random, (60, 3)), rate) for _ in range(200)]
    assert np.mean([baseline.scores(draw(random, (1000, 3))) > 1 for baseline in baselines]) < 3 * rate


def test_short_normal_baselines_catch_a_far_row_and_say_how_far():
    random, names = np.random.default_rng(5), ["a", "b", "c"]
    baselines = [learn_baseline(names, random.normal(size=(60, 3)), 1 / 12_000) for _ in range(100)]
    assert np.mean([baseline.caught_sigmas()[0] < 6 for baseline in baselines]) >= 0.95
    for baseline in baselines[:5]:
        one_row, lasting = baseline.caught_sigmas()

        def lowest_score(sigmas, rows, baseline=baseline):
            shifted = baseline.centre + sigmas * np.diag(baseline.scale)
            return min(baseline.scores(np.tile(row, (rows, 1)))[-1] for row in shifted)

        assert (lowest_score(one_row, 1), lowest_score(lasting, 300)) == approx((1, 1), abs=0.01)


@pytest.mark.parametrize("odd_values", [[26], [200, 205], [-999, -999, -999]])
def test_odd_rows_in_one_column_do_not_blind_a_short_baseline(odd_values):
    values = np.random.default_rng(0).normal(20, 1, (60, 2))
    values[: len(odd_values), 1] = odd_values
    baseline = learn_baseline(["fat", "weight"], values, 1 / 12_000)
    assert baseline.rows == 60 - len(odd_values)
    assert baseline.caught_sigmas()[0] < 6


def test_no_limit_lies_outside_what_is_possible():
    moisture = np.random.default_rng(0).normal(4.1, 1.4, 30).clip(0.5)
    baseline = learn_baseline(
        ["moisture_pct", "dry_pct", "offset"], np.c_[moisture, 100 - moisture, moisture - 4], 1e-4
    )
    assert (baseline.band("moisture_pct")[0], baseline.band("dry_pct")[2]) == (0, approx(100))
    assert baseline.band("offset")[0] < -4


def test_a_restarted_monitor_scores_like_the_whole_series_and_names_the_cause():
    fat = np.random.default_rng(2).normal(30, 2, 700)
    fat[600:] += 3
    values, names = np.column_stack([fat, 100 - fat, np.zeros(700)]), ["fat", "lean", "bone"]
    baseline, state, points = learn_baseline(names, values[:500], 1e-4), None, []
    for row in values[500:]:
        monitor = Monitor(Baseline.from_json(json.loads(json.dumps(baseline.to_json()))), state)
        points.append(monitor.update(dict(zip(names, row, strict=True))))
        state = json.loads(json.dumps(monitor.state))
    assert [point.score for point in points] == approx(baseline.scores(values[500:]), abs=1e-5)
    assert not any(point.alarm for point in points[:100])
    assert points[-1].alarm
    assert dict(points[-1].contributors) == approx({"fat": 3, "lean": -3}, abs=1)
    assert min(points[-1].ewma["fat"], points[-1].cusum["fat"], -points[-1].cusum["lean"]) > 1
    bone = Monitor(baseline).update({"fat": 30, "lean": 70, "bone": 1})
    assert (bone.alarm, bone.contributors[0]) == (True, ("bone", approx(1)))


def test_constant_wild_and_short_baselines():
    constant = Baseline.from_json(learn_baseline(["a"], np.full((30, 1), 0.1), 0.01).to_json())
    assert [Monitor(constant).update({"a": a}).alarm for a in (0.1, 0.2)] == [False, True]
    values = np.random.default_rng(3).normal(size=(300, 1))
    values[7] = 1000
    assert Monitor(learn_baseline(["a"], values, 0.01)).update({"a": 6}).alarm
    with pytest.raises(ModelError, match="at least 30 rows"):
        learn_baseline(["a"], values[:29], 0.01)


def test_the_command_flags_outliers_and_gaps_and_ignores_a_row_number(tmp_path):
    normal, new, page = (tmp_path / name for name in ("normal.csv", "new.csv", "page.html"))
    fat = np.random.default_rng(4).normal(30, 2, 200)
    normal.write_text("box,<fat>\n" + "".join(f"{at},{value:.2f}\n" for at, value in enumerate(fat)))
    new.write_text("box,<fat>\n900,30\n901,\n902,31\n903,80\n")
    result = CliRunner().invoke(app, [str(new), "--baseline", str(normal), "--json", "--report", str(page)])
    assert [json.loads(line)["alarm"] for line in result.stdout.splitlines()] == [False, True, False, True]
    assert "&lt;fat&gt; has no value" in page.read_text()
