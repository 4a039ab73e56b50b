"""An ordinary training folder, as the dashboard edits it."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from inline.domain.names import folded
from inline.errors import UserError
from inline.files.bundles import read_model
from inline.files.images import read_image
from inline.files.masks import (
    UNLABELLED,
    MaskClass,
    class_names,
    display_color,
    read_classes,
    read_mask,
    write_classes,
    write_labels,
)
from inline.files.reading import naming
from inline.files.recipes import read_recipe
from inline.files.tables import read_table, update_row, write_table
from inline.grading.cube import Cube, conform, cube_of
from inline.pictures.color import true_color
from inline.pictures.overlay import UNKNOWN_RGB
from models.core.arrays import Bytes
from models.core.findings import UNKNOWN
from models.core.model import Model
from models.core.painting import Role
from models.core.recipe import Recipe, parse_recipe
from models.core.roles import usual_role
from models.pixels.sort_pixels import SortPixels


@dataclass(frozen=True)
class Workspace:
    path: Path

    @property
    def samples_file(self) -> Path:
        return self.path / "samples.csv"

    @property
    def candidate_file(self) -> Path:
        return self.path / "candidate.model"

    @property
    def recipe_file(self) -> Path:
        return self.path / "recipe.toml"

    def recipe(self, name: str, active: Model | None) -> Recipe:
        """The one that training would use: the folder's own, or the active model's, or the built-in one."""
        if self.recipe_file.exists():
            return read_recipe(str(self.recipe_file))
        if active is None:
            return read_recipe(name)
        with naming(f"The recipe of '{name}'"):
            return parse_recipe(active.about.recipe)

    def candidate(self) -> Model | None:
        return read_model(self.candidate_file).content if self.candidate_file.exists() else None

    def rows(self) -> dict[str, dict[str, str]]:
        """By the image's name, without its ending."""
        columns = read_table(self.samples_file).cells if self.samples_file.exists() else {}
        rows = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
        return {Path(row["image"]).stem: row for row in rows}

    def classes(self) -> tuple[MaskClass, ...]:
        return read_classes(self.path / "classes.csv") if (self.path / "classes.csv").exists() else ()

    def palette(self) -> list[dict[str, Any]]:
        classes = self.classes()
        first = {name: next(entry for entry in classes if entry.name == name) for name in class_names(classes)}
        return [{"name": name, "rgb": display_color(entry)} for name, entry in first.items()]

    def roles(self, recipe: Recipe) -> dict[str, Role | None]:
        """By class; None where someone has yet to say."""
        return {entry.name: entry.role or usual_role(entry.name, recipe) for entry in self.classes()}

    def add_class(self, name: str, color: str, role: Role | None) -> None:
        classes = self.classes()
        if folded(name) in class_names(classes) or color in (entry.color for entry in classes):
            raise UserError("That name or colour is taken. Choose another.")
        indices = [entry.color for entry in classes if isinstance(entry.color, int)]
        new = MaskClass(folded(name), max(indices) + 1 if indices else color, role)
        write_classes(self.path / "classes.csv", [*classes, new])

    def set_role(self, name: str, role: Role) -> None:
        classes = self.classes()
        if folded(name) not in class_names(classes):
            raise UserError(f"There is no class {name!r}.")
        changed = [replace(entry, role=role) if entry.name == folded(name) else entry for entry in classes]
        write_classes(self.path / "classes.csv", changed)

    def set_cells(self, sample: str, cells: dict[str, str]) -> None:
        update_row(self.samples_file, {"image": self._row(sample)["image"]} | cells, blanks_too=True)

    def remove(self, sample: str) -> None:
        """Its files stay, so that adding it again brings the painting back."""
        columns = list(self._row(sample))
        others = [list(row.values()) for name, row in self.rows().items() if name != sample]
        if others:
            write_table(self.samples_file, columns, others)
        else:
            self.samples_file.unlink()

    def preview(self, sample: str) -> Bytes:
        return true_color(self._cube(sample))

    def mask(self, sample: str) -> bytes:
        """A PNG in the palette's colours, transparent where nothing is painted."""
        colors = np.array([*((*entry["rgb"], 255) for entry in self.palette()), (0, 0, 0, 0)], np.uint8)
        return _png(colors[self._labels(sample)])

    def is_painted(self) -> bool:
        return any(
            row.get("mask") and (self._labels(sample) != UNLABELLED).any() for sample, row in self.rows().items()
        )

    def paint(self, sample: str, png: bytes) -> None:
        row = self._row(sample)
        _, rows, columns = self._cube(sample).planes.shape
        try:
            with PIL.Image.open(io.BytesIO(png), formats=["PNG"]) as picture:
                if picture.size != (columns, rows):
                    raise UserError(f"The mask must have {columns} x {rows} pixels.")
                rgba = np.asarray(picture.convert("RGBA"))
        except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError):
            raise UserError("The mask is no whole PNG.") from None
        labels = np.full((rows, columns), UNLABELLED, np.int16)
        for index, entry in enumerate(self.palette()):
            labels[(rgba == (*entry["rgb"], 255)).all(axis=2)] = index
        name = row.get("mask") or f"{sample}_mask.png"
        write_labels(self.path / name, labels, self.classes())
        update_row(self.samples_file, {"image": row["image"], "mask": name})

    def unsure(self, sample: str, model: Model | None) -> bytes:
        """A PNG that marks the pixels which a model calls unknown: the places to paint next."""
        cube = self._cube(sample)
        marks = np.zeros((*cube.planes.shape[1:], 4), np.uint8)
        if model and (sorter := model.step(SortPixels)):
            data = conform(cube, model.about.inputs).data
            unknown = sorter.sort(sorter.space.logs(data)) == UNKNOWN
            marks[unknown & np.isfinite(data).all(axis=0)] = (*UNKNOWN_RGB, 255)
        return _png(marks)

    def _row(self, sample: str) -> dict[str, str]:
        if (row := self.rows().get(sample)) is None:
            raise UserError(f"There is no sample {sample!r}.")
        return row

    def _cube(self, sample: str) -> Cube:
        return cube_of(read_image(self.path / self._row(sample)["image"]))

    def _labels(self, sample: str) -> np.typing.NDArray[np.int16]:
        cube = self._cube(sample)
        _, rows, columns = cube.planes.shape
        if name := self._row(sample).get("mask"):
            return read_mask(self.path / name, self.classes(), (rows, columns), cube.orientation)
        return np.full((rows, columns), UNLABELLED, np.int16)


def _png(rgba: Bytes) -> bytes:
    file = io.BytesIO()
    PIL.Image.fromarray(rgba).save(file, "PNG", compress_level=1)
    return file.getvalue()
