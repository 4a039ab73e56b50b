"""Cpk and Ppk, on readings whose spread is known."""

import numpy as np
import pytest

from inline.quality.capability import capability


def test_drift_lowers_ppk_and_not_cpk():
    noise = np.random.default_rng(0).normal(10, 0.5, 5000)
    assert capability(noise, 7, 12) == pytest.approx((4 / 3, 4 / 3), rel=0.04)
    cpk, ppk = capability(noise + np.linspace(-1.5, 1.5, 5000), None, 12)
    assert (cpk, ppk) == pytest.approx((4 / 3, 2 / 3), rel=0.04)
    assert capability(noise[:24], 7, 12) is None
