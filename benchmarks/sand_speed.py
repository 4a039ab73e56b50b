"""One dish of nine bands through both sand models, side by side with the first release.

That release's demo makes the calibration and the models, so both do the very same work.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.contenders import take_turns
from drivers.simulated import sand
from drivers.simulated.array import CameraArray
from tests.support import ROOT, Server

RELEASE = "3b2a173"


def main():
    with tempfile.TemporaryDirectory() as scratch:
        release, station, frames = (Path(scratch) / name for name in ("release", "station", "frames.npy"))
        release.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        as_released = {"PYTHONPATH": str(release)}
        with Server("demo", "--line", "sand", "--dir", station, cwd=release, env=os.environ | as_released):
            pass

        array, rng = CameraArray(sand.WAVELENGTHS_NM, sequential=True), np.random.default_rng(0)
        np.save(frames, array.shoot(sand.sand_scene(rng, sand.bucket(rng)), rng, array.travel_mm()))
        ms = take_turns(
            {
                "now": (("dish", frames, station, "inline.grading.cube"), {}),
                RELEASE: (("dish", frames, station, "inline.grading.inputs"), as_released),
            }
        )
    print(f"one dish: {ms['now']:.0f} ms, which is {ms['now'] / ms[RELEASE]:.2f} of {RELEASE}'s {ms[RELEASE]:.0f} ms")


if __name__ == "__main__":
    main()
