"""A small study whose truth is known: discs of two tissues on a belt, and a table of spectra."""

import numpy as np
import PIL.Image
import pytest

import inline
from inline.files.tables import write_table
from tests.spectral_study import NM, RECIPE, disc, spectra_of


@pytest.fixture(scope="session")
def discs(made_once):
    def fill(folder):
        rng = np.random.default_rng(0)
        for day in range(3):
            cube, classes = disc(rng)
            inline.write_image(folder / f"day{day}.tif", inline.read_image(cube, NM))
            PIL.Image.fromarray(classes).save(folder / f"day{day}.png")
        rows = [(f"day{day}.tif", f"day{day}.png", "=1+1", str(-day)) for day in range(3)]
        write_table(folder / "samples.csv", ("image", "mask", "note", "fat_pct"), rows)
        (folder / "classes.csv").write_text("name,color\nbackground,0\nmeat,1\nfat,2\n")

    return made_once("discs", fill)


@pytest.fixture(scope="module")
def model(discs):
    return inline.train("meat", discs)


@pytest.fixture
def table(tmp_path):
    water = np.random.default_rng(1).uniform(10, 30, 80)
    spectra = spectra_of(water, np.random.default_rng(2))
    kinds = np.where(water > 20, "wet", "dry")
    rows = np.column_stack([water, kinds, spectra]).tolist()
    write_table(tmp_path / "spectra.csv", ("water_pct", "kind", *(f"{nm} nm" for nm in NM)), rows)
    return tmp_path / "spectra.csv"


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "water.toml").write_text(RECIPE)
    return tmp_path / "water.toml"
