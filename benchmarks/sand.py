"""The sand recipes at full size, through the commands: 60 training dishes, then unseen buckets."""

import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from drivers.simulated import sand
from drivers.simulated.array import CameraArray
from inline.demo.meat import calibrate_line
from inline.demo.sand import COLORS, painted, photographed
from inline.files.bundles import read_model
from inline.files.images import write_image
from inline.files.masks import MaskClass, write_classes, write_labels
from inline.files.tables import write_table
from inline.grading.measure import measure
from models.estimation.step import Estimate
from tests.support import INLINE

TRAINING, PAINTED, UNSEEN = 60, 10, 45


def main():
    array = CameraArray(sand.WAVELENGTHS_NM, sequential=True)
    calibration, classes = calibrate_line(array, [sand.HEIGHT_MM]), [MaskClass(*entry) for entry in COLORS.items()]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        folder = Path(scratch)

        def row(number):
            scene, cube = photographed(array, calibration, 10, number)
            write_image(folder / f"{number}.tif", cube.as_image())
            if mask := f"{number}.png" * (number < PAINTED):
                write_labels(folder / mask, painted(array, calibration, scene), classes)
            return f"{number}.tif", mask, scene.bucket.curve, str(scene.bucket.oven_pct)

        write_classes(folder / "classes.csv", classes)
        write_table(folder / "samples.csv", ("image", "mask", "label", "moisture_pct"), pool.map(row, range(TRAINING)))

        def train(recipe, *options):
            started = time.monotonic()
            command = [*INLINE, "train", recipe, folder, "-o", folder / recipe, *options]
            _, status, usage = os.wait4(
                subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0
            )
            assert status == 0
            model = read_model(folder / recipe).content
            seconds, mb = time.monotonic() - started, usage.ru_maxrss / 1000
            print(f"{recipe}: {seconds:.0f} s, {mb:.0f} MB; {model.step(Estimate).estimator.method}")
            return model

        models = [train("moisture", "--target", "moisture_pct"), train("aggregate")]

        def unseen(number):
            scene, cube = photographed(array, calibration, 11, number)
            return scene, measure(cube, models)

        results = [
            (scene.bucket, found.label, found.measurements, found.doubts) for scene, found in map(unseen, range(UNSEEN))
        ]

    print(f"grain curve right: {sum(bucket.curve == label for bucket, label, *_ in results)} of {UNSEEN}")
    print(f"manual: {[doubts[0].reason for *_, doubts in results if doubts]}")
    errors = [found["moisture_pct"] - bucket.moisture_pct for bucket, _, found, _ in results if "moisture_pct" in found]
    print(f"moisture against the truth: {np.sqrt(np.mean(np.square(errors))):.2f} points RMS")


if __name__ == "__main__":
    main()
