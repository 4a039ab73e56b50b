"""The folder into which `inspect --labels` writes what it found in each input."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inline.errors import UserError
from inline.files.images import Image, write_image
from inline.files.label_pictures import write_picture, write_voxel_labels
from inline.files.masks import UNLABELLED, mask_classes, write_labels
from inline.pictures.prediction import prediction_picture
from inline.training.inspected import Inspected
from models.core.findings import UNKNOWN
from models.core.model import Model
from models.estimation.step import Estimate


@dataclass(frozen=True)
class LabelFolder:
    path: Path
    model: Model

    def check(self, inputs: list[Path]) -> None:
        estimate = self.model.step(Estimate)
        targets = [self._labels_of(source) for source in dict.fromkeys(inputs)]
        if estimate and estimate.spectrum:
            targets += [file for source in dict.fromkeys(inputs) for file in self._map_of(source)]
        sources = {source.resolve() for source in inputs}
        for target, count in Counter(target.resolve() for target in targets).items():
            if count > 1 or target in sources:
                raise UserError(f"--labels would write {target} over an input or another label picture. Rename one.")

    def write(self, source: Path, inspected: Inspected) -> None:
        findings, file = inspected.findings, self._labels_of(source)
        if inspected.classes is not None:
            classes = np.where(inspected.classes == UNKNOWN, UNLABELLED, inspected.classes.astype(np.int16))
            write_labels(file, classes, mask_classes(self.model))
        elif findings.voxels:
            write_voxel_labels(file, findings.voxels)
        elif findings.draw and inspected.scene:
            write_picture(file.with_stem(f"{file.stem}-{inspected.scene}"), findings.draw().marked)
        if found := inspected.prediction_map:
            picture_file, values_file = self._map_of(source)
            write_picture(picture_file, prediction_picture(found))
            write_image(values_file, Image(found.values[None], None, findings.mm_per_px))

    def _labels_of(self, source: Path) -> Path:
        if self.model.reads == "volume":  # a scan's folder is often named by numbers with dots between them
            return self.path / f"{source.resolve().name}.tif"
        return self.path / f"{source.absolute().stem}.png"

    def _map_of(self, source: Path) -> tuple[Path, Path]:
        stem = source.absolute().stem
        return self.path / f"{stem}_map.png", self.path / f"{stem}_map.tif"
