"""The choice of bands, on spectra whose informative bands are known."""

import numpy as np
import pytest

import inline
from inline.files.spectral_columns import the_spectrum
from inline.files.tables import write_table
from models.bands.filters import Filters
from tests.spectral_study import NM
from tests.support import run, run_json


def test_it_finds_the_band_that_absorbs_and_one_to_compare_it_with(table, tmp_path):
    [study] = run_json("bands", table, "--count", 2, "--target", "water_pct", "--report", tmp_path / "b.html")
    assert 940 in study["bands_nm"]
    one, two = (count["error"] for count in study["counts"])
    assert two < 1 < 3 < one < study["baseline_error"]
    assert "Error against the number of bands" in (tmp_path / "b.html").read_text()
    assert 940 in inline.choose_bands(table, 2, target="kind").bands_nm
    assert max(inline.choose_bands(table, 2, target="water_pct", between=(400, 900)).bands_nm) <= 900


def test_choosing_among_noise_is_no_better_than_guessing(tmp_path):
    cells = np.random.default_rng(0).normal(size=(30, 61)).astype(str).tolist()
    write_table(tmp_path / "noise.csv", ["value", *map(str, range(400, 1000, 10))], cells)
    choice = inline.choose_bands(tmp_path / "noise.csv", 4, width_nm=5)
    assert choice.figures["error"] > choice.figures["baseline_error"]
    assert "no more use than guessing" in choice._repr_html_()


def test_bands_keep_a_width_apart_and_too_many_are_refused(table):
    for count in inline.choose_bands(table, 4, width_nm=100, target="water_pct").figures["counts"]:
        assert (np.diff(count["bands_nm"]) >= 100).all()
    with pytest.raises(inline.UserError, match="have room for 4"):
        inline.choose_bands(table, 5, width_nm=100, target="water_pct")


def test_a_filter_passes_half_at_half_its_width_and_never_hangs_over_the_end():
    measured_nm = np.arange(400.0, 500)
    filters = Filters.over(measured_nm, 20)
    assert (filters.centres_nm[0], filters.centres_nm[-1]) == (410, 485)
    passed = filters.weights[:, filters.centres_nm.tolist().index(450)]
    assert passed[[40, 60]] == pytest.approx(2 * [passed[50] / 2])
    assert passed.sum() == pytest.approx(1)


def test_painted_classes_are_told_apart_and_one_image_is_said_to_flatter(discs, tmp_path):
    [study] = run_json("bands", discs, "--count", 2)
    assert (study["folds"], study["counts"][1]["wrong_pct"]) == (3, {"background": 0, "meat": 0, "fat": 0})
    assert set(study["bands_nm"]) < set(NM)
    (tmp_path / "classes.csv").symlink_to(discs / "classes.csv")
    (tmp_path / "samples.csv").write_text(f"image,mask\n{discs}/day0.tif,{discs}/day0.png\n")
    assert "these figures flatter" in run("bands", tmp_path, "--count", 1).stdout


@pytest.mark.parametrize(
    ("columns", "given", "wavelengths"),
    [
        (["ph", "400", "401", "402"], None, (400, 401, 402)),
        (["r_450,5 nm", "r_460 nm", "t2"], None, (450.5, 460)),
        (["0.45", "0.55"], None, (450, 550)),
        (["x850", "x900", "d10", "d50", "d90"], (851, 899), (850, 900)),
        (["meat_450nm", "meat_460nm", "450nm", "460nm"], None, (450, 460)),
        (["red", "green"], (610, 540), (610, 540)),
    ],
)
def test_the_columns_of_a_spectrum_as_people_name_them(tmp_path, columns, given, wavelengths):
    assert the_spectrum(tmp_path, columns, given).wavelengths_nm == wavelengths


@pytest.mark.parametrize(
    ("columns", "given", "words"),
    [
        (["x_001", "x_002"], None, "--wavelengths"),
        (["x_001", "x_002", "ph"], (500,), "has 2 bands, but 1"),
        (["fat_450nm", "fat_460nm", "meat_450nm", "meat_460nm"], None, "several spectra"),
        (["450", "460"], (460, 450), "says that band 1 is 450"),
        (["ph", "weight"], None, "no spectrum"),
    ],
)
def test_columns_that_are_no_clear_spectrum_are_refused(tmp_path, columns, given, words):
    with pytest.raises(inline.UserError, match=words):
        the_spectrum(tmp_path, columns, given)


def test_a_group_of_one_row_is_not_held_out_alone(table):
    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([f"{header},group", f"{rows[0]},a", *(f"{row},b" for row in rows[1:])]))
    assert inline.choose_bands(table, 2, target="water_pct").figures["grouped_by"] is None
