"""Training, loading and using a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inline.domain.quantities import checked_scale
from inline.domain.setup import Saved
from inline.errors import UserError
from inline.files.bundles import copy_model, id_of, refuse_to_replace_an_input, write_model
from inline.files.images import Image
from inline.files.reading import naming
from inline.files.recipes import read_recipe
from inline.grading.cube import cube_of
from inline.grading.parts import KINDS, PartReader
from inline.pictures.overlay import kohonen_map
from inline.reports import fitness
from inline.reports import training as report
from inline.reports.page import page_text
from inline.scripting.arguments import File, globs, optional_numbers, optional_path, page_path, path_of
from inline.scripting.calibrations import Calibration, content_of
from inline.scripting.images import Source, image_of, name_of
from inline.scripting.inspections import Inspection
from inline.training import scoring
from inline.training.illustrations import illustrations
from inline.training.inspector import Inspector, model_or_untrained
from inline.training.trainer import train_recipe
from inline.training.training_data import Options
from models.core import model as core
from models.core.sources import Inputs
from models.core.training_set import quietly


@dataclass(frozen=True, repr=False)
class Model:
    _saved: Saved[core.Model]
    _scored: scoring.Scored | None = None  # of one that has just been trained

    @property
    def content(self) -> core.Model:
        return self._saved.content

    @property
    def id(self) -> str:
        """By which results name it."""
        return self._saved.id

    @property
    def wavelengths_nm(self) -> tuple[float, ...] | None:
        inputs = self.content.about.inputs
        return inputs.wavelengths_nm if inputs else None

    @property
    def measurement_names(self) -> list[str]:
        return self.content.measurement_names()

    @property
    def figures(self) -> dict[str, Any]:
        """Of its training, as `inline train --json` gives them. A model's file does not keep them."""
        return self._training.figures

    def inspect(
        self,
        source: Source,
        *,
        wavelengths: ArrayLike | None = None,
        mm_per_px: float | None = None,
        calibration: Calibration | File | None = None,
        limits: File | None = None,
    ) -> Inspection:
        """Measure one image, array or scan. Only with `limits` can it pass or be rejected."""
        inspector = self._inspector(wavelengths, mm_per_px, calibration, limits)
        if isinstance(source, Image | np.ndarray):
            return self._inspect_in_memory(source, inspector)
        first, *others = islice(inspector.inspect(path_of(source)), 2)
        if others:
            raise UserError(f"{source} holds several rows or scenes. Use `inspect_each`.")
        return Inspection(first)

    def inspect_each(self, source: File | NDArray[np.generic], *, limits: File | None = None) -> Iterator[Inspection]:
        """Measure each row of a table, each scene of a video, or each spectrum of an array (sample, band)."""
        inspector = self._inspector(None, None, None, limits)
        if isinstance(source, np.ndarray):
            return map(Inspection, inspector.inspect_spectra(np.atleast_2d(source).astype(float)))
        return map(Inspection, inspector.inspect(path_of(source)))

    def evaluate(
        self,
        data: File,
        *,
        wavelengths: ArrayLike | None = None,
        mm_per_px: float | None = None,
        calibration: Calibration | File | None = None,
        report: File | None = None,
    ) -> dict[str, Any]:
        """Score it on samples whose truth is known, as `inline evaluate --json` does."""
        reader = self._inspector(wavelengths, mm_per_px, calibration, None).reader
        scored = scoring.evaluate(
            self.content, path_of(data), reader.calibration, reader.wavelengths_nm, quietly, reader.mm_per_px
        )
        if report:
            self._write_report(page_path(report), scored)
        return scored.figures

    def save(self, path: File) -> None:
        if not self.id:
            raise UserError(f"The recipe '{self.content.about.recipe_name}' has not been trained. Use `inline.train`.")
        refuse_to_replace_an_input(path_of(path), "model")
        if self._saved.stored:
            copy_model(path_of(path), self._saved)
        else:
            write_model(path_of(path), self.content)

    def write_report(self, path: File) -> None:
        """The page of `inline train --report`."""
        self._write_report(page_path(path), self._training)

    def __repr__(self) -> str:
        return f"<Model {self.id or 'untrained'} of '{self.content.about.recipe_name}'>"

    def _repr_html_(self) -> str:
        model = self.content
        own = {"id": self.id or None, "steps": list(model.steps), "measurements": self.measurement_names}
        figures = own | {"wavelengths_nm": self.wavelengths_nm} | (self._scored.figures if self._scored else {})
        return page_text(
            "notebook.html",
            title=f"A model of '{model.about.recipe_name}'",
            findings=fitness.findings(figures),
            facts=report.facts(figures),
            neurons=(kohonen_map(model) or {}).get("neurons"),
        )

    @property
    def _training(self) -> scoring.Scored:
        if self._scored is None:
            raise UserError("A model's file does not keep the figures of its training. Use `evaluate`.")
        return self._scored

    def _inspector(
        self,
        wavelengths: ArrayLike | None,
        mm_per_px: float | None,
        calibration: Calibration | File | None,
        limits: File | None,
    ) -> Inspector:
        wavelengths_nm = optional_numbers("wavelengths", wavelengths)
        reader = PartReader(self.content.reads, content_of(calibration), wavelengths_nm, checked_scale(mm_per_px))
        return Inspector.of(self._saved, self.content.about.recipe_name, reader, optional_path(limits))

    def _inspect_in_memory(self, source: Image | np.ndarray, inspector: Inspector) -> Inspection:
        reader, inputs = inspector.reader, self.content.about.inputs
        if reader.kind != "cube":
            raise UserError(f"The model measures {KINDS[reader.kind]}. Give the path of one.")
        if isinstance(source, np.ndarray) and source.ndim < 3 and inputs and inputs.exact_bands:
            raise UserError("The array is no cube. For spectra, use `inspect_each`.")
        image = image_of(source, reader.wavelengths_nm, _likely_bands(source, inputs))
        with naming(name_of(source)):
            cube = cube_of(image, reader.calibration).with_scale(reader.mm_per_px)
            return Inspection(inspector.inspect_part(name_of(source), cube))

    def _write_report(self, path: Path, scored: scoring.Scored) -> None:
        figures = {"model": self.content.about.recipe_name, "id": self.id} | scored.figures
        report.write_report(path, figures, illustrations(scored, quietly))


