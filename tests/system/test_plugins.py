"""Other packages' steps and drivers, as the docs show them, and an object recipe on a station."""

import json
import os
import re
import subprocess
import sys

import cv2
import numpy as np
import pytest
from safetensors.numpy import load_file

from drivers.simulated.optics import Pose, irradiance
from inline.config.folder import StationFolder
from inline.errors import UserError
from inline.files.bundles import read_model
from inline.files.images import Image, write_image
from inline.grading.cube import rectified
from inline.station.hardware import Hardware
from inline.web.part_pictures import PartPictures
from tests.support import INLINE, code_blocks, page, run, running

PAGE = "integrate/plugins.md"


def berries(rng, *colors):
    picture = np.full((120, 100 * len(colors), 3), 235.0)
    for number, color in enumerate(colors):
        cv2.circle(picture, (50 + 100 * number, 60), 24 - 5 * number, rng.normal(color, 4).tolist(), -1)
    return (picture + rng.normal(0, 2, picture.shape)).astype(np.uint8)


@pytest.fixture
def package(tmp_path):
    """The files that the docs show."""
    for name, text in re.findall(r"^`([\w.]+)`:\n\n```\w+\n(.*?)```", page(PAGE), re.DOTALL | re.MULTILINE):
        (tmp_path / name).write_text(text)
    return tmp_path


def test_another_package_adds_a_describer_and_a_step_that_learns_arrays(package):
    def inline(command):
        environment = os.environ | {"PYTHONPATH": "site"}
        return subprocess.check_output([*INLINE, *command.split()], cwd=package, env=environment, text=True)

    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", "site", "."], cwd=package, check=True)
    for source in package.glob("*.py"):  # so that only the installed package can be found
        source.unlink()
    rng, colors = np.random.default_rng(0), {"ripe": (40, 40, 150), "green": (40, 130, 60)}
    for label, color in colors.items():
        (package / "photos" / label).mkdir(parents=True)
        for number in range(8):
            cv2.imwrite(package / "photos" / label / f"{number}.png", berries(rng, color))
    new = berries(rng, colors["ripe"], colors["green"], colors["green"])
    cv2.imwrite(package / "new.png", new)
    cv2.imwrite(package / "dim.png", (0.7 * new).astype(np.uint8))

    _, inspected = map(inline, re.findall(r"^inline ([^#\n]*)", page(PAGE), re.MULTILINE))
    result = json.loads(inspected)
    assert (result["label"], [found["class"] for found in result["objects"]]) == ("ripe", ["ripe", "green", "green"])
    assert [result["measurements"][f"{name}_count"] for name in ("object", "ripe", "green")] == [3, 1, 2]
    assert result["measurements"]["backdrop_change_pct"] < 1

    dim = json.loads(inline("inspect berries.model dim.png --json"))
    assert (dim["verdict"], dim["reason_code"]) == ("manual", "unlike_training")
    assert dim["measurements"] == {"backdrop_change_pct": pytest.approx(30, abs=1)}
    assert any(np.allclose(array, 235, atol=2) for array in load_file(package / "berries.model").values())
    with pytest.raises(UserError, match="'backdrop' is unknown or not installed"):
        read_model(package / "berries.model")


LAMP = """
from inline.plugins import DriverOptions

class Lamp:
    class Options(DriverOptions):
        address: int

    def __init__(self, table, bands):
        self.address = table.options.address
"""


def test_a_plug_ins_driver_has_keys_of_its_own(package, monkeypatch):
    (package / "lamp.py").write_text(LAMP)
    (info := package / "devices-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: devices\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[inline.cameras]\nframe_grabber = frame_grabber:FrameGrabber\n[inline.lights]\nlamp = lamp:Lamp\n"
    )
    monkeypatch.syspath_prepend(package)
    folder = StationFolder(package)
    text = 'name = "A"\nlights = { driver = "lamp", options = { address = 7 } }\n' + code_blocks(page(PAGE), "toml")[-1]

    def hardware(old="", new=""):
        folder.config.write_text(text.replace(old, new))
        return Hardware(folder, folder.read_config())

    assert (hardware().cameras[0].open().model, hardware().lights.address) == ("board 1 with 4 taps", 7)
    for old, new, words in (
        ("taps", "tapz", "`cameras.options`: `tapz` is not a key here. Did you mean `taps`"),
        ("board = 1", "", "`board` is missing"),
        ("address = 7", 'address = "x"', "`lights.options`: `address` is 'x'"),
        ('"frame_grabber"', '"basler"', "`options` are for a plug-in"),
    ):
        with pytest.raises(UserError, match=words):
            hardware(old, new)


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

    with running(folder, folder.edit_config(use_it)) as line:
        result = line.grade(Specks(rng, "bar", 3))
        pictures = PartPictures(line.station, line.results)
        assert pictures.picture(result.seq, "overlay") != pictures.picture(result.seq, "color")
    assert (result.label, result.reason) == ("bar", "object_count 3 is above 2")
    assert all(1800 < found.area_mm2 < 4000 for found in result.objects)
