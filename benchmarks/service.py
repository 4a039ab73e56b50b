"""The real process at full size: what the service adds to a part, overload, memory.

python -m benchmarks.service [PARTS], where PARTS is the length of the memory run.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.common import STATION, meat_line, race
from drivers.camera import Frame
from drivers.capture import Capture
from drivers.simulated.boxes import box_scene
from inline.config.folder import StationFolder
from inline.grading.inspection import inspect_capture
from inline.station.setup_checks import load_setup
from tests.hand_fed import hand_fed
from tests.support import Server, edit


def fresh_folder(scratch):
    folder = StationFolder(shutil.copytree(STATION.path, Path(tempfile.mkdtemp(dir=scratch)) / "station"))
    edit(folder.config, '# keep = "not_passed"', 'keep = "none"')
    # Drawing a box takes ten times as long as grading it, and would be what is measured.
    edit(folder.config, "[simulation]", "[simulation]\ndistinct_parts = 4\nflawed_share = 0")
    return folder


def overhead(folder):
    """Milliseconds to measure a part, and for all else that the station does with it."""
    rng, config = np.random.default_rng(0), folder.read_config()
    frames = tuple(map(Frame, meat_line()[0].shoot(box_scene(rng, "lean trim"), rng)))
    setup, parts = load_setup(folder, config), 300
    measured = inspect_capture(Capture(frames, 0, 0), setup, config.wavelengths_nm)
    path_ms = race({"": lambda: inspect_capture(Capture(frames, 0, 0), setup, config.wavelengths_nm)})[""]
    with hand_fed(folder, frames) as line, patch("inline.station.loop.inspect_capture", return_value=measured):
        started = time.perf_counter()
        for _ in range(parts):
            line.box()
        service_ms = 1000 * (time.perf_counter() - started) / parts
    return path_ms, service_ms


def resident_mb(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1000


def overloaded(folder, rate, parts):
    with Server("demo", "--dir", folder.path, "--rate", rate) as server:
        memory, shed, seq = [], 0, 0
        while seq < parts:
            results = server.results(100, after=seq)
            seq, shed = results[-1]["seq"], shed + sum(result["reason_code"] == "overloaded" for result in results)
            memory.append(resident_mb(server))
    tenths = [round(tenth.max()) for tenth in np.array_split(np.array(memory), min(10, len(memory)))]
    print(f"at {rate:.0f} parts/s: {shed} of {seq} shed as manual; MB along the run: {tenths}")


def main():
    meat_line()
    with tempfile.TemporaryDirectory() as scratch:
        path_ms, service_ms = overhead(fresh_folder(scratch))
        highest = 1000 / (path_ms + service_ms)
        print(f"measuring with the height {path_ms:.0f} ms, the service {service_ms:.1f} ms: {highest:.0f} parts/s")
        overloaded(fresh_folder(scratch), min(100, 2 * highest), int(sys.argv[1]) if sys.argv[1:] else 10_000)


if __name__ == "__main__":
    main()
