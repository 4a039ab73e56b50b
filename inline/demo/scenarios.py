"""What a visitor can do to the simulated line, to see its alarms and to teach it."""

from functools import partial

import numpy as np

from drivers.simulated.boxes import box_scene
from drivers.simulated.optics import Scene
from inline.demo.simulation import next_part
from inline.errors import UserError
from inline.monitoring.product_drift import Drift
from inline.station.station import Station

FADED_BAND, FADED_OUTPUT = 3, 0.9
FATTER = (0.185, 0.215)  # ordinary lean trim runs from 0.06 to 0.20


class DemoScenarios:
    def __init__(self, station: Station, drift: Drift) -> None:
        self._station, self._drift, self._config = station, drift, station.config.simulation
        names = ["faded_led", *(["fatter_meat", "new_product"] if self._config.line == "meat" else [])]
        self.state = dict.fromkeys(names if station.hardware.line else [], False)

    def set(self, switches: dict[str, bool]) -> None:
        if switches.keys() - self.state.keys():
            raise UserError("This line has no such switch.")
        self.state |= switches
        if line := self._station.hardware.line:
            line.next_part = self._next_part
            line.led_outputs[FADED_BAND % len(line.led_outputs)] = FADED_OUTPUT if self.state["faded_led"] else 1.0

    def _next_part(self, rng: np.random.Generator) -> Scene:
        box = partial(box_scene, rng, fill_mm=float(np.mean(self._config.fill_mm)))
        if self.state.get("new_product"):
            return box("liver")
        if self.state.get("fatter_meat"):
            # A chart needs to have seen ordinary lean trim before it can notice the change.
            return box(
                "lean trim", fatness=FATTER if self._drift.describe().get("lean trim", {}).get("bands") else None
            )
        return next_part(self._config, rng)
