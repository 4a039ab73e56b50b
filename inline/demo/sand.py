"""Trains the two models of the simulated sand line, through the code that a plant uses."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.calibration import Calibration
from drivers.simulated import sand
from drivers.simulated.array import CameraArray
from inline.files.recipes import read_recipe
from inline.grading.cube import Cube, rectified
from inline.grading.workers import in_turn
from inline.training.dataset import Progress
from models.core.findings import Findings
from models.core.model import Inputs, Model
from models.core.painting import Example
from models.core.training import train
from models.estimation.estimator import Examples, fit

BUCKETS, PAINTED = 45, 10
COLORS: dict[str, str | int] = {"belt": "#000000", "dish": "#55606b", "sand": "#e0b45c"}


def photographed(array: CameraArray, calibration: Calibration, seed: int, number: int) -> tuple[sand.SandScene, Cube]:
    """A dish on the running belt. Sand types and grain curves come in turn."""
    rng = np.random.default_rng([seed, number])
    kinds, curves = list(sand.SAND_TYPES), list(sand.GRAIN_CURVES)
    scene = sand.sand_scene(rng, sand.bucket(rng, kinds[number % len(kinds)], curves[number % len(curves)]))
    return scene, rectified(array.shoot(scene, rng, array.travel_mm()), array.wavelengths_nm, calibration, in_turn)


def painted(array: CameraArray, calibration: Calibration, scene: sand.SandScene) -> NDArray[np.int16]:
    middle = len(array.optics) // 2  # the band that the others are aligned to
    strokes, pixel_map = scene.painted(array.optics[middle]), calibration.rectifier.maps()[middle]
    return np.asarray(cv2.remap(strokes, pixel_map, None, cv2.INTER_NEAREST, borderValue=-1))


def train_sand(array: CameraArray, calibration: Calibration, progress: Progress) -> dict[str, Model]:
    recipes = {name: read_recipe(name) for name in ("moisture", "aggregate")}
    inputs = Inputs(
        len(array.optics), array.wavelengths_nm, "reflectance", calibration.geometry.grid.mm_per_px, None, True
    )

    def example(number: int) -> Example:
        scene, cube = photographed(array, calibration, 0, number)
        return Example.of(
            Findings(cube.planes, cube.mm_per_px), painted(array, calibration, scene), tuple(COLORS), None
        )

    def described(number: int) -> tuple[sand.Bucket, dict[str, dict[str, float]]]:
        scene, cube = photographed(array, calibration, 1, number)
        part = models["moisture"].find(cube.planes, cube.mm_per_px)  # both have the same pixel map
        return scene.bucket, {name: model.describe(part) for name, model in models.items()}

    with ThreadPoolExecutor(2) as pool:
        examples = list(pool.map(example, range(PAINTED)))
        models = {name: train(recipe, examples, inputs, COLORS, seed=0) for name, recipe in recipes.items()}
        jobs = [pool.submit(described, number) for number in range(BUCKETS)]
        buckets, features = zip(*(job.result() for job in progress(jobs, "Photographing training dishes")), strict=True)

    def estimating(name: str, target: str, targets: NDArray[np.float64] | list[str]) -> Model:
        table, settings = np.array([list(row[name].values()) for row in features]), recipes[name].estimate
        assert settings is not None
        estimator = fit(settings, Examples(list(features[0][name]), table, targets, None), 0)
        return replace(models[name], about=replace(models[name].about, target=target), estimator=estimator)

    return {
        "moisture": estimating("moisture", "moisture_pct", np.array([each.oven_pct for each in buckets])),
        "aggregate": estimating("aggregate", "label", [each.curve for each in buckets]),
    }
