"""How much a product is expected to vary."""

import numpy as np
import pytest

from models.pixels.identify_product import LEAST_SPREAD, _usual_distances


def test_examples_given_twice_do_not_narrow_a_product():
    histograms, codes = np.random.default_rng(0).random((8, 24), np.float32), np.repeat([0, 1], 4)
    once, repeated = _usual_distances(histograms, codes), [*range(8), 4, 5]
    assert _usual_distances(histograms[repeated], codes[repeated]) == once
    only_copies = [0, 1, 2, 3, 4, 4, 4]
    assert _usual_distances(histograms[only_copies], codes[only_copies])[1] == pytest.approx(LEAST_SPREAD)
