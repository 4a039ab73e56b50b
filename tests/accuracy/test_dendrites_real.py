"""The `dendrites` recipe on real drops."""

from tests.support import run_json


def test_salts_are_named_by_the_default_recipe(shared_data, tmp_path):
    drops, model = shared_data / "salt-drops", tmp_path / "m"
    assert run_json("train", "dendrites", drops, "-o", model)[0]["validation"]["accuracy_pct"] >= 75  # five folds
    [result] = run_json("inspect", model, min((drops / "NH4Cl").iterdir()))
    assert (result["label"], result["measurements"]["object_count"]) == ("NH4Cl", 1)
