import queue

import numpy as np
import pytest

from drivers.camera import CameraInfo, Frame
from drivers.capture import MISSED_PULSE
from drivers.lights import AlwaysOn
from drivers.reconnecting import ReconnectingLights
from drivers.rigs.matching import Timing
from drivers.rigs.sequential import SequentialRig

PIXELS = np.zeros((2, 2), np.uint8)


class WiredCamera:
    """The photo-eye has fired once. `answer` is what the station's one software trigger then brings."""

    def __init__(self, answer):
        self._answer = answer
        self._frames = [Frame(PIXELS)]

    def open(self):
        return CameraInfo("1", "", None, None, (0, 0, 2, 2), "Mono8", 255)

    def trigger(self):
        self._frames += self._answer

    def grab(self, timeout_s):
        return self._frames.pop(0) if self._frames else None

    def close(self): ...


@pytest.mark.parametrize(
    ("answer", "debounce_s", "problems"),
    [
        ([Frame(PIXELS)], 0, [None]),
        ([Frame(PIXELS, missed_pulse=True)], 0, [None, MISSED_PULSE]),
        ([Frame(PIXELS, missed_pulse=True)], 1000, [None]),
        ([Frame(PIXELS), Frame(PIXELS)], 0, ["the camera sent a frame too many", MISSED_PULSE]),
    ],
)
def test_a_part_that_comes_during_the_bands_of_another_gets_a_capture(answer, debounce_s, problems):
    captures, lights = queue.Queue(), ReconnectingLights(AlwaysOn(), [50, 50])
    lights.show = lambda levels_pct: True  # whether or not they have connected yet
    rig = SequentialRig(WiredCamera(answer), lights, [50, 50], Timing(debounce_s=debounce_s), captures.put)
    rig.start()
    first = captures.get(timeout=30)
    rig.stop()
    assert [capture.problem for capture in (first, *captures.queue)] == problems
