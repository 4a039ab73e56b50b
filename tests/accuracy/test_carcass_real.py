"""The recipe `carcass` on real CT. All of it is of people, and the torso's labels were made by a model."""

import csv

import numpy as np
import pytest
import tifffile

from inline.files.dicom_frames import ct_frames
from inline.files.scans import read_scan
from tests.ct_data import torso_figures
from tests.support import run, run_json


def test_the_organs_of_a_torso_are_removed_and_its_muscles_kept(shared_data, tmp_path):
    run("inspect", "carcass", shared_data / "ct-torso" / "dicom", "--labels", tmp_path)
    figures = torso_figures(shared_data / "ct-torso", tifffile.imread(tmp_path / "dicom.tif"))
    assert figures["organs_removed_pct"] >= 80
    assert figures["named_muscles_lost_pct"] <= 10
    assert figures["all_muscle_lost_pct"] <= 10
    assert figures["fat_under_skin_dice"] >= 0.88


def test_every_frame_has_its_expected_values(shared_data):
    folder = shared_data / "ct-dicom-variants"
    with (folder / "expected_values.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if not row["file"].endswith(("/I10", "2frames.dcm"))]
    assert len(rows) == 12
    for row in rows:
        [frame] = ct_frames(folder / row["file"])
        values = frame.hounsfield()
        expected = [int(row[name]) for name in ("min", "max", "sum", "row200_col300")]
        assert [values.min(), values.max(), values.sum(), values[200, 300]] == expected, row["file"]


@pytest.mark.parametrize(
    ("name", "gaps_mm"), [("philips_tilt", [2.3708] * 2), ("ge_tilt_uneven", [4.002, 1.081, 6.999])]
)
def test_tilted_series_have_the_gaps_between_their_planes(shared_data, name, gaps_mm):
    assert read_scan(shared_data / "ct-dicom-variants" / name).gaps_mm == pytest.approx(gaps_mm, abs=0.001)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("philips_tilt/S1000", "only a localizer"),
        ("compressed", "same position"),
        ("single/enhanced_2frames.dcm", "not Hounsfield units"),
        ("single/unknown_vr_j2k.dcm", "no thickness"),
    ],
)
def test_what_is_no_scan_is_refused(shared_data, name, words):
    assert words in run("inspect", "carcass", shared_data / "ct-dicom-variants" / name, status=1).stderr


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("STS_004", [42447, 62882, 3243]),
        ("STS_010", [27960, 47141, 4433]),
        ("STS_013", [44492, 74883, 2853]),
        ("STS_024", [29490, 45391, 2220]),
    ],
)
def test_limbs_have_their_counts_and_no_organs(shared_data, tmp_path, name, counts):
    recipe = tmp_path / "plain.toml"
    recipe.write_text(
        'name = "plain"\n[[steps]]\nstep = "dissect"\nmethod = "thresholds"\ntable_mm = 0\nmarrow_cm2 = 0'
    )
    plain, whole = (
        run_json("inspect", own, shared_data / "ct-limbs" / name)[0]["measurements"] for own in (recipe, "carcass")
    )
    volumes_ml = np.array(counts) * 0.976562**2 * 3.27 / 1000
    assert [plain[f"{tissue}_ml"] for tissue in ("fat", "lean", "bone")] == pytest.approx(volumes_ml, rel=0.001)
    assert (whole["lean_ml"], whole["organs_ml"]) == (pytest.approx(volumes_ml[1], rel=0.1), 0)
