import sqlite3
from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from drivers.simulated.boxes import BoxScene
from inline.domain.clock import stamp
from inline.errors import UserError
from inline.reports.totals import totals
from inline.service import running_service
from inline.store.results import Filter, Results
from tests.support import a_result, eventually


@dataclass
class WetBelt:
    fog: float = 0.0
    droplet: bool = False

    def radiance(self, optics, wavelength_nm):
        seen = BoxScene("", None, ()).radiance(optics, wavelength_nm) + np.float32(self.fog)
        return cv2.circle(seen, (300, 200), 20, 0.15, -1) if self.droplet and wavelength_nm == 850 else seen


def test_halting_darkens_the_line_and_resuming_needs_a_clear_view(folder):
    config = folder.read_config().changed(
        simulation={"parts_per_s": 8, "distinct_parts": 2}, trigger={"min_gap_ms": 80, "window_ms": 40}
    )
    with running_service(folder, config) as service:
        eventually(lambda: service.station.latest_seq > 15)
        service.washdown.halt("ann")
    with running_service(folder, config) as service:
        station, line = service.station, service.station.hardware.line
        assert station.state == "halted"  # also after a restart
        eventually(lambda: not station.faults())
        line.pulse()
        assert line.seen_by(0).mean() < 10
        halted = eventually(lambda: (latest := station.results.latest())["reason_code"] == "halted" and latest)
        assert not totals([halted], "day", config.plant)
        assert halted["seq"] not in [each["seq"] for each in station.results.history(Filter(undecided=True), 99)]

        for scene, words in ((WetBelt(fog=0.02), "brighter"), (WetBelt(droplet=True), "850 nm band shows droplets")):
            line.stage(scene)
            with pytest.raises(UserError, match=words):
                service.washdown.resume("ann")
        line.stage(WetBelt())
        service.washdown.resume("ann")
        eventually(lambda: station.results.latest()["verdict"] != "manual")


def test_old_results_go_only_on_request_and_their_numbers_are_not_reused(database):
    results = Results(database)
    results.add([a_result(time="2020-01-01T00:00:00.000Z")] * 3)
    results.delete_before(stamp())
    assert (
        [result["seq"] for result in results.add([a_result()])]
        == [result["seq"] for result in results.after(0, 9)]
        == [4]
    )


def test_the_change_log_cannot_be_rewritten(database):
    with database.writing() as db:
        db.execute("INSERT INTO changes (who) VALUES ('ann')")
    for statement in ("DELETE FROM changes", "UPDATE changes SET who = 'bo'"):
        with pytest.raises(sqlite3.Error, match="append only"), database.writing() as db:
            db.execute(statement)
