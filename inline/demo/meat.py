"""Calibrates and trains for the simulated line, through the code that a plant uses."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from calibration.calibration import Calibration
from calibration.corners import Board
from drivers.simulated.array import CameraArray
from drivers.simulated.boxes import PAINT_CLASSES, box_scene
from drivers.simulated.optics import Pose, Scene
from drivers.simulated.plates import Checkerboard, Reference
from drivers.simulated.products import PRODUCTS
from inline.commissioning.fitting import Plates, Shot, calibrate
from inline.files.images import Image, write_image
from inline.files.masks import UNLABELLED, MaskClass, write_classes, write_labels
from inline.files.recipes import read_recipe
from inline.files.tables import write_table
from inline.grading.cube import Cube, cube_of
from models.core.findings import Findings
from models.core.model import Model
from models.core.painting import Color, Example
from models.core.sources import Inputs
from models.core.training import train_on_masks
from models.core.training_set import Progress, quietly

BOXES_PER_PRODUCT = 10
WHITE_REFLECTANCE = 0.95
AVERAGED_SHOTS = 4
COLORS: dict[str, Color] = {
    "meat": "#c2453f",
    "fat": "#f6e27a",
    "white bone": "#f4f4f4",
    "red bone": "#6a3d9a",
    "cartilage": "#62c6e8",
    "rind": "#e8913a",
    "box": "#55606b",
    "background": "#000000",
}


def calibrate_line(
    array: CameraArray, heights_mm: Sequence[float] = (140, 20), progress: Progress = quietly
) -> Calibration:
    rng = np.random.default_rng(0)

    def shots(scene: Scene, height_mm: float | None, count: int) -> list[Shot]:
        return [Shot("plate", Image(array.shoot(scene, rng), array.wavelengths_nm), height_mm) for _ in range(count)]

    boards, whites = [], []
    for height_mm in progress(heights_mm, "Calibrating the simulated cameras"):
        a_little_askew = Pose(height_mm / 10, 0, height_mm / 100)
        boards += shots(Checkerboard(height_mm, pose=a_little_askew), height_mm, 1)
    for height_mm in heights_mm:
        whites += shots(Reference(WHITE_REFLECTANCE, height_mm), height_mm, AVERAGED_SHOTS)
    plates = Plates(whites, shots(Reference(0), None, AVERAGED_SHOTS), (WHITE_REFLECTANCE,))
    board = Board(*Checkerboard.corners, Checkerboard.square_mm)
    return calibrate(boards, board, plates, sequential=array.sequential).calibration


def painted_box(
    array: CameraArray, calibration: Calibration, number: int
) -> tuple[Cube, np.typing.NDArray[np.int16], str]:
    """A training box: its cube, a mask over `COLORS` that leaves borders and mixed pixels out, and its product."""
    rng = np.random.default_rng([1, number])
    scene = box_scene(rng, list(PRODUCTS)[number % len(PRODUCTS)], None, rng.uniform(20, 140))
    cube = cube_of(Image(array.shoot(scene, rng), array.wavelengths_nm), calibration)
    indices = [list(COLORS).index(name) if name in COLORS else UNLABELLED for name in PAINT_CLASSES]
    strokes = np.array([*indices, UNLABELLED], np.int16)[scene.painted(array.optics[1])]
    mask = cv2.remap(strokes, calibration.rectifier.maps(cube.heights)[1], None, cv2.INTER_NEAREST, borderValue=-1)
    return cube, np.asarray(mask), scene.product


def train_line(
    array: CameraArray, calibration: Calibration, progress: Progress = quietly, folder: Path | None = None
) -> Model:
    """With a folder, the training boxes are left there at a small size, so that more can be taught later."""
    classes = [MaskClass(name, color) for name, color in COLORS.items()]

    def example(number: int) -> Example:
        cube, mask, product = painted_box(array, calibration, number)
        part = Findings(cube.data, cube.mm_per_px)
        made = Example.of(part, mask, tuple(COLORS), product)
        if folder:
            write_image(folder / f"box{number}.tif", Image(made.overview, cube.wavelengths_nm, made.overview_mm_per_px))
            write_labels(folder / f"box{number}_mask.png", part.overview(mask), classes)
        return made

    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(example, number) for number in range(BOXES_PER_PRODUCT * len(PRODUCTS))]
        examples = [job.result() for job in progress(jobs, "Photographing training boxes")]
    if folder:
        write_classes(folder / "classes.csv", classes)
        rows = [(f"box{n}.tif", f"box{n}_mask.png", box.label or "") for n, box in enumerate(examples)]
        write_table(folder / "samples.csv", ("image", "mask", "label"), rows)
    inputs = Inputs(len(array.optics), array.wavelengths_nm, "reflectance", calibration.geometry.grid.mm_per_px)
    return train_on_masks(read_recipe("meat"), examples, inputs, COLORS, seed=0)
