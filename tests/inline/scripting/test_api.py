"""`import inline`, held against the commands."""

import re
import subprocess
import sys

import numpy as np
import pytest

import inline
from inline.files.tables import read_table
from tests.spectral_study import FAT, NM, disc
from tests.support import page, run, run_json


def test_importing_loads_no_library_and_every_name_is_there_and_documented():
    loaded = subprocess.check_output([sys.executable, "-c", "import inline, sys; print(*sys.modules)"], text=True)
    assert not {"numpy", "pydantic", "cv2"} & set(loaded.split())
    assert [getattr(inline, name).__name__ for name in inline.__all__] == inline.__all__
    assert [name for name in inline.__all__ if name not in page("study/python.md")] == []
    assert not hasattr(inline, "trian")


def test_a_model_and_its_results_are_those_of_the_commands(model, discs, tmp_path):
    [trained] = run_json("train", "meat", discs, "-o", tmp_path / "a.model")
    model.save(tmp_path / "b.model")
    assert trained["id"] == model.id == inline.load_model(tmp_path / "b.model").id
    assert trained["validation"] == model.figures["validation"]
    [printed] = run_json("inspect", tmp_path / "b.model", discs / "day1.tif")
    image = inline.read_image(discs / "day1.tif")
    for source in (discs / "day1.tif", str(discs / "day1.tif"), image, image.data, image.data.transpose(1, 2, 0)):
        assert model.inspect(source).result.measurements == printed["measurements"]
    assert model.evaluate(discs)["pixel_accuracy_pct"] == 100


def test_masks_and_spectra_are_those_of_the_scene(model):
    cube, classes = disc(np.random.default_rng(7))
    cube[40:52, 30:42] = np.linspace(0.8, 0.1, len(NM))
    inspection = model.inspect(cube)
    assert np.array_equal(inspection.mask(" Fat"), classes == 2)
    assert inspection.mask("unknown")[41:51, 31:41].all()
    assert inspection.mask("foreign")[46, 36]
    assert not inspection.mask("product")[46, 36]
    assert inspection.spectrum("fat") == pytest.approx(FAT, abs=0.001)
    assert inspection.result.verdict == "manual"
    with pytest.raises(inline.UserError, match="has background, meat, fat"):
        inspection.mask("bone")


def test_mistakes_have_the_messages_of_the_commands(model, discs, tmp_path):
    model.save(tmp_path / "a.model")
    np.save(tmp_path / "few.npy", np.ones((4, 30, 30), np.float32))
    said = run("inspect", tmp_path / "a.model", tmp_path / "few.npy", status=1).stderr
    assert str(tmp_path / "few.npy") in said
    with pytest.raises(inline.UserError, match=re.escape(said.removeprefix("Error: ").strip())):
        model.inspect(tmp_path / "few.npy")
    mistakes = {
        "has 4 bands": lambda: model.inspect(np.ones((4, 30, 30), np.float32)),
        "not one cube": lambda: model.inspect(np.ones(5)),
        "no list of numbers": lambda: inline.train("meat", discs, bands="470,540"),
        "no scale": lambda: inline.read_image(discs / "day1.tif", mm_per_px=0),
        "is no model": lambda: model.save(discs / "samples.csv"),
        "no name for a page": lambda: model.write_report(discs / "samples.csv"),
        "this is a dict": lambda: model.inspect(discs / "day1.tif", limits={}),
        "must be trained": lambda: inline.load_model("meat"),
        "has not been trained": lambda: inline.load_model("color").save(tmp_path / "c.model"),
        "does not keep": lambda: inline.load_model(tmp_path / "a.model").figures,
    }
    for words, mistake in mistakes.items():
        with pytest.raises(inline.UserError, match=words):
            mistake()


def test_a_notebook_gets_pictures_without_scripts_and_names_as_text(model, discs, tmp_path):
    (source := tmp_path / "<script>.tif").symlink_to(discs / "day1.tif")
    shown = model.inspect(source)._repr_html_()
    assert shown.count("<img") == 2
    assert "fat_pct" in shown
    assert "<script" not in shown + model._repr_html_()
    assert "<svg" in model._repr_html_()


def test_the_report_shows_the_samples_their_spectra_the_map_and_the_confusion(model, tmp_path):
    model.write_report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text()
    assert text.count('<img src="data:image/jpeg') == 9
    assert all(heading in text for heading in ("Mean spectra", "The Kohonen map", "Painted pixels (rows)"))
    classes = disc(np.random.default_rng(0))[1]
    assert model.figures["validation"]["pixel_confusion"]["fat"] == {"fat": 3 * (classes == 2).sum()}


