"""The commissioning page's own commands, as they are typed, from `inline init` to the first pass."""

import shlex
import signal
import subprocess
import tomllib

import numpy as np
from scipy import ndimage

from inline.config.folder import StationFolder
from inline.files.masks import UNLABELLED, class_names, mask_classes, read_classes, write_labels
from inline.grading.cube import read_cube
from inline.grading.measure import measure
from models.pixels.class_map import class_map
from tests.support import INLINE, code_blocks, eventually, page

# Only so that it is quick, and does not depend on the machine's speed.
SMALL = {"width_px": 640, "parts_per_s": 1, "seed": 1}


class Reader:
    """Goes through the page's commands and tables in their order."""

    def __init__(self, path, serve):
        _, rehearsal = page("operate/commissioning.md").split("**To rehearse**")
        self.commands = [shlex.split(line) for block in code_blocks(rehearsal, "sh") for line in block.splitlines()]
        self.tables = code_blocks(rehearsal, "toml")
        self.printed = code_blocks(rehearsal, "text")[0]
        self._path, self._serve = path, serve

    def _next(self, command):
        program, *arguments = self.commands.pop(0)
        assert (program, arguments[0]) == ("inline", command)
        return arguments

    def types(self, command, status=0):
        done = subprocess.run([*INLINE, *self._next(command)], cwd=self._path, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def serves_until(self, is_enough):
        """Returns the results of this run."""
        server = self._serve(*self._next("serve"), cwd=self._path)
        before = server.get("status")["latest_seq"] or 0

        def enough():
            results = server.get("results", after=before, limit=1000)["results"]
            return is_enough(results) and results

        results = eventually(enough, 240)
        server.process.send_signal(signal.SIGINT)
        server.process.wait(60)
        return results


def paint(training, model):
    """Another station's model stands in for the person. It paints two boxes in three, and keeps off the borders."""
    classes, its_names = read_classes(training / "classes.csv"), class_names(mask_classes(model))
    for number, path in enumerate(sorted(training.glob("*.tif"))):
        if number % 3:
            [findings] = measure(read_cube(path, None), [model]).findings
            seen = class_map(findings.cube, findings.pixels)
            mask = np.full(seen.shape, UNLABELLED)
            for index, name in enumerate(class_names(classes)):
                mask[ndimage.binary_erosion(seen == its_names.index(name), iterations=2)] = index
            write_labels(path.with_name(f"{path.stem}_mask.png"), mask, classes)


def twelve_boxes(results):
    return sum(result["reason_code"] == "no_model" for result in results) >= 12


def verdicts_of(printed):
    return [line.split()[:2] for line in printed.splitlines()]


def test_from_init_to_the_first_pass(tmp_path, serve, meat_model):
    reader, folder = Reader(tmp_path, serve), StationFolder(tmp_path / "line1")

    def small_and_patient(document):
        document["simulation"].update(SMALL)
        document["deadline_ms"] = 20_000

    reader.types("init")
    folder.edit_config(small_and_patient)
    assert verdicts_of(reader.types("check", status=1)) == verdicts_of(reader.printed)
    reader.types("board")
    assert "The calibration is good" in reader.types("calibrate")

    reader.serves_until(twelve_boxes)
    reader.types("collect")
    next_product = tomllib.loads(reader.tables.pop(0))["simulation"]
    folder.edit_config(lambda document: document["simulation"].update(next_product))
    reader.serves_until(twelve_boxes)
    reader.types("collect")

    paint(tmp_path / "training", meat_model)
    assert "Labels right (%): 100" in reader.types("train")
    with folder.config.open("a") as file:
        file.write(reader.tables.pop(0))
    assert "fits the cameras" in reader.types("check")
    results = reader.serves_until(lambda results: any(result["verdict"] == "pass" for result in results))
    assert {(result["label"], result["origin"]) for result in results if result["verdict"] == "pass"} == {
        ("fat trim", "simulated")
    }
    assert (reader.commands, reader.tables) == ([], [])
