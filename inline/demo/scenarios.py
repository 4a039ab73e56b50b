"""What happens on the simulated line: it stops for wash-down, and a visitor's switches cause its alarms."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from drivers.simulated import sand
from drivers.simulated.boxes import box_scene
from drivers.simulated.line import SimulatedLine
from drivers.simulated.optics import Scene
from inline.commissioning.operator import Operator
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.demo.hardware import EMPTY_BELT, SimulatedHardware, simulated_line, usual_part
from inline.demo.laid_parts import LaidParts
from inline.demo.operator import SimulatedOperator
from inline.domain.events import Event, HaltChanged
from inline.errors import UserError
from inline.monitoring.product_drift import ProductDrift
from inline.service import Line
from inline.station.station import Station

FADED_BAND, FADED_OUTPUT = 3, 0.9
FATTER = (0.185, 0.215)  # ordinary lean trim runs from 0.06 to 0.20
WETTER_PCT = (8, 9)  # ordinary sand runs from 1 to 9


def demo_line(folder: StationFolder, config: StationConfig) -> Line:
    line = simulated_line(config)
    return Line(SimulatedHardware(folder, config, line), DemoScenarios(line, config))


class DemoScenarios:
    def __init__(self, line: SimulatedLine, config: StationConfig) -> None:
        self._line = line
        self._config = config.simulation
        self._trigger = config.trigger
        self._drift: ProductDrift | None = None
        of_the_material = (
            ("fatter_meat", "new_product", "buried_piece") if self._config.line == "meat" else ("wetter_sand",)
        )
        self.switches = dict.fromkeys(("faded_led", *of_the_material, "shrunk_board", "misplaced_plate"), False)

    def follow(self, station: Station, drift: ProductDrift) -> None:
        self._drift = drift
        self._line.next_part = self._next_part
        station.subscribe(self._on_event)

    def operator(self, person: Operator) -> Operator:
        parts = LaidParts(self._config)
        return SimulatedOperator(self._line, self._trigger, parts, person, lambda name: self.switches.get(name, False))

    def set_switches(self, switches: Mapping[str, bool]) -> None:
        if switches.keys() - self.switches.keys():
            raise UserError("This line has no such switch.")
        self.switches = {**self.switches, **switches}
        outputs = self._line.led_outputs
        outputs[FADED_BAND % len(outputs)] = FADED_OUTPUT if self.switches["faded_led"] else 1.0

    def _on_event(self, event: Event) -> None:
        if isinstance(event, HaltChanged):
            self._line.stage(EMPTY_BELT if event.halted else None)

    def _next_part(self, rng: np.random.Generator) -> Scene:
        fill_mm = float(np.mean(self._config.fill_mm))
        if self.switches.get("new_product"):
            return box_scene(rng, "liver", fill_mm=fill_mm)
        if self.switches.get("fatter_meat"):
            fatness = FATTER if self._can_notice("lean trim") else None
            return box_scene(rng, "lean trim", fill_mm=fill_mm, fatness=fatness)
        if self.switches.get("wetter_sand"):
            usual = sand.bucket(rng, curve="medium")
            wetter = replace(usual, moisture_pct=rng.uniform(*WETTER_PCT))
            return sand.sand_scene(rng, wetter if self._can_notice("medium") else usual)
        return usual_part(self._config, rng)

    def _can_notice(self, product: str) -> bool:
        """A chart needs to have seen the ordinary product before it can notice a change."""
        return self._drift is not None and self._drift.has_baseline(product)
