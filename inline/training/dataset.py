"""A training folder, read one sample at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calibration.calibration import Calibration
from inline.errors import UserError
from inline.files.images import read_image
from inline.files.masks import class_names, read_mask
from inline.files.samples import Sample, TrainingFolder
from inline.grading.inputs import Cube, cube_of


@contextmanager
def about(path: object) -> Iterator[None]:
    """Name the file in errors that do not."""
    try:
        yield
    except UserError as error:
        raise UserError(str(error) if str(path) in str(error) else f"{path}: {error}") from None


def read_cube(path: Path, calibration: Calibration | None, wavelengths_nm: tuple[float, ...] | None = None) -> Cube:
    with about(path):
        return cube_of(read_image(path, wavelengths_nm), calibration)


@dataclass(frozen=True)
class Dataset:
    path: Path
    folder: TrainingFolder
    calibration: Calibration | None = None
    wavelengths_nm: tuple[float, ...] | None = None

    @property
    def colors(self) -> dict[str, str | int]:
        classes = self.folder.classes
        return {name: next(each.color for each in classes if each.name == name) for name in class_names(classes)}

    def read(self, sample: Sample) -> tuple[Cube, NDArray[np.int16] | None]:
        cube = read_cube(sample.image, self.calibration, self.wavelengths_nm)
        shape = (cube.data.shape[1], cube.data.shape[2])
        return cube, read_mask(sample.mask, self.folder.classes, shape) if sample.mask else None
