"""Every trigger gets one result, and everyone hears of it."""

import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from drivers.camera import Frame
from drivers.capture import DeviceFault
from inline.domain.events import HaltChanged, ResultPublished
from inline.errors import UserError
from inline.web.part_pictures import PartPictures
from models.core.findings import Doubt
from models.core.model import Model
from models.pixels.foreign_patches import ForeignPatches
from tests.hand_fed import hand_fed
from tests.support import eventually


@pytest.fixture
def line(folder, lean_box):
    with hand_fed(folder, lean_box, trigger={"source": "software"}) as line:
        yield line


def test_every_trigger_gets_one_result_whatever_fails(line, lean_box, monkeypatch):
    results = [
        line.box(),
        line.box((None, *lean_box[1:]), problem="no frame from 470 nm"),
        line.box(age_s=50),
        line.box(tuple(Frame(frame.pixels[:100]) for frame in lean_box)),
    ]
    monkeypatch.setattr(Model, "measure", lambda *_: 1 / 0)
    results.append(line.box())
    codes = [result.reason_code for result in results]
    assert codes == ["within_limits", "bad_capture", "too_late", "not_calibrated", "measuring_failed"]
    assert results[2].label == "lean trim"  # what was validly measured is kept
    assert results == line.store.results.after(0, 9)


def test_the_deadline_is_judged_by_the_stations_clock(line):
    deadline_s = line.station.config.deadline_ms / 1000
    assert line.box(age_s=deadline_s).verdict == "pass"
    assert line.box(age_s=deadline_s + 0.25).reason == "the result came 250 ms after the deadline"


def test_a_trigger_that_follows_too_soon_is_refused(line):
    line.station.trigger()
    line.clock.advance(0.399)
    with pytest.raises(UserError, match="under 400 ms ago"):
        line.station.trigger()
    line.clock.advance(0.002)
    line.station.trigger()
    assert [line.next_result().seq for _ in range(2)] == [1, 2]


def test_parts_that_come_too_fast_are_manual_and_in_order(line, monkeypatch):
    gate, measure = threading.Event(), Model.measure
    monkeypatch.setattr(Model, "measure", lambda *arguments: gate.wait() and measure(*arguments))
    for _ in range(10):
        line.rig.feed()
    gate.set()
    assert [line.next_result().reason_code for _ in range(10)] == 4 * ["within_limits"] + 6 * ["overloaded"]


def test_nothing_is_published_while_the_store_fails(line, folder):
    before = line.box()
    with closing(sqlite3.connect(folder.database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        line.rig.feed()
        [fault] = eventually(lambda: line.station.status().fault_details)
        assert (fault.code, line.station.status().state) == ("store_failed", "error")
        assert line.store.results.latest() == before
    assert line.next_result().reason_code == "store_failed"
    assert line.station.status().state == "operational"
    assert line.box().reason_code == "within_limits"


def test_subscribers_hear_of_stored_results_and_cannot_stop_the_line(line):
    heard = []

    def listen(event):
        on_disk = isinstance(event, ResultPublished) and line.store.results.get(event.result.seq) == event.result
        heard.append((event.result.seq, on_disk) if isinstance(event, ResultPublished) else event)

    line.station.subscribe(lambda event: 1 / 0)
    unsubscribe = line.station.subscribe(listen)
    line.box()
    eventually(lambda: heard)
    line.station.halt("ann")
    unsubscribe()
    assert line.box().reason_code == "halted"
    line.box()  # the one before has now been told to every subscriber
    assert heard == [(1, True), HaltChanged(True)]


@pytest.mark.parametrize(
    ("code", "text", "state"),
    [("connecting", "one moment", "preoperational"), ("device_failed", "it says: not connected yet", "error")],
)
def test_the_state_follows_a_faults_code_and_not_its_words(line, code, text, state):
    line.rig.device_faults = [DeviceFault(code, "camera 540 nm", text, bands=(1,))]
    status = line.station.status()
    assert (status.state, status.faults) == (state, [f"camera 540 nm: {text}"])
    assert [band.camera_fault for band in line.station.health().bands] == [None, text, None, None, None, None]


def test_a_station_cannot_resume_while_its_cameras_are_lent(line):
    with pytest.raises(UserError, match="Halt the station first"), line.station.cameras_lent():
        pass
    line.station.halt("ann")
    with line.station.cameras_lent():
        for refused in (line.station.trigger, lambda: line.station.resume("ann", check_view=False)):
            with pytest.raises(UserError, match="calibrat"):
                refused()
    assert set(line.rig.levels_pct) == {0}
    line.station.resume("ann", check_view=False)
    assert line.box().verdict == "pass"


def test_parts_that_wait_at_a_stop_are_still_held_to_the_calibration(folder, lean_box, monkeypatch):
    stopped, measure = threading.Event(), Model.measure
    with hand_fed(folder, lean_box) as line:
        assert line.box().verdict == "pass"
        line.rig.infos[0] = replace(line.rig.infos[0], gain_db=6)
        line.rig.stop = stopped.set
        monkeypatch.setattr(Model, "measure", lambda *arguments: stopped.wait() and measure(*arguments))
        line.rig.feed()
        line.rig.feed()
    assert [line.next_result().reason_code for _ in range(2)] == 2 * ["not_calibrated"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda findings: setattr(findings, "label", np.int64(2)),
        lambda findings: findings.measurements.update(fat_pct=None),
        lambda findings: findings.doubts.append(Doubt("empty", ValueError())),
        lambda findings: setattr(findings, "objects", ["a berry"]),
    ],
)
def test_a_step_that_leaves_nonsense_costs_only_its_part(line, monkeypatch, spoil):
    with monkeypatch.context() as patch:
        patch.setattr(ForeignPatches, "apply", lambda step, findings: spoil(findings))
        failed = line.box()
        assert failed.reason_code == "measuring_failed"
        assert PartPictures(line.station, line.store.results).picture(
            failed.seq, "overlay"
        )  # someone has to look at this part
    assert line.box().verdict == "pass"


def test_cameras_that_cannot_be_opened_again_are_a_fault(line):
    line.station.halt("ann")
    line.rig.start = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError), line.station.cameras_lent():
        pass
    line.station.resume("ann", check_view=False)
    assert line.station.status().state == "error"
