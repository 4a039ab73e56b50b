"""The recipe `carcass` on drawn phantoms, through the commands."""

import numpy as np
import pytest
import tifffile

from inline.errors import UserError
from models.volumes.tissues import Tissue
from tests.phantoms import AIR, BONE, LEAN, draw, joint, trunk, volumes_ml, write_joint, write_scan
from tests.support import run, run_json

EVEN = 5.0 * np.arange(8)
UNEVEN = np.cumsum([0, 2, 2, 3, 5, 7, 4, 5])


def recipe(tmp_path, keys):
    (tmp_path / "own.toml").write_text(f'name = "own"\n[[steps]]\nstep = "dissect"\n{keys}\n')
    return tmp_path / "own.toml"


def dissected(folder, model="carcass", *options):
    [result] = run_json("inspect", model, folder, *options)
    return result["measurements"]


def assert_within_1_pct(measured, discs, length_mm):
    """Of a tissue that the phantom lacks, a thousandth of its volume may be found."""
    true_ml = volumes_ml(discs, length_mm)
    for name, ml in true_ml.items():
        assert abs(measured[name] - ml) <= (ml / 100 or sum(true_ml.values()) / 1000), name


@pytest.mark.parametrize(
    ("discs", "table_mm", "tilt_deg", "pixel_mm"),
    [
        (joint(), EVEN, 0, (1.2, 1.2)),
        (joint(fat_mm=8), EVEN, -20, (1.2, 1.2)),
        (joint(fat_mm=35), UNEVEN, 0, (1.1, 1.4)),
        (joint(), UNEVEN, 18.5, (1.2, 1.2)),
        (trunk(), EVEN, 0, (1.2, 1.2)),
        (trunk(), UNEVEN, 25, (1.2, 1.2)),
    ],
)
def test_volumes_are_right_within_1_pct(tmp_path, discs, table_mm, tilt_deg, pixel_mm):
    slices = [draw(discs, pixel_mm=pixel_mm, tilt_deg=tilt_deg, seed=seed) for seed in range(8)]
    write_scan(tmp_path, slices, table_mm, pixel_mm, tilt_deg)
    first_mm, *_, last_mm = np.diff(table_mm)
    length_mm = np.ptp(table_mm) + (first_mm + last_mm) / 2
    measured = dissected(tmp_path)
    assert_within_1_pct(measured, discs, length_mm)
    assert sum(measured[f"{name}_pct"] for name in ("lean", "fat", "bone", "skin")) == pytest.approx(100, abs=0.001)
    assert measured["backfat_mm"] == pytest.approx(discs[1][3] - discs[2][3], abs=1.5)


@pytest.mark.parametrize("table", [(0, 3, 100), (-0.5, 15, 500), (6, 15, 100), (6, 15, 900)])
def test_the_table_is_no_part_of_the_body(tmp_path, table):
    write_scan(tmp_path, [draw(joint(), table=table, seed=seed) for seed in range(4)])
    measured = dissected(tmp_path)
    for name in ("lean_ml", "fat_under_skin_ml", "bone_ml"):
        assert measured[name] == pytest.approx(volumes_ml(joint(), 20)[name], rel=0.01), name


def test_a_cut_face_is_no_skin_and_a_pocket_of_air_makes_no_organs(tmp_path):
    block = [
        ("lean", None, (0, 0), 110, LEAN),
        ("air", "lean", (-30, 0), 20, AIR),
        ("bone", "lean", (50, 30), 20, BONE),
    ]
    write_scan(tmp_path, [draw(block, seed=seed) for seed in range(6)])
    assert_within_1_pct(dissected(tmp_path), block, 30)


