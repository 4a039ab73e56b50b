"""Estimators on small synthetic tables."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.special import expit
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, LassoLars, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline

from models.core import storage
from models.core.errors import ModelError
from models.core.folds import group_folds
from models.core.training_set import quietly
from models.estimation import classification, regression
from models.estimation.estimator import Estimator, fit, validate
from models.estimation.examples import Examples
from models.estimation.forms import squared_distances
from models.estimation.methods import CLASSIFICATION, REGRESSION
from models.estimation.settings import EstimateSettings

QUICK = EstimateSettings(regression=["forward", "ridge"])


def table(rows=60, columns=12, seed=0, groups=None):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, columns))
    targets = 3 * values[:, 1] - 2 * values[:, 4] + rng.normal(0, 0.3, rows)
    names = [f"f{n}" for n in range(columns)]
    return Examples(names, values, targets, groups and [f"g{row * groups // rows}" for row in range(rows)])


def classes(each=15, count=3, seed=0):
    examples = table(each * count, seed=seed)
    numbers = np.arange(each * count) % count
    examples.values[:, :6] += 8 * (numbers[:, None] - 1)
    return replace(examples, targets=[f"c{number}" for number in numbers])


def held_out(settings, examples):
    return validate(settings, examples, 0, quietly)


def predict(estimator, examples):
    return estimator.predict(examples.values[:, [examples.names.index(name) for name in estimator.inputs]])


def standard():
    examples = table()
    z = examples.values + examples.values[:, :1]
    return (z - z.mean(0)) / z.std(0), examples.targets - examples.targets.mean()


@pytest.mark.parametrize(
    ("method", "parameters", "reference"),
    [
        ("forward", "steps 12", LinearRegression()),
        ("pcr", "components 4", make_pipeline(PCA(4), LinearRegression())),
        ("ridge", "penalty 0.01", Ridge(0.01 * 60 * 12)),
        ("pls", "components 4", PLSRegression(4, scale=False)),
        ("kernel", "RBF, gamma 0.3, penalty 0.01", KernelRidge(0.01, kernel="rbf", gamma=0.3 / 12)),
        ("kernel", "polynomial of degree 3, gamma 0.1, penalty 0.1", KernelRidge(0.1, kernel="poly", gamma=0.1 / 12)),
    ],
)
def test_forms_predict_as_scikit_learn_does(method, parameters, reference):
    z, y = standard()
    found = next(candidate for candidate in REGRESSION[method].path(z, y, 12) if candidate.parameters == parameters)
    new = table(seed=1).values
    assert found.form.predict(new[:, found.columns]) == pytest.approx(reference.fit(z, y).predict(new), abs=1e-6)


@pytest.mark.parametrize("l2", [1e-9, 0.1])
def test_lars_path_is_the_elastic_net_at_every_penalty(l2):
    z, y = standard()
    penalties = np.geomspace(0.9, 1e-4, 28) * np.abs(y @ z).max() / len(z)
    for found, l1 in zip(regression.lars_en(z, y, 12, l2), penalties, strict=True):
        reference = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-12) if l2 > 1e-6 else LassoLars(l1)
        assert found.form.predict(z[:, found.columns]) == pytest.approx(reference.fit(z, y).predict(z), abs=1e-5)


def test_discriminant_gives_scikit_learns_probabilities():
    z, y = standard()
    labels = np.digitize(y, [-1, 2])
    found = next(
        candidate for candidate in classification.lda(z, labels, 12) if candidate.parameters == "shrinkage 0.2"
    )
    reference = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.2).fit(z, labels)
    assert found.form.predict(z) == pytest.approx(reference.predict_proba(z), abs=1e-8)


def test_all_factors_keep_the_chi_squared_distances_of_the_doubled_table():
    z, y = standard()
    form = next(c.form for c in classification.correspondence(z, y, 12) if "factors all" in c.parameters)
    grades = expit((z - form.median) / form.spread)
    doubled = np.hstack([grades, 1 - grades])
    profiles = doubled / doubled.sum(1, keepdims=True) / np.sqrt(doubled.sum(0) / doubled.sum())
    assert squared_distances(form.points, form.points) == pytest.approx(squared_distances(profiles, profiles), abs=1e-9)


@pytest.mark.parametrize("method", [*REGRESSION, *(f"class {name}" for name in CLASSIFICATION)])
def test_every_method_survives_storage_and_keeps_to_max_features(method):
    if method in REGRESSION:
        examples, settings = table(), EstimateSettings(regression=[method], max_features=3)
    else:
        examples, settings = classes(), EstimateSettings(classification=[method.split()[1]], max_features=8)
    estimator, arrays = fit(settings, examples, 0), {}
    adapter = storage._adapter(Estimator)
    text = json.dumps(storage._without_arrays(adapter.dump_python([estimator]), arrays), allow_nan=False)
    stored = adapter.validate_python(storage._with_arrays(json.loads(text), arrays))[0]
    np.testing.assert_equal(vars(predict(stored, examples)), vars(predict(estimator, examples)))
    assert len(stored.features) <= settings.max_features


def test_the_sparse_truth_is_found_among_many_features():
    examples = table(50, 400)
    examples.values[:, 7], examples.values[:, 8] = 5, examples.values[:, 9]
    estimator = fit(EstimateSettings(), examples, 0)
    assert [name for name, _ in estimator.contributions] == estimator.features == ["f1", "f4"]
    assert [row["chosen"] for row in estimator.comparison].count(True) == 1
    assert len(estimator.comparison) == 7


def test_intervals_cover_and_only_strange_samples_are_unlike():
    estimator, new = fit(QUICK, table(150), 0), table(2000, seed=1)
    found = predict(estimator, new)
    assert 0.9 < np.mean((found.low <= new.targets) & (new.targets <= found.high)) < 0.99
    assert found.unlike.mean() < 0.01
    for strange in (9, np.nan, np.inf, 1e300):
        assert estimator.predict(np.full((1, len(estimator.inputs)), strange)).unlike.all()


def test_a_material_between_the_classes_is_unlike():
    examples = classes(count=2)
    examples.values[:, :6] += 2 * np.where(np.arange(30) % 2, 1, -1)[:, None]
    estimator = fit(EstimateSettings(), examples, 0)
    assert estimator.classes == ["c0", "c1"]
    assert estimator.predict(examples.values.mean(0, keepdims=True)).unlike.all()


def test_a_groups_targets_never_shape_its_own_predictions():
    examples = table(groups=4)
    changed = replace(examples, targets=examples.targets + 50 * (np.arange(60) < 15))
    before, after = held_out(QUICK, examples), held_out(QUICK, changed)
    assert (before.figures["folds"], before.figures["beats_baseline"]) == (4, True)
    for name in ("value", "low", "high", "unlike"):
        np.testing.assert_equal(getattr(before.predictions, name)[:15], getattr(after.predictions, name)[:15])
    assert not np.allclose(before.predictions.value[15:], after.predictions.value[15:])


@pytest.mark.parametrize("seed", range(3))
def test_noise_never_beats_the_baseline(seed):
    examples, rng = table(40, 300, seed), np.random.default_rng(seed)
    for targets in (rng.permutation(examples.targets), rng.permutation(["a", "b"] * 20).tolist()):
        settings = EstimateSettings(regression=["forward", "ridge"], max_features=5)
        assert not held_out(settings, replace(examples, targets=targets)).figures["beats_baseline"]


def test_folds_keep_groups_whole_and_share_out_the_classes():
    groups = np.repeat(np.arange(15), 3)
    for held in group_folds(groups, groups % 3, 5, 0):
        assert not set(groups[held]) & set(groups[~held])
        assert np.bincount(groups[held] % 3).tolist() == [3, 3, 3]


def test_scaling_removes_scatter_from_spectra_only():
    rng, bands = np.random.default_rng(0), np.linspace(0, 1, 20)
    targets = rng.uniform(0, 1, 40)
    spectra = (bands + 0.1 * targets[:, None] * np.sin(9 * bands)) * rng.uniform(1, 9, (40, 1))
    examples = Examples([f"b{n}" for n in range(20)], spectra, targets, None)
    settings = EstimateSettings(regression=["pls"], scalings=["none", "snv"])
    assert "snv" not in fit(settings, examples, 0).method
    estimator = fit(settings, replace(examples, spectra=True), 0)
    assert estimator.predict(2 * spectra + 1).value == pytest.approx(targets, abs=0.01)


def test_per_label_fits_each_label_its_own_slope():
    examples = classes(30, 2)
    targets = np.where(np.arange(60) % 2, 1, -1) * examples.values[:, 8]
    examples = replace(examples, targets=targets, labels=examples.targets)
    found = held_out(EstimateSettings(regression=["forward"], classification=["lda"], per_label=True), examples)
    assert found.figures["rmse"] < 0.01
    assert found.predictions.label == examples.labels
    assert not held_out(QUICK, examples).figures["beats_baseline"]


def test_small_sets_work():
    assert held_out(EstimateSettings(), table(24, 6, groups=2)).figures["rmse"] < 1
    assert held_out(EstimateSettings(), classes(3)).figures["accuracy_pct"] == 100
    assert held_out(EstimateSettings(), classes(2, 2)).figures["accuracy_pct"] >= 75


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        (table(3), "at least 5 examples"),
        (table(groups=1), "two groups"),
        (replace(table(), targets=np.ones(60)), "same target value"),
        (replace(table(), targets=np.full(60, np.nan)), "no usable target"),
        (replace(table(), targets=["a"] * 60), "same class"),
        (replace(table(), targets=["a"] * 59 + ["b"]), "'b' has one example"),
        (replace(table(groups=2), targets=["a"] * 30 + ["b"] * 30), "single group"),
        (replace(table(), values=np.ones((60, 12))), "no feature varies"),
        (replace(table(), values=np.full((60, 12), np.nan)), "'f0' has no usable number in example 1"),
    ],
)
def test_unusable_examples_are_refused_by_cause(examples, message):
    with pytest.raises(ModelError, match=message):
        held_out(QUICK, examples)


def test_an_unknown_method_is_refused():
    with pytest.raises(ValidationError, match="'lda' is not one of forward"):
        EstimateSettings(regression=["lda"])
