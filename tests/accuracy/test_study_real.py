"""A spectral study on real data: the tutorial, bands, maps, colour, and other instruments' files."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import inline
from inline.config.folder import StationFolder
from inline.files.tables import read_table
from tests.support import code_blocks, page, run, run_json

TECATOR_NM = range(850, 1050, 2)
SALAMI_VISIBLE_NM = (410, 438, 450, 468, 502, 519, 572, 591, 625, 639, 653, 695)


def test_the_tutorial_prints_what_it_says(shared_data, tmp_path):
    (tmp_path / "salami").mkdir()
    for file in (shared_data / "salami").glob("[ma]*_day*"):
        (tmp_path / "salami" / file.name).symlink_to(file)
    text = page("study/tutorial.md")
    [python] = code_blocks(text, "python")
    script = "".join(code_blocks(text, "sh")) + f"python <<'END'\n{python}END\n"
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed = subprocess.check_output(["bash", "-e", "-c", script], cwd=tmp_path, env=environment, text=True)

    lines = printed.splitlines()
    measured = dict(line.split(": ") for line in lines if "(%): " in line)
    assert float(measured["Product pixels right (%)"]) >= 98
    assert float(measured["Samples that would be manual (%)"]) == 0
    promised = [line for block in code_blocks(text, "text") for line in block.splitlines() if "(%): " not in line]
    assert [line for line in promised if line not in lines] == []
    assert "wavelength_nm = 519" in StationFolder(tmp_path / "line1").config.read_text()
    assert len(read_table(tmp_path / "slices.csv").numbers("fat_955nm")) == 3


def test_eight_filters_give_tecator_s_fat(shared_data):
    wavelengths = ",".join(map(str, TECATOR_NM))
    table = shared_data / "tecator" / "tecator.csv"
    [study] = run_json("bands", table, "--target", "fat", "--count", 8, "--width-nm", 10, "--wavelengths", wavelengths)
    assert len(study["bands_nm"]) == len(study["counts"]) == 8
    assert np.diff(study["bands_nm"]).min() >= 10
    assert study["error"] < 2


def test_a_map_of_spectra_that_were_left_out_has_their_mean_inside_its_interval(shared_data, tmp_path):
    header, *rows = (shared_data / "tecator" / "tecator.csv").read_text().splitlines()
    (tmp_path / "most.csv").write_text("\n".join([header, *(row for place, row in enumerate(rows) if place % 4)]))
    (tmp_path / "fat.toml").write_text('name = "fat"\n[estimate]\nregression = ["kernel"]\nscalings = ["snv"]')
    model = inline.train(tmp_path / "fat.toml", tmp_path / "most.csv", target="fat", features="x_*")
    left_out = np.loadtxt(rows[::4], delimiter=",")
    inspection = model.inspect(np.tile(left_out[:, 4:], (10, 1, 1)))
    assert np.sqrt(np.nanmean((inspection.prediction_map.values - left_out[:, 2]) ** 2)) < 1.5
    values = inspection.result.measurements
    assert values["fat_low"] < left_out[:, 2].mean() < values["fat_high"]


@pytest.mark.parametrize(
    ("wavelengths", "most"),
    [(range(400, 701, 10), 0.5), (SALAMI_VISIBLE_NM, 3), ((400, 442, 500, 550, 600, 647, 700), 3)],
)
def test_the_chart_s_colours_are_as_near_as_is_stated(shared_data, wavelengths, most):
    spectra = np.loadtxt(shared_data / "colour-chart" / "patch_spectra.csv", delimiter=",", skiprows=1)
    at_the_bands = spectra[np.array(wavelengths) - 380, 1:].T
    known = read_table(shared_data / "colour-chart" / "lab.csv")
    truth = np.column_stack([known.numbers(f"d65_2_{axis}") for axis in "lab"])
    patches = [np.tile(spectrum, (40, 40, 1)) for spectrum in at_the_bands]
    results = [inline.load_model("color").inspect(patch, wavelengths=wavelengths).result for patch in patches]
    value, low, high = (
        np.array([[result.measurements[f"{axis}_star{end}"] for axis in "lab"] for result in results])
        for end in ("", "_low", "_high")
    )
    delta_e = np.linalg.norm(value - truth, axis=1).mean()
    assert delta_e < most
    assert delta_e == pytest.approx(inline.cielab(at_the_bands, wavelengths)[1], rel=0.4)
    assert np.mean((low < truth) & (truth < high)) > 0.9


def test_videometer_files_give_what_their_maker_s_reader_gives(shared_data):
    folder = shared_data / "spectral-formats" / "hips"
    expected = read_table(folder / "expected_values.csv")
    images = {name: inline.read_image(folder / name) for name in set(expected.texts("file"))}
    columns = np.column_stack([expected.numbers(name) for name in expected.columns[1:]])
    for name, (band, *values) in zip(expected.texts("file"), columns, strict=True):
        plane, nm = images[name].data[int(band)], images[name].wavelengths_nm[int(band)]
        assert [nm, plane.min(), plane.mean(), plane.max(), plane[1, 2]] == pytest.approx(values, abs=1e-4)
    assert (len(images), images["washer_blob.hips"].mm_per_px) == (4, 0.03)


def test_a_line_scan_gives_the_known_medians(shared_data, tmp_path):
    scan, white, dark = (
        shared_data / "linescan-white-dark" / f"{kind}CORE_XYZ.tif" for kind in ("", "WHITEREF_", "DARKREF_")
    )

    def cube(*options):
        run("calibrate", "--white", white, "--black", dark, *options, "-o", tmp_path / "c.calibration")
        run("rectify", scan, "--calibration", tmp_path / "c.calibration", "-o", tmp_path / "cube.tif")
        return inline.read_image(tmp_path / "cube.tif").data

    # The known medians include the columns in which the white is saturated.
    whole, masked = cube("--keep-saturated"), cube()
    assert np.median(whole, axis=(1, 2)) == pytest.approx(
        [0.122, 0.129, 0.131, 0.131, 0.131, 0.136, 0.146, 0.148], abs=0.0005
    )
    is_saturated = (inline.read_image(white).data[:, :, 88:1287] == 4095).any(axis=1, keepdims=True)
    assert np.array_equal(masked, np.where(is_saturated, np.nan, whole), equal_nan=True)
