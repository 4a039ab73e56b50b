"""What a release stored must open in every later one. Each format version has a small station in `formats/`."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from inline.files import bundles, recordings
from inline.store.accounts import Accounts
from inline.store.database import MIGRATIONS, Database
from inline.store.results import Results
from tests.support import run_json

FORMATS = Path(__file__).parent / "formats"
NEWEST = max(len(MIGRATIONS), bundles.FORMAT_VERSION, recordings.FORMAT_VERSION)


@pytest.mark.parametrize("version", range(1, NEWEST + 1))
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
    [row] = run_json("inspect", station / "line.model", station / "row.csv")
    assert row["measurements"]["value"] == pytest.approx(21, abs=0.5)
