import time
from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from drivers.capture import MISSED_PULSE, Capture
from drivers.simulated.boxes import BoxScene
from inline.errors import UserError
from inline.monitoring.instrument_drift import FIRST_PARTS
from inline.reports.totals import totals
from inline.store.filters import Filter
from tests.support import eventually, running


@dataclass
class WetBelt:
    fog: float = 0.0
    droplet: bool = False

    def radiance(self, optics, wavelength_nm):
        seen = BoxScene("", None, ()).radiance(optics, wavelength_nm) + np.float32(self.fog)
        return cv2.circle(seen, (300, 200), 20, 0.15, -1) if self.droplet and wavelength_nm == 850 else seen


def test_halting_darkens_the_line_and_resuming_needs_a_clear_view(folder):
    trigger = {"source": "software", "window_ms": 100, "min_gap_ms": 200, "frame_timeout_ms": 20_000}
    config = folder.read_config().changed(simulation={"distinct_parts": 2, "flawed_share": 0}, trigger=trigger)
    with running(folder, config) as line:
        for _ in range(FIRST_PARTS):
            line.grade()
        line.service.supervisor.check_alarms()  # stores what is usual for the instrument
        line.station.halt("ann")
    with running(folder, config) as line:
        station, belt = line.station, line.hardware.line
        assert station.status().state == "halted"  # also after a restart
        halted = line.grade()
        assert belt.seen_by(0).mean() < 10
        assert (halted.reason_code, totals(line.service.store.sums, Filter(seq=halted.seq), "day", config.plant)) == (
            "halted",
            [],
        )

        for scene, words in ((WetBelt(fog=0.02), "brighter"), (WetBelt(droplet=True), "850 nm band shows droplets")):
            belt.stage(scene)
            with pytest.raises(UserError, match=words):
                station.resume("ann")
        belt.stage(WetBelt())
        station.resume("ann")
        assert line.grade().verdict != "manual"


def test_a_part_that_comes_while_the_view_is_checked_gets_its_result(folder):
    trigger = {"source": "software", "frame_timeout_ms": 20_000}
    with running(folder, folder.read_config().changed(trigger=trigger)) as line:
        line.grade()
        line.station.halt("ann")
        devices = line.station._devices
        rig = devices._running_rig()

        def with_parts_around_it():
            devices._hand_on(Capture((None,) * 6, 0, 0, "before"))
            devices._hand_on(Capture((None,) * 6, time.monotonic(), 0, "the check's own"))
            devices._hand_on(Capture((None,) * 6, time.monotonic(), 0, MISSED_PULSE))

        rig.trigger = with_parts_around_it
        with pytest.raises(UserError, match="the check's own"):
            line.station.resume("ann")
        assert eventually(lambda: line.results.get(3)).verdict == "manual"
