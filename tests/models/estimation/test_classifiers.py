from itertools import combinations

import numpy as np
import pytest
from scipy.stats import multivariate_normal, ttest_ind
from sklearn.svm import SVC

from models.estimation import classification, subsets
from models.estimation.estimator import fit
from models.estimation.examples import Examples
from models.estimation.scaling import within_classes
from models.estimation.separation import separation
from models.estimation.settings import EstimateSettings

METHODS = ["svm", "quadratic", "wilks", "dummy_net", "formed_svm"]


def blobs(classes=3, rows=60, columns=10, gap=4.0, seed=0):
    y = np.arange(rows) % classes
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    values[np.arange(rows), y] += gap
    return values, y


def standard(values):
    return (values - values.mean(0)) / values.std(0)


def examples(values, y):
    return Examples([f"f{n}" for n in range(values.shape[1])], values, [f"c{code}" for code in y], None)


@pytest.mark.parametrize("method", METHODS)
def test_a_method_learns_within_max_features_and_refuses_a_missing_number(method):
    values, y = blobs()
    values[:, 8], values[:, 9] = 1, values[:, 0]
    estimator = fit(EstimateSettings(classification=[method], max_features=4), examples(values, y), 0)
    assert len(estimator.features) <= 4
    assert estimator.contributions[0][0] in {"f0", "f1", "f2", "f9"}
    fresh, y = blobs(seed=1)
    fresh[:, 9], fresh[0] = fresh[:, 0], np.nan
    found = estimator.predict(fresh[:, [int(name[1:]) for name in estimator.inputs]])
    assert (found.label[0], found.unlike[0], found.confidence[0]) == ("", True, 0)
    assert np.mean(np.array(found.label) == examples(fresh, y).targets) > 0.9
    assert 0.8 < np.median(found.confidence) <= 1


@pytest.mark.parametrize("classes", [2, 5])
def test_the_stored_machine_answers_as_scikit_learn_does(classes):
    (z, y), (fresh, _) = blobs(classes, gap=2), blobs(classes, gap=2, seed=1)
    scores = next(classification.svm(z, y, 10)).form.predict(fresh)
    clear = scores.max(1) > 0.5  # one class beats every other
    assert clear.mean() > 0.9
    assert (scores.argmax(1) == SVC(C=10, gamma=0.01).fit(z, y).predict(fresh))[clear].all()


def test_quadratic_finds_classes_that_differ_only_in_spread_and_gives_their_posterior():
    values, y = blobs(2, rows=200, gap=0)
    values[y == 1, 3] *= 5
    values[y == 1, 6] *= 5
    z = standard(values)
    _, form, columns, _ = list(classification.quadratic(z, y, 2))[-1]
    assert set(columns) == {3, 6}
    z = z[:, columns]
    own = np.array([np.cov(z[y == code].T) for code in (0, 1)])
    own = 0.9 * own + 0.1 * own.mean(0) + subsets.RIDGE * np.eye(2)
    density = np.array([multivariate_normal(z[y == code].mean(0), own[code]).pdf(z) for code in (0, 1)])
    assert form.predict(z) == pytest.approx((density / density.sum(0)).T)


def test_dropping_undoes_a_first_choice_that_a_pair_makes_needless():
    values, y = blobs(2, rows=400, columns=3, gap=0)
    values[:, 0] += 1.2 * y
    values[:, 1] = values[:, 2] + 0.1 * values[:, 1] + y
    first, second = subsets.add_two_drop_one(standard(values), y, 2)
    assert (set(first), set(second)) == ({0}, {1, 2})


@pytest.mark.parametrize("columns", [6, 12])
def test_searches_agree_with_their_criteria_written_out(columns):
    values, y = blobs(columns=columns, gap=1)
    z = standard(values + values[:, ::-1] / 2)

    def unexplained(subset):
        picked = z[:, list(subset)]
        return np.linalg.solve(picked.T @ picked, within_classes(picked, y).T @ picked)

    *_, before, after = subsets.by_wilks(z, y, 4)
    rivals = [{*before, added} for added in range(columns) if added not in before]
    assert set(after) == min(rivals, key=lambda subset: np.linalg.det(unexplained(subset)))
    *_, before, after = subsets.by_trace(z, y, 4)
    rivals = [set(subset) for subset in combinations(range(columns), 4) if columns == 6 or set(before) < set(subset)]
    assert set(after) == min(rivals, key=lambda subset: np.trace(unexplained(subset)))


def test_preferring_accuracy_spends_features_on_a_lower_error():
    values, y = blobs(2, rows=200, columns=20, gap=0)
    table = examples(values + 0.4 * y[:, None], y)  # every feature helps a little
    sparse, accurate = (
        fit(EstimateSettings(classification=["wilks"], prefer=prefer), table, 0).comparison[0]
        for prefer in ("sparse", "accurate")
    )
    assert accurate["error"] < sparse["error"]
    assert accurate["features"] > sparse["features"]


def test_separation_on_one_feature_is_the_t_test_and_on_too_many_is_not_defined():
    values, y = blobs(2, rows=10, gap=1)
    table, test = examples(values, y), ttest_ind(values[y == 0, 0], values[y == 1, 0])
    [row] = separation(table, ["f0"])
    assert (row["t2"], row["p"]) == pytest.approx((test.statistic**2, test.pvalue))
    assert row["mahalanobis"] == pytest.approx(abs(test.statistic) * 0.4**0.5)
    assert "not defined" in separation(table, table.names)[0]