def test_a_regression_has_its_bias_r2_rpd_and_the_weight_of_each_band(table, recipe, tmp_path):
    trained = inline.train(recipe, table, target="water_pct")
    validation = trained.figures["validation"]
    truth, guess = np.array([(row["truth"], row["guess"]) for row in validation["per_sample"]]).T
    assert validation["bias"] == pytest.approx(np.mean(guess - truth))
    assert validation["r2"] == pytest.approx(1 - np.sum((guess - truth) ** 2) / np.sum((truth - truth.mean()) ** 2))
    assert validation["rpd"] == pytest.approx(truth.std(ddof=1) / validation["rmse"])
    assert NM[np.argmax(trained.figures["band_weights"])] == 940
    trained.write_report(tmp_path / "report.html")
    assert all(heading in (tmp_path / "report.html").read_text() for heading in ("Residuals", "weight of each band"))


def test_features_has_each_class_s_spectrum_and_keeps_the_user_s_columns(model, discs, tmp_path):
    model.save(tmp_path / "a.model")
    run("features", tmp_path / "a.model", discs, "-o", tmp_path / "f.csv")
    exported = read_table(tmp_path / "f.csv")
    cube, classes = disc(np.random.default_rng(0))
    assert exported.numbers("meat_940nm")[0] == pytest.approx(cube[classes == 1][:, NM.index(940)].mean(), rel=1e-5)
    assert exported.numbers("940nm")[0] == pytest.approx(cube[classes > 0][:, NM.index(940)].mean(), rel=1e-3)
    assert exported.numbers("fat_pct").tolist() == [0, -1, -2]
    assert exported.numbers("measured_fat_pct")[0] == pytest.approx(
        100 * (classes == 2).sum() / (classes > 0).sum(), abs=1
    )
    assert ",'=1+1," in (tmp_path / "f.csv").read_text()

    [unpainted] = inline.features(model, discs / "day0.tif")
    assert unpainted["fat_700nm"] == pytest.approx(0.6, abs=0.001)


def test_a_recipe_gives_all_of_its_features_without_any_truth(discs, recipe):
    [row] = inline.features(recipe, discs / "day0.tif", bands=[460, 940])
    cube = inline.read_image(discs / "day0.tif").data
    assert row["band_940_mean"] == pytest.approx(cube[NM.index(940)].mean(), rel=1e-5)
    assert "ratio_460_940_p50" in row


def test_each_tissue_has_its_colour_and_a_limit_is_judged_with_the_interval(model, tmp_path):
    cube, classes = disc(np.random.default_rng(8))
    values = model.inspect(cube).result.measurements
    assert [values[f"fat_{axis}_star"] for axis in "lab"] == pytest.approx([116 * 0.6 ** (1 / 3) - 16, 0, 0], abs=0.1)
    of_the_meat, _ = inline.cielab(cube[classes == 1].mean(axis=0), NM)
    assert [values[f"meat_{axis}_star"] for axis in "lab"] == pytest.approx(of_the_meat, abs=0.1)
    assert values["meat_a_star"] > values["a_star"] > 5
    for offset, verdict in ((-8, "pass"), (-0.1, "manual"), (8, "reject")):
        (tmp_path / "limits.toml").write_text(f"[limits.all]\nmeat_a_star = {{ min = {of_the_meat[1] + offset} }}")
        assert model.inspect(cube, limits=tmp_path / "limits.toml").result.verdict == verdict


@pytest.mark.parametrize(
    ("scale", "wavelengths", "why"),
    [
        (100, NM, "from 0 to 1"),
        (-1, NM, "from 0 to 1"),
        (1, None, "wavelengths"),
        (1, range(600, 1200, 30), "mean ΔE of"),
    ],
)
def test_images_that_cannot_give_colour_give_none(scale, wavelengths, why):
    cube = scale * disc(np.random.default_rng(0))[0]
    result = inline.load_model("color").inspect(cube, wavelengths=wavelengths).result
    assert (result.verdict, result.measurements) == ("manual", {})
    assert why in result.reason


def test_counts_and_an_image_that_is_partly_saturated_pass_no_colour():
    color = inline.load_model("color")
    assert "counts" in color.inspect(np.ones((50, 50, len(NM)), np.uint16), wavelengths=NM).result.reason
    cube = disc(np.random.default_rng(0))[0]
    cube[:9, :, 4] = np.nan
    assert color.inspect(cube, wavelengths=NM).result.reason_code == "too_many_unknown"
