"""A training folder, read one sample at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from calibration.calibration import Calibration
from inline.errors import UserError
from inline.files.images import read_image
from inline.files.masks import class_names, read_mask
from inline.files.tables import read_table
from inline.files.training_folders import TrainingFolder
from inline.grading.cube import Cube, conform, cube_of
from models.core.findings import Findings
from models.core.model import Inputs, Model
from models.core.roles import Role

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Sequence[Item], description: str) -> Iterable[Item]: ...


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

    @property
    def stated_roles(self) -> dict[str, Role]:
        return {entry.name: entry.role for entry in self.folder.classes if entry.role}

    def __len__(self) -> int:
        return len(self.folder.samples)

    def inputs(self, bands_nm: tuple[float, ...] | None) -> Inputs:
        """Those of the first sample, which all others must share."""
        cube, _ = self.read(0, with_mask=False)
        with about(self.folder.samples[0].image):
            own = cube.with_bands(bands_nm) if bands_nm else cube
        picked_from_nm = cube.wavelengths_nm if bands_nm else None
        return Inputs(own.planes.shape[0], own.wavelengths_nm, own.values, own.mm_per_px, picked_from_nm)

    def read(
        self, index: int, inputs: Inputs | None = None, with_mask: bool = True
    ) -> tuple[Cube, NDArray[np.int16] | None]:
        sample = self.folder.samples[index]
        cube = read_cube(sample.image, self.calibration, self.wavelengths_nm)
        with about(sample.image):
            cube = conform(cube, inputs) if inputs else cube
        shape = (cube.planes.shape[1], cube.planes.shape[2])
        return cube, read_mask(sample.mask, self.folder.classes, shape) if sample.mask and with_mask else None


def measured_rows(model: Model, path: Path) -> list[tuple[str, Findings]]:
    """Each row of a table of ready features, with its file and line."""
    if model.estimator is None:
        raise UserError(f"{path} is a table, but the model measures images. Give it those.")
    table = read_table(path)
    columns = {name: table.numbers(name) for name in model.estimator.features}
    rows = ({name: float(values[row]) for name, values in columns.items()} for row in range(len(table)))
    return [(f"{path}:{line}", model.measure_row(row)) for line, row in zip(table.lines, rows, strict=True)]
