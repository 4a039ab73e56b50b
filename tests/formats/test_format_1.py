"""What release 0.1.0 stored opens whole, and what it offered is still there."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from safetensors import safe_open

from inline.config.station import StationConfig
from inline.connect.plc.fields import OUTPUTS, Inputs
from inline.domain.reasons import Reason
from inline.files.bundles import copy_model, read_model
from inline.files.recordings import read_recording
from inline.files.setup_archive import read_setup, write_setup
from inline.grading.cube import rectified
from inline.store import Store, state
from inline.store.database import MIGRATIONS
from inline.web.app import create_app
from models.core.recipe import parse_recipe
from models.core.registry import BUILT_IN
from models.migrations import migrated
from tests.formats import surface
from tests.hand_fed import hand_fed
from tests.support import bearer, run, run_json, running

FORMATS = Path(__file__).parent
RELEASED = FORMATS / "1"
MODELS = json.loads((RELEASED / "models" / "expected.json").read_text())
STEPS = {
    "meat": "sort_pixels identify_product tissue_shares foreign_patches",
    "lean": "sort_pixels band_histograms estimate",
    "lean-without-its-foreign-check": "sort_pixels band_histograms estimate",
    "moisture": "band_statistics scale_space estimate",
    "aggregate": "wavelets curvelets estimate",
    "plankton": "find_particles shape cooccurrence appearance estimate",
    "plankton-counting": "find_particles shape cooccurrence appearance",
    "colonies": "find_colonies band_statistics estimate",
    "dendrites": "find_dendrites skeleton deposit estimate",
}
SLOTS = [slot for slot in vars(state).values() if isinstance(slot, state.Slot)]


def restore(dump, database):
    with closing(sqlite3.connect(database)) as db:
        db.executescript(dump.read_text())


def client(service):
    return TestClient(create_app(service), base_url="http://localhost", client=("127.0.0.1", 1))


def test_a_station_opens_and_its_recording_replays(tmp_path):
    station = shutil.copytree(RELEASED, tmp_path / "station")
    restore(station / "results.sql", station / "results.db")
    with closing(Store(station / "results.db")) as store:
        [stored] = store.results.after(0, 9)
        assert store.accounts.by_password("ann", "a long password").role == "operator"

    [replayed] = run_json("replay", station)
    assert (replayed["recorded"], replayed["verdict"]) == (stored.to_json(), "pass")
    assert replayed["measurements"] == pytest.approx(stored.measurements, abs=0.05)
    assert {name: replayed[name] for name in ("calibration", "models", "limits")} == stored.setup_ids.to_json()
    [row] = run_json("inspect", station / "line.model", station / "row.csv")
    assert row["measurements"]["value"] == pytest.approx(21, abs=0.5)


def test_a_setup_keeps_its_ids_in_new_recordings(tmp_path):
    [part] = read_recording(RELEASED)
    write_setup(tmp_path, part.setup())
    assert read_setup(tmp_path, part.result.setup_ids).ids == part.result.setup_ids


@pytest.mark.parametrize("name", MODELS)
def test_a_model_of_each_recipe_keeps_its_id_and_measures_the_same(name, tmp_path):
    expected = MODELS[name]
    copy_model(tmp_path / "copy", read_model(RELEASED / "models" / f"{name}.model"))
    saved = read_model(tmp_path / "copy")
    assert saved.id == expected["id"]
    assert " ".join(saved.content.steps) == STEPS[name]

    [result] = run_json("inspect", tmp_path / "copy", RELEASED / "models" / expected["image"])
    del result["source"], result["latency_ms"]
    then = expected["inspected"]
    if name == "lean-without-its-foreign-check":  # it measures the same, but nothing may pass on its word
        then |= {"verdict": "manual", "reason_code": "missing_measurement", "reason": saved.content.about.unfit}
    assert result == then | {"measurements": pytest.approx(then["measurements"], abs=0.01)}


def test_a_stored_recipe_with_its_steps_in_another_order_can_be_trained_again():
    with safe_open(RELEASED / "models" / "plankton.model", "numpy") as file:
        facts = json.loads(file.metadata()["facts"])
    swapped = {"find_particles": "shape", "shape": "find_particles"}
    facts["about"]["recipe"] = re.sub(
        r'(?<=")(find_particles|shape)', lambda m: swapped[m[0]], facts["about"]["recipe"]
    )
    _, facts = migrated({}, facts, 1)
    assert " ".join(parse_recipe(facts["about"]["recipe"]).steps) == STEPS["plankton"]


def test_a_check_that_the_release_dropped_is_brought_to_light(folder):
    shutil.copy(RELEASED / "models" / "lean-without-its-foreign-check.model", folder.path / "lean.model")

    def use_it(document):
        document["bands"] = [band for band in document["bands"] if band["wavelength_nm"] in (470, 640, 850)]
        document["models"], document["limits"] = [{"name": "lean", "file": "lean.model"}], {}
        del document["box"]

    folder.edit_config(use_it)
    folder.calibration.unlink()
    assert (
        "MEND  steps       No part can pass: 'lean' lacks the search for foreign"
        in run("check", folder.path, status=1).stdout
    )


def test_a_meat_model_finds_crumbs():
    [part] = read_recording(RELEASED)
    setup = part.setup()
    cube = rectified(part.capture().pixels, part.wavelengths_nm, setup.calibration.content)
    planes = np.pad(cube.data[:, 14:-14, 16:-16], ((0, 0), (45, 45), (45, 45)), "symmetric")
    model = setup.models["meat"].content
    assert not model.measure(planes, 1.5).doubts
    for column in range(20, 90, 10):
        planes[:, 50:53, column : column + 3] = np.float32([0.6, 0.02, 0.1])[:, None, None]
    assert [doubt.code for doubt in model.measure(planes, 1.5).doubts] == ["foreign_matter"]


def as_far_as(then, now):
    """`now`, without the keys that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(then[key], value) for key, value in now.items() if key in then}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


