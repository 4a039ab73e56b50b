"""A training folder, read one sample at a time."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inline.errors import UserError
from inline.files.masks import MaskClass, class_names, display_color, read_mask
from inline.files.reading import naming
from inline.files.training_folders import TrainingFolder
from inline.grading.cube import Cube, conform, read_cube
from inline.grading.parts import KINDS, Part, PartReader, part_name
from inline.grading.workers import in_parallel, in_turn
from models.core.findings import Findings, Map
from models.core.painting import Color, Example, Role
from models.core.sources import Inputs
from models.core.training_set import Progress, TrainingSample

IMAGES = PartReader("cube")


@dataclass(frozen=True)
class PaintedExamples:
    by_sample: dict[int, Example]
    unlabelled_pixels: int


@dataclass(frozen=True)
class Dataset:
    path: Path
    folder: TrainingFolder
    reader: PartReader = IMAGES

    @property
    def colors(self) -> dict[str, Color]:
        """The first colour of each class."""
        classes = self.folder.classes
        return {name: next(entry.color for entry in classes if entry.name == name) for name in class_names(classes)}

    @property
    def mask_classes(self) -> list[MaskClass]:
        return [MaskClass(name, color) for name, color in self.colors.items()]

    @property
    def display_colors(self) -> dict[str, tuple[int, ...]]:
        return {entry.name: display_color(entry) for entry in self.mask_classes}

    @property
    def stated_roles(self) -> dict[str, Role]:
        return {entry.name: entry.role for entry in self.folder.classes if entry.role}

    @property
    def has_masks(self) -> bool:
        return any(sample.mask for sample in self.folder.samples)

    def __len__(self) -> int:
        return len(self.folder.samples)

    def inputs(self, bands_nm: tuple[float, ...] | None, exact_scale: bool) -> Inputs | None:
        """Those of the first sample, which all others must share. Only images have any."""
        if self.reader.kind != "cube":
            if bands_nm:
                raise UserError(f"--bands is for images, and these are {KINDS[self.reader.kind]}. Leave it out.")
            return None
        cube = self.cube(0)
        with naming(self.folder.samples[0].image):
            own = cube.with_bands(bands_nm) if bands_nm else cube
        picked_from_nm = cube.wavelengths_nm if bands_nm else None
        return Inputs(own.planes.shape[0], own.wavelengths_nm, own.values, own.mm_per_px, picked_from_nm, exact_scale)

    def cube(self, index: int, inputs: Inputs | None = None, map_tiles: Map = in_parallel) -> Cube:
        """With `inputs`, only the bands that they name."""
        image = self.folder.samples[index].image
        mm_per_px = self.folder.samples[index].mm_per_px or self.reader.mm_per_px
        cube = read_cube(image, self.reader.calibration, self.reader.wavelengths_nm, map_tiles, mm_per_px)
        with naming(image):
            return conform(cube, inputs) if inputs else cube

    def part(self, index: int, inputs: Inputs | None = None, map_tiles: Map = in_parallel) -> Part:
        sample = self.folder.samples[index]
        if sample.scene:
            return sample.scene.read()
        if self.reader.kind == "cube":
            return self.cube(index, inputs, map_tiles)
        return self.reader.whole(sample.image, map_tiles)

    def name(self, index: int) -> str:
        sample = self.folder.samples[index]
        return part_name(sample.image, sample.scene.number if sample.scene else None)

    def mask(self, index: int, cube: Cube) -> NDArray[np.int16] | None:
        path = self.folder.samples[index].mask
        _, rows, columns = cube.planes.shape
        return read_mask(path, self.folder.classes, (rows, columns), cube.orientation) if path else None

    def samples(self, inputs: Inputs | None) -> list[TrainingSample]:
        def read(index: int) -> Findings:
            part = self.part(index, inputs, in_turn)  # the samples are spread over the threads, and not their tiles
            if not isinstance(part, Cube):
                return Findings(part)
            return Findings(part.planes, part.mm_per_px, heights=part.heights, doubts=list(part.doubts))

        truths = enumerate(self.folder.truths.rows)
        return [TrainingSample(self.name(index), truth, partial(read, index)) for index, truth in truths]

    def painted_examples(
        self, indices: list[int], inputs: Inputs, labels_are_products: bool, progress: Progress
    ) -> PaintedExamples:
        labels = [truth.label if labels_are_products else None for truth in self.folder.truths.rows]
        if any(labels) and not all(labels):
            unnamed = self.folder.samples[labels.index(None)].image.name
            raise UserError(f"{self.path}: {unnamed} has no label. Label every row, or none.")
        examples = {}
        unlabelled_pixels = 0
        for index in progress(indices, "Reading"):
            cube = self.cube(index, inputs)
            mask = self.mask(index, cube)
            if mask is not None:
                unlabelled_pixels += int((mask < 0).sum())
            examples[index] = Example.of(Findings(cube.planes, cube.mm_per_px), mask, tuple(self.colors), labels[index])
        return PaintedExamples(examples, unlabelled_pixels)
