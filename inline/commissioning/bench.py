"""The station's rig, taken off the line to make captures on request."""

import queue
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.capture import Capture, Rig
from inline.errors import UserError
from inline.station.hardware import Hardware

CONNECT_S = 30
FRAME_TIMEOUT_MS = 5000  # nothing is waiting on the belt
SETTLE_S = 0.05  # for LEDs to reach a new level
TRIES = 3
MOST_UNTAKEN = 3  # captures; a photo-eye may fire all the while that nobody answers


class Bench:
    def __init__(self, hardware: Hardware, rig: Rig, captures: "queue.Queue[Capture]") -> None:
        self.hardware = hardware
        self.rig = rig
        self._captures = captures

    @property
    def top_counts(self) -> NDArray[np.int64]:
        return np.array([camera.top_count for camera in self.rig.cameras() if camera])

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
        raise UserError(
            f"Capturing failed {TRIES} times: {capture.problem}."
            " Check the cables, `packet_size` and `trigger.window_ms`."
        )

    def take_captures(self, wait_s: float = 0) -> list[Capture]:
        """Those that the photo-eye has triggered since the last call. It waits so long for the first."""
        captures: list[Capture] = []
        with suppress(queue.Empty):
            while True:
                captures.append(self._captures.get(timeout=0 if captures else wait_s))
        return captures


@contextmanager
def open_bench(hardware: Hardware, keeps_its_trigger: bool = False) -> Iterator[Bench]:
    """Open the devices, by default triggered by software. Raises one error that lists every device that failed."""
    config = hardware.config
    if config.replay:
        raise UserError(f"{hardware.folder.path} plays a recording, and has no cameras.")
    source = config.trigger.source if keeps_its_trigger or config.trigger.source == "action" else "software"
    hardware = hardware.with_config(config.changed(trigger={"source": source, "frame_timeout_ms": FRAME_TIMEOUT_MS}))
    captures: queue.Queue[Capture] = queue.Queue(MOST_UNTAKEN)

    def deliver(capture: Capture) -> None:
        with suppress(queue.Full):
            captures.put_nowait(capture)

    with hardware.running(deliver) as rig:
        deadline_s = time.monotonic() + CONNECT_S
        while _may_yet_connect(rig, config.lights.driver) and time.monotonic() < deadline_s:
            time.sleep(0.05)
        if faults := rig.faults():
            raise UserError("\n".join(f"{fault.device}: {fault.text}" for fault in faults))
        yield Bench(hardware, rig, captures)


def _may_yet_connect(rig: Rig, lights_driver: str) -> bool:
    faults = rig.faults()
    # Strobe lights fail until their cameras are there, and then come good.
    only_the_strobes = lights_driver == "strobe" and [fault.device for fault in faults] == ["lights"]
    return only_the_strobes or any(fault.code == "connecting" for fault in faults)
