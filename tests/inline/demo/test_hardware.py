"""The simulated line under a station's rig."""

import queue
import time

from inline.cli.lines import line_of
from tests.support import eventually


def test_a_software_trigger_waits_for_a_part_that_is_slow_to_draw(folder):
    trigger = {"source": "software", "window_ms": 300, "min_gap_ms": 600}
    hardware, captures = line_of(folder, folder.read_config().changed(trigger=trigger)).hardware, queue.Queue()
    draw = hardware.line.next_part
    hardware.line.next_part = lambda rng: time.sleep(hardware.timing.timeout_s + 1) or draw(rng)
    with hardware.running(captures.put) as rig:
        eventually(lambda: all(rig.cameras()) and not rig.faults())
        rig.trigger()
        assert captures.get(timeout=30).problem is None
