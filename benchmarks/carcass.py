"""The recipe `carcass`: its figures on the public torso, and its speed on 200 slices of 512 x 512."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import SHARED_DATA
from inline.files.scans import read_scan
from inline.grading.workers import in_parallel
from models.core.findings import Findings
from models.volumes.dissect import Dissect, DissectSettings
from tests.ct_data import torso_figures
from tests.phantoms import write_scan

TORSO = SHARED_DATA / "ct-torso"
SLICES, RUNS = 200, 5


def accuracy():
    torso = read_scan(TORSO / "dicom")
    trials = {
        "surfaces": (torso, "surfaces"),
        "distances": (torso, "distances"),
        **{f"surfaces, {times} times the size": (scaled(torso, times), "surfaces") for times in (0.8, 1.3)},
    }
    for name, (volume, method) in trials.items():
        findings = Findings(volume, map_tiles=in_parallel)
        Dissect(DissectSettings(method=method)).apply(findings)
        print(
            name, {key: round(float(value), 3) for key, value in torso_figures(TORSO, findings.voxels.classes).items()}
        )


def scaled(volume, times):
    return replace(volume, voxel_mm=tuple(times * mm for mm in volume.voxel_mm), gaps_mm=())


def speed(folder):
    """The torso, enlarged to a scanner's pixels with a scanner's noise, and stretched to a metre."""
    torso, rng = read_scan(TORSO / "dicom").values, np.random.default_rng(0)

    def slice_at(index):
        enlarged = np.pad(
            cv2.resize(torso[index * len(torso) // SLICES], (470, 390)), ((61,), (21,)), constant_values=-1000
        )
        return (enlarged + rng.normal(0, 12, enlarged.shape)).clip(-1024).astype(np.int16)

    write_scan(folder, [slice_at(index) for index in range(SLICES)], pixel_mm=(0.78, 0.78))
    whole_s, measuring_s = [], []
    for _ in range(RUNS):
        started_s = time.perf_counter()
        printed = subprocess.check_output([sys.executable, "-m", "inline", "inspect", "carcass", folder, "--json"])
        whole_s.append(time.perf_counter() - started_s)
        measuring_s.append(json.loads(printed)["latency_ms"] / 1000)
    peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"{SLICES / np.median(measuring_s):.0f} slices a second from the files to the result,", end=" ")
    print(f"{SLICES / np.median(whole_s):.0f} with the start of the command, in at most {peak_gb:.2f} GB")


if __name__ == "__main__":
    accuracy()
    with tempfile.TemporaryDirectory() as temporary:
        speed(Path(temporary))
