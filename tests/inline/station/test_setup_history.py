"""A change of setup happens whole or not at all."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from calibration.corners import Board
from inline.commissioning.guide import Plan
from inline.config.folder import StationFolder
from inline.domain.limits import Limits
from inline.domain.renames import Renames
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.files.bundles import read_model, write_model
from inline.files.tables import write_table
from inline.store import StoreError
from inline.training.workspace import Workspace
from models.core import storage
from models.core.model import Model
from tests.hand_fed import hand_fed
from tests.support import edit, eventually, run

LOOSE = Limits(limits={"lean trim": {"fat_pct": {"max": 99}}})


def files(folder):
    return {path.name: path.read_bytes() for path in (folder.config, folder.calibration)}


def recalibrate(line, calibration):
    """As the guided calibration does, with brighter LEDs."""
    with line.station.cameras_lent() as hardware:
        bands = [band.model_copy(update={"light_pct": 70.0}) for band in hardware.config.bands]
        levels = hardware.config.model_copy(update={"bands": bands})
        made = replace(calibration, instrument=hardware.with_config(levels).instrument(line.rig))
        line.station.install_calibration(made, levels, "eve")


def test_limits_that_the_store_refuses_are_not_in_force_after_a_restart_either(folder):
    before = files(folder)
    with hand_fed(folder) as line, closing(sqlite3.connect(folder.database, isolation_level=None)) as other:
        ids = line.station.setup.ids
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError):
            line.station.install_limits(LOOSE, "eve")
        assert (line.station.setup.ids, files(folder)) == (ids, before)


def test_a_calibration_that_cannot_be_written_whole_changes_nothing(folder, calibration, monkeypatch):
    def full_disk(*_):
        raise UserError("No space left")

    before = files(folder)
    with hand_fed(folder) as line:
        line.station.halt("eve")
        ids, changes = line.station.setup.ids, line.store.changes.latest(9)
        monkeypatch.setattr(StationFolder, "edit_config", full_disk)
        with pytest.raises(UserError, match="No space"):
            recalibrate(line, calibration)
        assert (line.station.setup.ids, line.store.changes.latest(9), files(folder)) == (ids, changes, before)
        assert (line.station.config.levels_pct[0], line.station.can_roll_back) == (50, False)
    assert {path.name for path in folder.path.glob(".*")} == {".lock", ".journal"}


def test_a_calibration_is_rolled_back_with_its_led_levels(folder, calibration, lean_box):
    with hand_fed(folder, lean_box) as line:
        first = line.box()
        line.station.halt("eve")
        recalibrate(line, calibration)
        line.station.resume("eve", check_view=False)
        line.station.reload("eve")  # the new levels in station.toml are no change that takes a restart
        second = line.box()
        assert (second.verdict, line.rig.levels_pct[0]) == ("pass", 70)
        assert second.calibration != first.calibration

        with pytest.raises(UserError, match="Halt the station first"):
            line.station.roll_back("eve")
        line.station.halt("eve")
        line.station.roll_back("eve")
        line.station.resume("eve", check_view=False)
        third = line.box()
        assert (third.verdict, third.calibration, line.rig.levels_pct[0]) == ("pass", first.calibration, 50)
        assert (folder.read_config().levels_pct[0], line.station.can_roll_back) == (50, False)


def test_a_version_that_is_brought_back_mends_its_files(folder):
    with hand_fed(folder) as line:
        ids = line.station.setup.ids
        line.station.install_limits(LOOSE, "eve")
        for path in (folder.calibration, folder.file(folder.read_config().models[0].file)):
            path.unlink()
            path.write_text("damaged")
        line.station.roll_back("eve")
    with hand_fed(folder) as line:
        assert line.station.setup.ids == ids
    assert [path.read_text() for path in folder.path.glob("replaced-*")] == ["damaged"]


def test_a_first_calibration_that_is_rolled_back_stays_away_after_a_restart(folder, calibration):
    folder.calibration.unlink()
    with hand_fed(folder) as line:
        line.station.halt("eve")
        recalibrate(line, calibration)
        line.station.roll_back("eve")
    with hand_fed(folder) as line:
        assert line.station.setup.calibration is None


def test_a_stop_cancels_a_calibration_that_waits_for_a_plate(folder):
    with hand_fed(folder) as line:
        line.station.halt("eve")
        job = line.service.calibration
        job.start(Plan(Board(17, 12, 40), [20]), "eve")
        eventually(lambda: job.dialogue.state.stage == "asking")
    assert job.dialogue.state.stage == "cancelled"


def with_product_renamed(folder, old, new):
    """The station's model, as training would make it from renamed samples."""
    arrays, facts = storage.to_parts(read_model(folder.path / "models" / "meat.model").content)
    facts = json.loads(json.dumps(facts).replace(f'"{old}"', f'"{new}"'))
    write_model(folder.path / "new.model", storage.from_parts(arrays, facts))
    return read_model(folder.path / "new.model")


