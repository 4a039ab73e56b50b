"""A station in this process, fed captures by hand."""

import sqlite3
import threading
import time
from contextlib import closing

import numpy as np
import pytest

from calibration.calibration import Calibration
from drivers.camera import Frame
from drivers.capture import Capture
from drivers.simulated.boxes import box_scene
from inline.errors import UserError
from inline.files.bundles import write_calibration
from inline.station.hardware import Hardware
from inline.station.setup_checks import load_setup
from inline.station.station import Station
from inline.store.database import Database
from models.core.model import Model
from tests.support import edit, eventually


@pytest.fixture(scope="module")
def frames(array):
    rng = np.random.default_rng(3)
    return tuple(Frame(pixels) for pixels in array.shoot(box_scene(rng, "ribs"), rng))


@pytest.fixture
def station(folder):
    config = folder.read_config()
    with closing(Database(folder.database, "simulated")) as database:
        station = Station(Hardware(folder, config), load_setup(folder, config), database)
        station.start()
        yield station
        station.stop()


def submit(station, frames, age_s=0, problem=None):
    station.submit(Capture(frames, time.monotonic() - age_s, time.monotonic(), problem))


def codes(station, count):
    results = eventually(lambda: len(found := station.results.after(0, 100)) >= count and found)
    return [result["reason_code"] for result in results]


def test_every_trigger_gets_one_result_whatever_fails(station, frames, monkeypatch):
    submit(station, frames)
    submit(station, (None, *frames[1:]), problem="no frame from 470 nm")
    submit(station, frames, age_s=50)
    submit(station, tuple(Frame(frame.pixels[:100]) for frame in frames))
    assert codes(station, 4) == ["measure_only", "bad_capture", "too_late", "not_calibrated"]
    assert station.results.get(3)["label"] == "ribs"  # what was validly measured is kept
    monkeypatch.setattr(Model, "measure", lambda *_: 1 / 0)
    submit(station, frames)
    assert codes(station, 5)[4:] == ["measuring_failed"]


def test_parts_that_come_too_fast_are_manual_and_in_order(station, frames, monkeypatch):
    gate, measure = threading.Event(), Model.measure
    monkeypatch.setattr(Model, "measure", lambda *arguments: gate.wait() and measure(*arguments))
    for _ in range(10):
        submit(station, frames)
    gate.set()
    assert codes(station, 10)[4:] == 6 * ["overloaded"]


def test_nothing_is_published_while_the_store_fails(station, folder, frames):
    with closing(sqlite3.connect(folder.database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        submit(station, frames)
        assert "cannot be stored" in eventually(station.faults)[0]
        assert station.results.latest() is None
    assert codes(station, 1) == ["store_failed"]
    eventually(lambda: not station.faults())
    submit(station, frames)
    assert codes(station, 2) == ["store_failed", "measure_only"]


def test_one_database_holds_one_kind_of_result(tmp_path):
    Database(tmp_path / "db", "simulated").close()
    with pytest.raises(UserError, match="holds simulated results"):
        Database(tmp_path / "db", "live")


def test_geometry_alone_is_refused(folder, calibration):
    write_calibration(folder.calibration, Calibration(calibration.geometry))
    with pytest.raises(UserError, match="geometry alone"):
        load_setup(folder, folder.read_config())


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("length_mm", "lenght_mm", "`box.lenght_mm` is not a key here. Did you mean `length_mm`"),
        ("{ max = 17 }", "17", r"limits.lean trim.fat_pct` is 17, but a limit is written like"),
        ("{ max = 17 }", "{ max = nan }", "finite"),
        ("{ max = 17 }", "{ max = 17,5 }", "not valid TOML"),
        ("{ max = 17 }", "{}", "give `min`, `max` or both"),
        ("fat_pct = { max = 17 }", "fat = { max = 17 }", "no model's measurement"),
        ('"lean trim"', '"lean trimm"', "no model names"),
        ("wavelength_nm = 470", "wavelength_nm = 450", "Calibrate again"),
        ("[box]", '[[models]]\nname = "twin"\nfile = "models/meat.model"\n[box]', "both yield"),
    ],
)
def test_a_mistake_in_the_config_names_its_key(folder, old, new, words):
    edit(folder.config, old, new)
    with pytest.raises(UserError, match=words):
        load_setup(folder, folder.read_config())
