"""What a visitor can do to the simulated meat line, to see its alarms."""

import numpy as np

from drivers.simulated.boxes import box_scene
from drivers.simulated.optics import Scene
from inline.errors import UserError
from inline.station.drift import Drift
from inline.station.station import Station

FADED_BAND, FADED_OUTPUT = 3, 0.9
FATTER = (0.185, 0.215)  # ordinary lean trim runs from 0.06 to 0.20


class Mischief:
    def __init__(self, station: Station, drift: Drift) -> None:
        self._line, self._drift, self._config = station.hardware.line, drift, station.config.simulation
        self.state: dict[str, bool] | None = None
        if self._line:
            self.state = {"faded_led": False} | ({"fatter_meat": False} if self._config.line == "meat" else {})
            self._ordinary, self._line.next_part = self._line.next_part, self._next_part

    def set(self, switches: dict[str, bool]) -> None:
        if self._line is None or self.state is None or switches.keys() - self.state.keys():
            raise UserError("This line has no such switch.")
        self.state |= switches
        outputs = self._line.led_outputs
        outputs[FADED_BAND % len(outputs)] = FADED_OUTPUT if self.state["faded_led"] else 1.0

    def _next_part(self, rng: np.random.Generator) -> Scene:
        if not (self.state and self.state.get("fatter_meat")):
            return self._ordinary(rng)
        # A chart needs to have seen ordinary lean trim before it can notice the change.
        learned = self._drift.describe().get("lean trim", {}).get("bands")
        return box_scene(rng, "lean trim", None, float(np.mean(self._config.fill_mm)), FATTER if learned else None)