@pytest.mark.parametrize(("head_is", "kept"), [("last", slice(0, 6)), ("first", slice(2, 8))])
def test_the_head_is_removed_and_the_labels_have_a_page_a_slice(tmp_path, head_is, kept):
    write_joint(tmp_path / "1.2.3", count=8)
    own = recipe(tmp_path, f'head_pct = 25\nhead_is = "{head_is}"')
    measured = dissected(tmp_path / "1.2.3", own, "--labels", tmp_path / "out")
    labels = tifffile.imread(tmp_path / "out" / "1.2.3.tif")
    assert np.flatnonzero(labels.any(axis=(1, 2))).tolist() == list(range(8))[kept]
    assert (labels == Tissue.lean).sum() * 1.2 * 1.2 * 5 / 1000 == pytest.approx(measured["lean_ml"], rel=1e-4)


def test_the_paper_s_distances_are_a_setting(tmp_path):
    write_joint(tmp_path / "scan", fat_mm=35)
    measured = dissected(tmp_path / "scan", recipe(tmp_path, 'method = "distances"\nremove_organs = false'))
    assert measured["fat_under_skin_ml"] == pytest.approx(np.pi * (125**2 - 97.5**2) * 20 / 1000, rel=0.03)


def test_a_surface_passes_through_its_corrections(tmp_path):
    write_scan(tmp_path / "scan", [draw(trunk(), seed=seed) for seed in range(8)])

    def labels_around_the_point():
        run("inspect", "carcass", tmp_path / "scan", "--labels", tmp_path)
        return tifffile.imread(tmp_path / "scan.tif")[3, 110, [95, 103]].tolist()

    assert labels_around_the_point() == [Tissue.organs, Tissue.organs]
    (tmp_path / "scan" / "corrections.csv").write_text("surface,slice,x,y\nWall,4,99,110\n")
    assert labels_around_the_point() == [Tissue.lean, Tissue.organs]

    (tmp_path / "scan" / "corrections.csv").write_text("surface,slice,x,y\nwall,4,45,128\nfat,4,80,128\n")
    assert run_json("inspect", "carcass", tmp_path / "scan")[0]["verdict"] == "manual"
    (tmp_path / "scan" / "corrections.csv").write_text("surface,slice,x,y\nwall,9,45,128\n")
    assert "a slice from 1 to 8" in run("inspect", "carcass", tmp_path / "scan", status=1).stderr


def in_a_round_view(values, radius_px):
    """Padded with the value of air, as unsigned data is."""
    return np.where(np.hypot(*(np.indices(values.shape) - 127.5)) < radius_px, values, -1024)


OFF_CENTRE = np.roll(draw(joint()), 25, axis=1)


def test_a_belly_beside_a_ham_is_no_table(tmp_path):
    ham = draw([("lean", None, (0, -60), 70, LEAN)])
    ham[170:194, 10:246], ham[179:185, 10:246] = -100, LEAN
    write_scan(tmp_path, [ham] * 4)
    assert dissected(tmp_path)["fat_ml"] == pytest.approx(18 * 236 * 1.2**2 * 20 / 1000, rel=0.01)


def test_a_marbled_cut_with_a_hole_has_no_organs_and_a_sawn_bone_keeps_its_marrow(tmp_path):
    holed = draw([*joint(), ("air", "lean", (-20, 40), 16, AIR)])
    holed[:, ::20][holed[:, ::20] > 30] = -100
    write_scan(tmp_path / "holed", [holed] * 6)
    assert dissected(tmp_path / "holed")["organs_ml"] == 0
    sawn = draw(joint())
    sawn[:, 145:] = AIR
    write_scan(tmp_path / "sawn", [sawn] * 4)
    assert dissected(tmp_path / "sawn")["bone_ml"] == pytest.approx(volumes_ml(joint(), 20)["bone_ml"] / 2, rel=0.05)


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (draw(joint(), size=160), "cut_off"),
        (in_a_round_view(OFF_CENTRE, 100), "cut_off"),
        (draw(joint(), table=(-1, 12, 100)), "cut_off"),
        (draw([]), "empty"),
        (draw([(None, None, (0, 0), 50, AIR)], table=(0, 12, 100)), "empty"),
    ],
)
def test_what_is_not_one_whole_body_never_passes(tmp_path, values, code):
    write_scan(tmp_path / "scan", [values] * 2)
    (tmp_path / "limits.toml").write_text("[limits.all]\nlean_pct = { min = 0 }\n")
    [result] = run_json("inspect", "carcass", tmp_path / "scan", "--limits", tmp_path / "limits.toml")
    assert (result["verdict"], result["reason_code"]) == ("manual", code)