def test_limits_the_running_product_and_the_plcs_numbers_follow_a_rename_and_its_undoing(folder, lean_box):
    def product_and_its_number():
        result = line.box()
        return (
            result.verdict,
            result.expected_product,
            line.station.plc_config.products,
            folder.read_config().plc.products,
        )

    folder.edit_config(lambda document: document.update(plc={"products": {"lean trim": 4}}))
    model = with_product_renamed(folder, "lean trim", "Trim 90")
    with hand_fed(folder, lean_box) as line:
        line.station.set_running("lean trim", None, line.clock.monotonic(), "eve")
        for unfit in ({}, {"ribs": "Trim 90"}, {"lean trim": "tofu"}, {"lean trim": "ribs"}):
            with pytest.raises(UserError):
                line.station.install_model("meat", model, "eve", Renames(products=unfit))
        line.station.install_model("meat", model, "eve", Renames(products={"lean trim": "Trim 90"}))
        assert product_and_its_number() == ("pass", "Trim 90", {"Trim 90": 4}, {"Trim 90": 4})
        line.station.reload("eve")
    with hand_fed(folder, lean_box) as line:
        line.station.restore_setup(1, "eve")
        assert product_and_its_number() == ("pass", "lean trim", {"lean trim": 4}, {"lean trim": 4})


def test_a_running_product_that_is_dropped_makes_its_parts_manual(folder, lean_box):
    model = with_product_renamed(folder, "ribs", "riblets")
    with hand_fed(folder, lean_box) as line:
        line.station.set_running("ribs", None, line.clock.monotonic(), "eve")
        line.station.install_model("meat", model, "eve", Renames(products={"ribs": None}))
        assert line.box().reason_code == "not_identified"


def test_only_a_rename_that_was_made_is_suggested_so_that_no_new_product_inherits_limits(folder):
    models = (read_model(folder.path / "models" / "meat.model"), with_product_renamed(folder, "ribs", "liver"))
    old, new = (Setup(None, {"meat": model}, Limits()) for model in models)
    workspace = Workspace(folder.training / "meat")
    assert workspace.renames(old, new).products == {"ribs": None}
    write_table(workspace.samples_file, ("image", "label"), [("a.tif", "Ribs")])
    workspace.rename_product("ribs", "offal")
    workspace.rename_product("offal", "liver")
    assert workspace.renames(old, new).products == {"ribs": "liver"}


def test_a_model_runs_only_on_its_products_and_that_is_part_of_the_setup(folder, meat_model, lean_box):
    """The second model is unfit, so it shows wherever it runs."""
    write_model(folder.path / "doubter.model", Model(replace(meat_model.about, unfit="it has run"), {}))
    second = '\n[[models]]\nname = "second"\nfile = "doubter.model"\nproducts = ["Fat trim"]\n'
    folder.config.write_text(folder.config.read_text() + second)
    with hand_fed(folder, lean_box) as line:
        assert (line.box().verdict, line.box().only_for) == ("pass", {"second": ["Fat trim"]})
        edit(folder.config, '["Fat trim"]', '["lean trim"]')
        line.station.reload("eve")
        assert line.box().reason == "it has run"
        line.station.roll_back("eve")
        assert (line.box().verdict, folder.read_config().models[1].products) == ("pass", ["Fat trim"])
        edit(folder.config, '["Fat trim"]', '["lean trimm"]')
        with pytest.raises(UserError, match="'lean trimm', which is none of"):
            line.station.reload("eve")
    edit(folder.config, '["lean trimm"]', '["lean trim"]')
    assert "0 changed" in run("replay", folder.path).stderr