def _likely_bands(source: Image | np.ndarray, inputs: Inputs | None) -> int | None:
    """The count of the training files' bands, or of the model's, if an array's first or last axis is so long."""
    if inputs is None or isinstance(source, Image) or source.ndim != 3:
        return None
    first, _, last = source.shape
    return next((count for count in (len(inputs.picked_from_nm or ()), inputs.bands) if count in (first, last)), None)


def train(
    recipe: File,
    data: File | None = None,
    *,
    wavelengths: ArrayLike | None = None,
    bands: ArrayLike | None = None,
    target: str | None = None,
    features: str | Sequence[object] | None = None,
    group: str | None = None,
    calibration: Calibration | File | None = None,
    pixel_map: Model | File | None = None,
    mm_per_px: float | None = None,
    seed: int = 0,
) -> Model:
    """Train a built-in recipe, or one in a TOML file, on a folder or a table, as `inline train` does."""
    options = options_of(wavelengths, bands, calibration, pixel_map, mm_per_px, seed)
    options = replace(options, target=target, features=globs(features), group=group)
    scored = train_recipe(read_recipe(str(path_of(recipe))), optional_path(data), options, quietly)
    return Model(Saved(scored.model, id_of(scored.model)), scored)


def load_model(path: File) -> Model:
    """Read a model's file. The name of a recipe that needs no training serves too."""
    return Model(model_or_untrained(path_of(path)))


def options_of(
    wavelengths: ArrayLike | None,
    bands: ArrayLike | None,
    calibration: Calibration | File | None,
    pixel_map: Model | File | None = None,
    mm_per_px: float | None = None,
    seed: int = 0,
) -> Options:
    if not 0 <= seed < 2**32:
        raise UserError(f"The seed {seed} is not possible. Give one from 0 to {2**32 - 1}.")
    if pixel_map is not None and not isinstance(pixel_map, Model):
        pixel_map = load_model(pixel_map)
    return Options(
        calibration=content_of(calibration),
        wavelengths_nm=optional_numbers("wavelengths", wavelengths),
        bands_nm=optional_numbers("bands", bands),
        pixel_map=pixel_map.content if pixel_map else None,
        seed=seed,
        mm_per_px=checked_scale(mm_per_px),
    )
