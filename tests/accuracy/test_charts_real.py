"""Control charts against published examples and the Tennessee Eastman plant."""

import numpy as np
import pytest

from models.charts import textbook
from models.charts.monitor import learn_baseline

FAULTS = (1, 4, 5, 6, 8, 10, 11, 13, 14, 18, 19, 21)


def book(shared_data, name, columns):
    return np.loadtxt(shared_data / "spc-textbook" / f"{name}.csv", delimiter=",", skiprows=1, usecols=columns)


def plant(shared_data, name):
    return np.loadtxt(shared_data / "tennessee-eastman" / f"{name}.dat.gz")


def signals(flags):
    return (np.flatnonzero(flags) + 1).tolist()


def test_published_ewma_and_cusum(shared_data):
    rings = book(shared_data, "pistonrings", 0).reshape(40, 5)
    centre, sigma = rings[:25].mean(), np.ptp(rings[:25], axis=1).mean() / 2.326 / 5**0.5
    assert centre + 3 * sigma * textbook.ewma_sigma(0.2) == pytest.approx(74.00555, abs=1e-5)
    z = (rings.mean(axis=1) - centre) / sigma
    assert signals(abs(textbook.ewma(z, 0.2)) > 2.7 * textbook.ewma_sigma(0.2)) == [35, 37, 38, 39, 40]
    sums = np.zeros(2)
    assert signals([(sums := textbook.cusum_step(sums, row)).max() > 5 for row in z]) == [37, 38, 39, 40]


def test_the_published_t2_limit_for_a_new_row():
    assert textbook.t2_limit(25, 8, 0.001) == pytest.approx(70.02943)


def test_tennessee_eastman_reference_figures(shared_data):
    normal = plant(shared_data, "d00").T
    centre, scale = normal.mean(axis=0), normal.std(axis=0, ddof=1)
    variances, axes = textbook.principal_axes((normal - centre) / scale)
    limits = textbook.t2_limit(500, 11, 0.01), 41.688  # the published limit on Q
    assert limits[0] == pytest.approx(25.690, abs=1e-3)

    def flags(name):
        z = (plant(shared_data, name) - centre) / scale
        return np.column_stack([textbook.t2(z, variances[:11], axes[:, :11]), textbook.q(z, axes[:, :11])]) > limits

    assert flags("d00_te").sum(axis=0).tolist() == [16, 68]
    for fault, shares in {"04": (0.087, 0.996), "10": (0.401, 0.562), "19": (0.011, 0.364)}.items():
        assert flags(f"d{fault}_te")[160:].mean(axis=0) == pytest.approx(shares, abs=1e-3)


def test_tennessee_eastman_faults_are_caught_with_few_false_alarms(shared_data):
    baseline = learn_baseline([f"x{at}" for at in range(52)], plant(shared_data, "d00").T, 0.01)
    false = np.mean(baseline.scores(plant(shared_data, "d00_te")) > 1)
    caught = [np.mean(baseline.scores(plant(shared_data, f"d{fault:02}_te"))[160:] > 1) for fault in FAULTS]
    print(f"false alarms {false:.1%}, caught {np.mean(caught):.1%}, least {min(caught):.1%}")
    assert false <= 0.03
    assert np.mean(caught) >= 0.85