def small_joint(folder, lean_mm, fat_mm, lean_hu=LEAN, **tags):
    discs = [(None, None, (0, 0), lean_mm + fat_mm, -100), (None, None, (0, 0), lean_mm, lean_hu)]
    slices = [draw(discs, size=64, pixel_mm=(3, 3), seed=round(10 * lean_mm) + seed) for seed in range(2)]
    write_scan(folder, slices, pixel_mm=(3, 3), **tags)


def test_dissection_weights_are_learned_from_absolute_volumes(tmp_path):
    rng = np.random.default_rng(0)
    rows = ["image,meat_kg"]
    for number, lean_mm in enumerate(rng.uniform(40, 70, 16)):
        small_joint(tmp_path / f"ham{number}", lean_mm, rng.uniform(8, 20))
        rows.append(f"ham{number},{1.06 * np.pi * lean_mm**2 * 10 / 1e6}")
    (tmp_path / "samples.csv").write_text("\n".join(rows))
    [figures] = run_json("train", "carcass", tmp_path, "-o", tmp_path / "m", "--target", "meat_kg")
    assert figures["validation"]["rmse"] < figures["validation"]["baseline_rmse"] / 10
    assert run_json("evaluate", tmp_path / "m", tmp_path)[0]["rmse"] < 0.003

    small_joint(tmp_path / "new", 55, 12)
    assert dissected(tmp_path / "new", tmp_path / "m")["meat_kg"] == pytest.approx(0.1007, rel=0.03)
    small_joint(tmp_path / "softer", 55, 12, KVP=80)
    assert run_json("inspect", tmp_path / "m", tmp_path / "softer")[0]["reason_code"] == "unlike_training"


def test_a_second_energy_tells_fat_in_the_muscle_from_a_less_dense_muscle(tmp_path):
    rng = np.random.default_rng(1)
    rows = ["image,imf_pct"]
    for number in range(20):
        fat_pct, density_hu, lean_mm = rng.uniform(1, 6), rng.uniform(52, 68), rng.uniform(55, 70)
        for tube_kv, fat_hu in ((140, -90), (80, -240)):
            small_joint(tmp_path / f"{number}", lean_mm, 10, density_hu + fat_pct / 100 * (fat_hu - 60), KVP=tube_kv)
        rows.append(f"{number},{fat_pct}")
    (tmp_path / "samples.csv").write_text("\n".join(rows))
    steps = '[[steps]]\nstep = "hounsfield_histogram"\ntissues = ["lean"]\nlow_hu = 10\nrelative = true\n'
    own = recipe(tmp_path, f'{steps}[estimate]\nregression = ["pls"]')
    [figures] = run_json("train", own, tmp_path, "-o", tmp_path / "m", "--target", "imf_pct")
    assert {name.split("_")[1] for name in figures["features"]} == {"140kv", "80kv"}
    assert figures["validation"]["rmse"] < figures["validation"]["baseline_rmse"] / 2


def test_only_a_recipe_that_needs_no_samples_is_trained_without_any(tmp_path):
    write_joint(tmp_path / "scan")
    run("train", "carcass", "-o", tmp_path / "m")
    assert dissected(tmp_path / "scan", tmp_path / "m") == dissected(tmp_path / "scan")
    with pytest.raises(UserError, match="needs samples"):
        run("train", "meat", "-o", tmp_path / "m")
