"""Recipes with an estimator, on real data, through the commands."""

import csv

import numpy as np
import PIL.Image
import pytest

from inline.errors import UserError
from inline.files.tables import write_table
from tests.support import run, run_json


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def save(path, rows):
    write_table(path, list(rows[0]), [[str(cell) for cell in row.values()] for row in rows])
    return path


def validation(*arguments):
    figures = run_json("train", *arguments)[0]["validation"]
    print({name: value for name, value in figures.items() if name not in ("per_sample", "confusion")})
    return figures


def test_fat_from_tecator_spectra(shared_data, tmp_path):
    table, model, report = shared_data / "tecator" / "tecator.csv", tmp_path / "m", tmp_path / "report.html"
    figures = validation("moisture", table, "-o", model, "--target", "fat", "--features", "x_*", "--report", report)
    assert figures["rmse"] <= 1.5
    assert 90 <= figures["interval_coverage_pct"] <= 99
    assert figures["beats_baseline"]
    assert report.read_text().count('"tecator.csv:') == 2 * 133  # predicted against measured, and the residuals
    assert run_json("evaluate", model, table)[0]["rmse"] < 1.5

    ordinary, *_ = rows = rows_of(table)[:3]
    rows[1] |= {"x_050": 9}
    rows[2] |= {"x_050": ""}
    first, *others = run_json("inspect", model, save(tmp_path / "new.csv", rows))
    estimate = first["measurements"]
    assert estimate["fat_low"] < estimate["fat"] < estimate["fat_high"]
    assert estimate["fat"] == pytest.approx(float(ordinary["fat"]), abs=3)
    assert [(row["verdict"], row["measurements"]) for row in others] == 2 * [("manual", {})]
    assert (
        "has 3 bands, but the model has 100"
        in run("inspect", model, shared_data / "sieved-sand/sand_355um.jpg", status=1).stderr
    )


def test_soil_moisture_by_day_is_reported_as_poor(shared_data, tmp_path):
    rows = [row | {"group": row["datetime"][:10]} for row in rows_of(shared_data / "soil-moisture/soil_moisture.csv")]
    options = ["-o", tmp_path / "m", "--target", "soil_moisture", "--features", "[4-9]*"]
    figures = validation("moisture", save(tmp_path / "soil.csv", rows[::3]), *options)
    assert figures["folds"] == 3
    assert figures["rmse"] > 1.5
    assert not figures["beats_baseline"]


@pytest.mark.parametrize("has_its_times", [True, False])
def test_soil_moisture_without_groups_is_not_flattered_by_near_copies(shared_data, tmp_path, has_its_times):
    rows = rows_of(shared_data / "soil-moisture/soil_moisture.csv")[::3]
    if has_its_times:  # then the order of the rows does not matter
        rows = list(np.random.default_rng(0).permutation(rows))
    else:
        rows = [row | {"datetime": ""} for row in rows]
    options = ["-o", tmp_path / "m", "--target", "soil_moisture", "--features", "[4-9]*"]
    figures = validation("moisture", save(tmp_path / "soil.csv", rows), *options)
    assert figures["rmse"] > 1.5
    assert not (has_its_times and figures["beats_baseline"])


@pytest.mark.parametrize("recipe", ["moisture", "aggregate", "lean"])
def test_no_recipe_beats_the_mean_on_shuffled_targets(shared_data, tmp_path, recipe):
    rows = rows_of(shared_data / "tecator" / "tecator.csv")[:60]
    shuffled = np.random.default_rng(0).permutation([row["fat"] for row in rows])
    table = save(tmp_path / "t.csv", [row | {"value": fat} for row, fat in zip(rows, shuffled, strict=True)])
    assert not validation(recipe, table, "-o", tmp_path / "m", "--features", "x_0?0")["beats_baseline"]


def test_textures_leaving_one_scale_out(shared_data, tmp_path):
    images = sorted((shared_data / "kth-tips").glob("*/*.png"))
    save(tmp_path / "samples.csv", [{"image": p, "label": p.parent.name, "group": scale_of(p)} for p in images])
    figures = validation("aggregate", tmp_path, "-o", tmp_path / "m")
    assert figures["folds"] == 3
    assert figures["accuracy_pct"] >= 88  # wavelets alone give 86


def scale_of(path):
    return path.stem.split("scale")[1].lstrip("_")[0]


def test_a_model_of_three_sieved_sands_passes_no_size_between_them(shared_data, tmp_path):
    rows = []
    for size_um in (355, 710, 1400):
        with PIL.Image.open(shared_data / "sieved-sand" / f"sand_{size_um}um.jpg") as photo:
            for left in range(0, 1024, 256):
                for top in (0, 384, 768):
                    photo.crop((left, top, left + 256, top + 256)).save(
                        name := tmp_path / f"{size_um}_{left}_{top}.png"
                    )
                    rows.append({"image": name, "value": size_um})
    save(tmp_path / "samples.csv", rows)
    figures = validation("aggregate", tmp_path, "-o", tmp_path / "m")
    assert (figures["folds"], figures["beats_baseline"]) == (3, False)  # two photos cannot foretell the third

    with PIL.Image.open(shared_data / "sieved-sand" / "sand_710um.jpg") as photo:
        for size_um in (500, 1000):
            side = round(256 * 710 / size_um)
            photo.resize((256, 256), box=(100, 260, 100 + side, 260 + side)).save(tmp_path / f"as_{size_um}.png")
    (tmp_path / "limits.toml").write_text("[limits.all]\nvalue = { min = 600, max = 850 }")
    between = (tmp_path / "as_500.png", tmp_path / "as_1000.png")
    finer, coarser = run_json("inspect", tmp_path / "m", *between, "--limits", tmp_path / "limits.toml")
    print(finer["measurements"], coarser["measurements"])
    assert finer["measurements"]["value"] < 710 < coarser["measurements"]["value"]
    assert finer["reason_code"] == coarser["reason_code"] == "too_close_to_limit"

    PIL.Image.fromarray(np.indices((256, 256, 3))[0].astype(np.uint8) // 16 % 2 * 200).save(tmp_path / "stripes.png")
    assert run_json("inspect", tmp_path / "m", tmp_path / "stripes.png")[0]["reason_code"] == "unlike_training"


def test_a_table_without_a_target_says_what_to_add(shared_data, tmp_path):
    with pytest.raises(UserError, match="--target"):
        run("train", "moisture", shared_data / "tecator" / "tecator.csv", "-o", tmp_path / "m")
