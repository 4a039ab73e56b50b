"""The `plankton` recipe on real images."""

import csv
import shutil

from tests.support import run_json


def train(source, tmp_path, columns):
    """`columns` gives an image's label and group."""
    images = sorted(shutil.copytree(source, tmp_path / "data", copy_function=shutil.copyfile).glob("*/*"))
    with (tmp_path / "samples.csv").open("w", newline="") as file:
        rows = [(image.relative_to(tmp_path), *columns(image)) for image in images]
        csv.writer(file).writerows([("image", "label", "group"), *rows])
    [report] = run_json("train", "plankton", tmp_path, "-o", tmp_path / "m.model")
    assert report["left_out"] == []
    return report["validation"]["accuracy_pct"]


def test_eight_classes_of_marine_plankton(shared_data, tmp_path):
    assert train(shared_data / "plankton-ndsb", tmp_path, lambda image: (image.parent.name, "")) >= 88


def test_one_colony_shape_against_the_rest(shared_data, tmp_path):
    assert train(shared_data / "plankton-ndsb", tmp_path, lambda image: ("puff" in image.parent.name, "")) >= 97


def test_protists_of_another_run_and_then_pond_frames(shared_data, tmp_path):
    assert train(shared_data / "flowcam-protist", tmp_path, lambda image: (image.parent.name, image.name[:7])) >= 75
    frames = sorted((shared_data / "pond-algae").glob("*/*"))
    results = run_json("inspect", tmp_path / "m.model", *frames)
    assert len(results) == 200
    assert sum(bool(result.get("objects")) for result in results) >= 190
