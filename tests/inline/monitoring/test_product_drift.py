"""Control charts over stored results."""

import numpy as np
import pytest

from inline.config.plant import DriftConfig
from inline.monitoring.product_drift import ProductDrift
from tests.support import a_result


def test_charts_survive_a_restart_and_ignore_an_unsteady_instrument(store):
    rng, config = np.random.default_rng(0), DriftConfig(baseline_parts=400)

    def run(count, mean, **fields):
        fats = rng.normal(mean, 2, count)
        store.results.add([a_result(measurements={"fat_pct": fat, "meat_pct": 100 - fat}, **fields) for fat in fats])
        drift = ProductDrift(store, config, is_grading=lambda: False)
        drift.follow()
        return drift

    assert run(450, 12).baselines()["lean trim"]["bands"]["fat_pct"][1] == pytest.approx(12, abs=0.3)
    assert not run(50, 20, steady=False).causes()
    drift = [run(1, 15) for _ in range(25)][-1]  # a restart after every box
    assert "fat_pct up" in drift.causes()["drift lean trim"].cause
    drift.set_baseline("lean trim", None, None, "eve")
    assert not run(10, 15).causes()
