"""The station's rig, taken off the line to make captures on request."""

import queue
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.capture import Capture, Rig
from drivers.reconnecting import NOT_CONNECTED
from drivers.simulated.optics import Scene
from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.errors import UserError
from inline.station.hardware import Hardware

CONNECT_S = 30
SETTLE_S = 0.05  # for LEDs to reach a new level
TRIES = 3


class Bench:
    def __init__(self, hardware: Hardware, rig: Rig, captures: "queue.Queue[Capture]") -> None:
        self.hardware, self.rig, self._captures = hardware, rig, captures

    @property
    def top_counts(self) -> NDArray[np.int64]:
        return np.array([camera.top_count for camera in self.rig.cameras() if camera])

    def stage(self, scene: Scene) -> None:
        """On a simulated line, lay down what a person would on a real one."""
        if self.hardware.line:
            self.hardware.line.stage(scene)

    def capture(self, levels_pct: Sequence[float] | None = None) -> NDArray[Any]:
        """Raw counts (band, y, x), by default at the configured levels."""
        self.rig.light(levels_pct or self.hardware.config.levels_pct)
        for _ in range(TRIES):
            time.sleep(self.hardware.timing.min_gap_s if self.hardware.origin == "live" else SETTLE_S)
            self.rig.trigger()
            capture = self._captures.get()
            if not capture.problem:
                if len({frame.shape for frame in capture.pixels}) > 1:
                    raise UserError("The cameras' frames differ in size. Give all the same `region`.")
                return np.stack(capture.pixels)
        raise UserError(f"Capturing failed {TRIES} times: {capture.problem}. Check the cables and `packet_size`.")


@contextmanager
def open_bench(folder: StationFolder, config: StationConfig) -> Iterator[Bench]:
    """Raises one error that lists every device that failed."""
    if config.replay:
        raise UserError(f"{folder.path} plays a recording, and has no cameras.")
    source = "action" if config.trigger.source == "action" else "software"
    hardware = Hardware(folder, config.changed(trigger={"source": source, "frame_timeout_ms": 5000}))
    captures: queue.Queue[Capture] = queue.Queue()  # holds one at a time
    with hardware.running(captures.put, belt=False) as rig:
        deadline_s = time.monotonic() + CONNECT_S
        # Strobe lights fail until their cameras are there, and then come good.
        while time.monotonic() < deadline_s and (
            NOT_CONNECTED in rig.faults().values()
            or (config.lights.driver == "strobe" and [*rig.faults()] == ["lights"])
        ):
            time.sleep(0.05)
        if faults := rig.faults():
            raise UserError("\n".join(f"{device}: {fault}" for device, fault in faults.items()))
        yield Bench(hardware, rig, captures)
