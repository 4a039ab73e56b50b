"""Object recipes through the commands and on a station, with the docs' plug-in."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from drivers.simulated.optics import Pose, irradiance
from inline.files.images import Image, write_image
from inline.grading.cube import rectified
from inline.web.part_pictures import PartPictures
from tests.support import INLINE, run, running_station
from tests.test_commissioning import grade


def berries(rng, *colors):
    picture = np.full((120, 100 * len(colors), 3), 235.0)
    for number, color in enumerate(colors):
        cv2.circle(picture, (50 + 100 * number, 60), 24 - 5 * number, rng.normal(color, 4).tolist(), -1)
    return (picture + rng.normal(0, 2, picture.shape)).astype(np.uint8)


def test_the_plug_in_of_the_docs(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "integrate" / "plugins.md").read_text()
    for name, text in re.findall(r"^`([\w.]+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE):
        (tmp_path / name).write_text(text)
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", "site", "."], cwd=tmp_path, check=True)
    rng, colors = np.random.default_rng(0), {"ripe": (40, 40, 150), "green": (40, 130, 60)}
    for label, color in colors.items():
        (tmp_path / "photos" / label).mkdir(parents=True)
        for number in range(8):
            cv2.imwrite(tmp_path / "photos" / label / f"{number}.png", berries(rng, color))
    cv2.imwrite(tmp_path / "new.png", berries(rng, colors["ripe"], colors["green"], colors["green"]))

    for command in re.findall(r"^inline ([^#\n]*)", page, re.MULTILINE):
        output = subprocess.check_output(
            [*INLINE, *command.split()], cwd=tmp_path, env=os.environ | {"PYTHONPATH": "site"}
        )
    result = json.loads(output)
    assert (result["label"], [each["class"] for each in result["objects"]]) == ("ripe", ["ripe", "green", "green"])
    assert [result["measurements"][f"{name}_count"] for name in ("object", "ripe", "green")] == [3, 1, 2]


class Specks:
    """Dark discs or bars on a pale tray."""

    def __init__(self, rng, shape, count):
        self.texture = np.full((400, 600), 0.7, np.float32)
        for number in range(count):
            axes = np.multiply({"disc": (30, 30), "bar": (60, 14)}[shape], rng.uniform(0.85, 1.15)).astype(int).tolist()
            cv2.ellipse(
                self.texture, (300 + 140 * (0, -1, 1)[number], 200), axes, rng.uniform(0, 180), 0, 360, 0.15, -1
            )

    def radiance(self, optics, wavelength_nm):
        return optics.project(self.texture, 1.0, Pose(), 80) * np.float32(irradiance(80))


def test_a_station_serves_an_object_recipe_unchanged(folder, array, calibration, tmp_path):
    rng = np.random.default_rng(0)
    for number in range(24):
        shape = ("disc", "bar")[number % 2]
        cube = rectified(array.shoot(Specks(rng, shape, 1), rng), array.wavelengths_nm, calibration)
        write_image(tmp_path / "data" / shape / f"{number}.tif", Image(cube.data, cube.wavelengths_nm, cube.mm_per_px))
    run("train", "plankton", tmp_path / "data", "-o", folder.path / "specks.model")

    def use_it(document):
        document["models"], document["limits"] = (
            [{"name": "specks", "file": "specks.model"}],
            {"bar": {"object_count": {"max": 2}}},
        )
        document["trigger"]["source"], document["deadline_ms"] = "software", 60_000
        del document["box"]

    with running_station(folder, folder.edit_config(use_it)) as station:
        result = grade(station, Specks(rng, "bar", 3))
        assert PartPictures(station).picture(result["seq"], "overlay") != PartPictures(station).picture(
            result["seq"], "color"
        )
    assert (result["label"], result["reason"]) == ("bar", "object_count 3 is above 2")
    assert all(1800 < each["area_mm2"] < 4000 for each in result["objects"])
