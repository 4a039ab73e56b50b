"""A model of a table of spectra, on cubes."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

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
    assert result["map"]["pixels"] == RAMP.size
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


def test_a_part_is_not_judged_by_the_few_pixels_that_are_valid_or_known(water, tmp_path):
    (limits := tmp_path / "limits.toml").write_text("[limits.all]\nwater_pct = { max = 18 }")
    saturated, nearly_empty = spectra_of(RAMP, np.random.default_rng(0)), np.zeros((*RAMP.shape, len(NM)))
    nearly_empty[:2, :3] = saturated[:2, :3]
    saturated[:, 20:, 3] = np.nan
    inspection = water.inspect(saturated, limits=limits)
    assert inspection.result.reason_code == "too_many_unknown"
    assert inspection.prediction_map.summary()["unlike_pct"] >= 60
    assert water.inspect(nearly_empty, limits=limits).result.reason_code == "unlike_training"


def test_other_wavelengths_are_interpolated_if_they_lie_close_and_otherwise_refused(water):
    cube = spectra_of(RAMP, np.random.default_rng(0))
    with pytest.raises(inline.UserError, match="needs a band at 400"):
        water.inspect(cube, wavelengths=np.add(NM, 3))
    dense_nm = np.arange(397, 975, 4)
    dense = CubicSpline(NM, cube, axis=2)(dense_nm)
    assert water.inspect(dense, wavelengths=dense_nm).prediction_map.values == pytest.approx(
        water.inspect(cube).prediction_map.values, abs=0.02, nan_ok=True
    )


def test_spectra_in_an_array_are_estimated_one_by_one(water):
    spectra = spectra_of([12, 27], np.random.default_rng(0))
    assert [one.result.measurements["water_pct"] for one in water.inspect_each(spectra)] == pytest.approx(
        [12, 27], abs=1
    )
    with pytest.raises(inline.UserError, match="use `inspect_each`"):
        water.inspect(spectra)
