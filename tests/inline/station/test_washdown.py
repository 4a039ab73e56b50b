from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from drivers.simulated.boxes import BoxScene
from inline.errors import UserError
from inline.reports.totals import totals
from inline.store.state import USUAL_READINGS
from tests.support import eventually, running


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
    with running(folder, config) as line:
        usual = USUAL_READINGS.of(calibration=line.station.setup.ids.calibration, reference=config.instrument.reference)
        eventually(lambda: line.service.store.state.get(usual))
        line.station.halt("ann")
    with running(folder, config) as line:
        station, belt = line.station, line.hardware.line
        assert station.status().state == "halted"  # also after a restart
        eventually(lambda: not station.status().faults)
        before = station.status().latest_seq
        belt.pulse()
        assert belt.seen_by(0).mean() < 10
        halted = eventually(lambda: line.results.get(before + 1))
        assert (halted.reason_code, totals([halted], "day", config.plant)) == ("halted", [])

        for scene, words in ((WetBelt(fog=0.02), "brighter"), (WetBelt(droplet=True), "850 nm band shows droplets")):
            belt.stage(scene)
            with pytest.raises(UserError, match=words):
                station.resume("ann")
        belt.stage(WetBelt())
        station.resume("ann")
        eventually(lambda: line.results.latest().verdict != "manual")
