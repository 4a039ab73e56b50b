"""What a release stored must open in every later one. Each released format has a small station in `formats/`."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from inline.files.recordings import read_recording
from inline.files.setup_archive import read_setup, write_setup
from inline.grading.cube import rectified
from inline.store.accounts import Accounts
from inline.store.database import Database
from inline.store.results import Results
from tests.support import run_json

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", sorted(folder.name for folder in FORMATS.iterdir()))
def test_a_station_of_each_format_opens_whole(version, tmp_path):
    station = shutil.copytree(FORMATS / str(version), tmp_path / "station")
    with closing(sqlite3.connect(station / "results.db")) as db:
        db.executescript((station / "results.sql").read_text())
    with closing(Database(station / "results.db")) as database:
        [stored] = Results(database).after(0, 9)
        assert Accounts(database).by_password("ann", "a long password").role == "operator"

    [replayed] = run_json("replay", station)
    assert (replayed["recorded"], replayed["verdict"]) == (stored, "pass")
    assert replayed["measurements"] == pytest.approx(stored["measurements"], abs=0.05)
    assert replayed["models"] == stored["models"]
    [row] = run_json("inspect", station / "line.model", station / "row.csv")
    assert row["measurements"]["value"] == pytest.approx(21, abs=0.5)


def test_a_model_of_format_1_keeps_its_id_in_new_recordings(tmp_path):
    [part] = read_recording(FORMATS / "1")
    write_setup(tmp_path, part.setup())
    assert read_setup(tmp_path, part.result).ids()["models"] == part.result["models"]


def test_a_model_of_format_1_finds_crumbs():
    [part] = read_recording(FORMATS / "1")
    setup = part.setup()
    cube = rectified(part.capture().pixels, part.wavelengths_nm, setup.calibration.content)
    planes = np.pad(cube.data[:, 14:-14, 16:-16], ((0, 0), (45, 45), (45, 45)), "symmetric")
    model = setup.models["meat"].content
    assert not model.measure(planes, 1.5).doubts
    for column in range(20, 90, 10):
        planes[:, 50:53, column : column + 3] = np.float32([0.6, 0.02, 0.1])[:, None, None]
    assert [doubt.code for doubt in model.measure(planes, 1.5).doubts] == ["foreign_matter"]