def test_a_used_station_answers_as_it_did_and_goes_on(folder, lean_box):
    restore(RELEASED / "used" / "results.sql", folder.database)
    answers = json.loads((RELEASED / "used" / "answers.json").read_text())
    with hand_fed(folder, lean_box) as line:
        http = client(line.service)
        http.headers.update(bearer(line.store.accounts.add("reader", "viewer", None, "test")))
        for route, then in answers.items():
            now = http.get(f"/api/v1/{route}").json()
            if route == "changes":  # it now runs with this test's setup, which is logged on top
                now["changes"] = now["changes"][-len(then["changes"]) :]
            if route.startswith("history"):  # the images are not among the stored files
                then["results"] = [result | {"has_frames": False} for result in then["results"]]
            assert as_far_as(then, now) == then, route

        status = line.station.status()
        assert (status.state, status.lot, line.station.can_roll_back) == ("halted", "L7", True)
        assert line.service.plc.read("rest")["seq"] == 2
        line.station.resume("ann", check_view=False)
        assert line.box().seq == status.latest_seq + 1


def test_all_that_a_used_station_remembered_has_a_slot(tmp_path):
    restore(RELEASED / "used" / "results.sql", tmp_path / "db")
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        stored = {key: json.loads(value) for key, value in db.execute("SELECT * FROM facts")}
    subjects = {
        "calibration": stored["setup"]["calibration"],
        "reference": (0.3, 0.06, 0.4, 0.04),
        "product": "lean trim",
    }
    slots = [slot.of(**subjects) for slot in SLOTS]
    with closing(Store(tmp_path / "db")) as store:
        remembered = {slot.key: slot.shape.dump_python(store.state.get(slot)) for slot in slots if slot.key in stored}
    assert remembered == stored


def test_what_a_station_remembers_changes_only_with_the_databases_format():
    def without_words(schema):
        if isinstance(schema, dict):
            return {key: without_words(inner) for key, inner in schema.items() if key not in ("title", "description")}
        return schema

    frozen = {}
    for number in range(1, len(MIGRATIONS) + 1):
        frozen |= json.loads((FORMATS / str(number) / "state.json").read_text())
    declared = {slot.key: without_words(slot.shape.json_schema()) for slot in SLOTS}
    assert {key: declared.get(key) for key in frozen} == frozen


def test_every_public_name_is_still_there(folder):
    with running(folder, folder.read_config().changed(trigger={"source": "software"})) as line:
        http = client(line.service)
        keys = {route: http.get(f"/api/v1/{route}").json() for route in ("status", "station", "instrument", "plc")}
        present = {
            *surface.commands(),
            *surface.routes(http.get("/openapi.json").json()),
            *surface.answers(keys),
            *surface.config_keys(StationConfig),
            *surface.registers(OUTPUTS, Inputs.model_fields),
            *surface.codes(Reason, BUILT_IN),
            *surface.python_names(),
        }
    assert sorted(set((RELEASED / "surface.txt").read_text().splitlines()) - present) == []
