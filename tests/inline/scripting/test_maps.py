"""A model of a table of spectra, on cubes."""

import numpy as np
import pytest

import inline
from tests.spectral_study import NM, RECIPE, disc, spectra_of
from tests.support import run, run_json

RAMP = np.tile(np.linspace(12, 28, 50), (40, 1))


@pytest.fixture
def water(table, recipe):
    return inline.train(recipe, table, target="water_pct")


def test_every_pixel_gets_its_estimate_and_the_part_their_mean(water, tmp_path):
    cube = spectra_of(RAMP, np.random.default_rng(0))
    cube[3, 4, 5] = np.nan
    in_another_order = inline.read_image(cube[..., ::-1], NM[::-1])
    inline.write_image(tmp_path / "ramp.tif", in_another_order)
    water.save(tmp_path / "w.model")
    [result] = run_json("inspect", tmp_path / "w.model", tmp_path / "ramp.tif", "--labels", tmp_path)
    [values] = inline.read_image(tmp_path / "ramp_map.tif").data
    assert np.isnan(values[3, 4])
    assert np.sqrt(np.nanmean((values - RAMP) ** 2)) < 0.8
    assert result["map"]["mean"] == pytest.approx(20, abs=0.2) == result["measurements"]["water_pct"]
    assert result["map"]["pixels"] == RAMP.size - 1
    assert (tmp_path / "ramp_map.png").exists()
    inputs = (tmp_path / "ramp.tif", tmp_path / "ramp_map.tif")
    with pytest.raises(inline.UserError, match="over an input"):
        run("inspect", tmp_path / "w.model", *inputs, "--labels", tmp_path)


def test_noisy_pixels_are_averaged_until_they_are_like_the_table(water):
    found = water.inspect(spectra_of(RAMP, np.random.default_rng(0), noise=0.02)).prediction_map
    assert found.window_px > 1
    assert found.summary()["unlike_pct"] < 10
    assert np.sqrt(np.nanmean((found.values - RAMP) ** 2)) < 2


def test_what_is_no_product_makes_the_part_manual_and_stays_out_of_the_map(water):
    cube = spectra_of(RAMP, np.random.default_rng(0))
    cube[:3, :, NM.index(940)] = 0
    inspection = water.inspect(cube)
    assert (inspection.result.reason_code, inspection.result.measurements) == ("unlike_training", {})
    assert np.isnan(inspection.prediction_map.values[:3]).all()
    assert inspection.prediction_map.summary()["mean"] == pytest.approx(20, abs=0.3)
    assert water.inspect(-np.log10(cube + 0.01)).result.verdict == "manual"


def test_a_pixel_map_keeps_the_belt_out(table, recipe, model):
    guarded = inline.train(recipe, table, target="water_pct", pixel_map=model)
    cube, classes = disc(np.random.default_rng(0), water_pct=25)
    cube[classes == 2] = spectra_of(np.full((classes == 2).sum(), 25), np.random.default_rng(1))
    inspection = guarded.inspect(cube)
    assert inspection.result.measurements["water_pct"] == pytest.approx(25, abs=0.3)
    assert np.array_equal(inspection.prediction_map.product, classes > 0)
    assert len(list(guarded.inspect_each(table))) == 80


def test_labels_are_mapped_too(table, recipe):
    found = inline.train(recipe, table, target="kind", features="*nm").inspect(
        spectra_of(RAMP, np.random.default_rng(0))
    )
    assert found.prediction_map.labels == ["dry", "wet"]
    assert np.nanmean(found.prediction_map.values[:, :15]) == 0
    assert np.nanmean(found.prediction_map.values[:, -15:]) == 1
    assert "<img" in found._repr_html_()


def test_a_model_reads_no_cube_if_it_would_lack_a_check_or_a_feature(table, recipe):
    cube = inline.read_image(spectra_of(RAMP, np.random.default_rng(0)), NM)
    with pytest.raises(inline.UserError, match="reads no images"):
        inline.train(recipe, table, target="kind").inspect(cube)  # `water_pct` is one of its features
    recipe.write_text(
        RECIPE.replace('step = "band_statistics"', 'step = "foreign_patches"\n[[steps]]\nstep = "band_statistics"')
    )
    with pytest.raises(inline.UserError, match="reads no images"):
        inline.train(recipe, table, target="water_pct").inspect(cube)
