"""One dish of nine bands through both sand models, side by side with the first release.

That release's demo makes the calibration and the models, so both do the very same work. The two models learned from
the same masks, and so have the same pixel map. A third contender has two maps that differ, and must sort twice.
"""

import os
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.contenders import take_turns
from drivers.simulated import sand
from drivers.simulated.array import CameraArray
from inline.files.bundles import read_model, write_model
from tests.support import ROOT, Server

RELEASE = "3b2a173"


def with_two_maps(station):
    """A copy of the station, in which one model's map reaches a little further."""
    copy = Path(shutil.copytree(station, station.with_name("two maps")))
    file = copy / "models" / "aggregate.model"
    model = read_model(file).content
    sorter = model.steps["sort_pixels"]
    write_model(file, replace(model, steps=model.steps | {"sort_pixels": replace(sorter, reach=1.01 * sorter.reach)}))
    return copy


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
                "two maps": (("dish", frames, with_two_maps(station), "inline.grading.cube"), {}),
                RELEASE: (("dish", frames, station, "inline.grading.inputs"), as_released),
            }
        )
    for name in ("now", "two maps"):
        print(f"{name}: {ms[name]:.0f} ms, which is {ms[name] / ms[RELEASE]:.3f} of {RELEASE}'s {ms[RELEASE]:.0f} ms")


if __name__ == "__main__":
    main()
