"""The `colonies` recipe on real plates and species."""

import csv

import numpy as np

from tests.support import run, run_json


def test_real_plates_are_counted(shared_data, tmp_path):
    folder = shared_data / "petri-dishes"
    truth = {
        row["file"]: int(row["count"])
        for row in csv.DictReader((folder / "counted/counts.csv").read_text().splitlines())
    }
    photos = [*(folder / "counted" / name for name in truth), *folder.glob("m*/*.jpg")]
    run("train", "colonies", folder / "counted", "-o", tmp_path / "m")
    counts = [result["measurements"]["object_count"] for result in run_json("inspect", tmp_path / "m", *photos)]
    assert len(counts) == len(photos)
    assert min(counts) > 0
    assert np.median(np.abs(np.divide(counts[: len(truth)], list(truth.values())) - 1)) < 0.06


def test_colonies_names_penicillium_species_of_isolates_it_has_not_seen(shared_data, tmp_path):
    data = np.load(shared_data / "penicillium-features" / "penicillium_yes.npz")
    header = ["label", "group", *(f"f{n}" for n in range(data["X"].shape[1]))]
    rows = np.column_stack([data["species"], data["isolate"].astype(str), data["X"].astype(str)])
    np.savetxt(tmp_path / "table.csv", np.vstack([header, rows]), fmt="%s", delimiter=",")
    [report] = run_json("train", "colonies", tmp_path / "table.csv", "-o", tmp_path / "m.model")
    assert report["validation"]["folds"] == 9
    assert report["validation"]["accuracy_pct"] >= 74
    assert len(report["features"]) <= 10
    assert len(report["separation"]) == 3
