"""A trained recipe: steps that find things, and perhaps features and an estimator after them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from models.core.describer import Describer, Region, UnmeasurableError
from models.core.finder import MOST_OBJECTS, Finder, Found
from models.core.findings import Doubt, Findings, Heights, Map, Planes, measurement_name
from models.core.step import Step
from models.estimation.estimator import Estimator
from models.objects.census import count_objects, object_measurements


@dataclass(frozen=True)
class Inputs:
    """What a model was trained on, and so what it accepts."""

    bands: int
    wavelengths_nm: tuple[float, ...] | None
    values: Literal["counts", "reflectance"]
    mm_per_px: float | None
    picked_from_nm: tuple[float, ...] | None = None  # all bands of the training files, if only some were used
    exact_scale: bool = False  # texture and sizes in pixels mean something at this scale only


@dataclass(frozen=True)
class Description:
    recipe_name: str
    recipe: str
    inputs: Inputs | None  # None for a model that was trained on a table
    classes: tuple[str, ...] = ()  # of pixels
    colors: tuple[str | int, ...] = ()  # as in the training masks
    background: tuple[str, ...] = ()
    painted: tuple[str, ...] = ()
    tissues: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by product; empty without product names
    target: str | None = None  # the column that the estimator learned
    foreign: tuple[str, ...] = ()  # the classes that must not lie in the product


@dataclass(frozen=True)
class Model:
    about: Description
    steps: dict[str, Step]
    describers: dict[str, Describer] = field(default_factory=dict)
    estimator: Estimator | None = None
    finders: dict[str, Finder] = field(default_factory=dict)  # one at most

    def measurement_names(self) -> list[str]:
        names = [name for step in self.steps.values() for name in step.measurement_names()] + self.value_names()
        return names + (object_measurements(self.labels(), self._area_unit) if self.finders else [])

    @property
    def _area_unit(self) -> str:
        return "mm2" if self.about.inputs and self.about.inputs.mm_per_px else "px"

    def value_names(self) -> list[str]:
        """Of a regression: the estimate and the ends of its interval."""
        if self.estimator is None or self.estimator.classes:
            return []
        return [measurement_name(self.about.target or "value", end) for end in ("", "low", "high")]

    def labels(self) -> list[str]:
        return list(self.estimator.classes if self.estimator else self.about.tissues)

    def measure(
        self, cube: Planes, mm_per_px: float | None = None, each: Map = map, heights: Heights | None = None
    ) -> Findings:
        part = self.find(cube, mm_per_px, each, heights)
        try:
            if self.finders and not part.doubts:
                self._count(part)
            elif self.estimator and not part.doubts:
                self._estimate(part, self.describe(part, self.estimator.features))
        except UnmeasurableError as error:
            part.doubts.append(Doubt("empty", str(error)))
        reported = self.measurement_names()
        part.measurements = {name: value for name, value in part.measurements.items() if name in reported}
        return part

    def measure_row(self, features: Mapping[str, float]) -> Findings:
        part = Findings(np.empty((0, 0, 0), np.float32))
        self._estimate(part, features)
        return part

    def find(self, cube: Planes, mm_per_px: float | None, each: Map = map, heights: Heights | None = None) -> Findings:
        part = Findings(cube, mm_per_px, each, heights)
        for step in self.steps.values():
            step.apply(part)
        return part

    def describe(self, part: Findings, wanted: Collection[str] | None = None) -> dict[str, float]:
        """The features of the largest object, or of the product's pixels, or else of the whole image."""
        if self.finders:
            if not (found := self.objects(part)):
                raise UnmeasurableError("no object was found")
            return self._features(found[0].region, wanted, part.each)
        planes = part.cube[:, *part.pixels.window] if part.pixels else part.cube[:, :, :]
        mask = np.isfinite(planes).all(axis=0) & (part.pixels.product > 0 if part.pixels else True)
        if not mask.any():
            raise UnmeasurableError("no pixel is valid")
        return self._features(Region(planes, np.asarray(mask), self._bands(part)), wanted, part.each)

    def objects(self, part: Findings) -> list[Found]:
        """Largest first."""
        found = [
            each for finder in self.finders.values() for each in finder.find(part.cube[:, :, :], self._bands(part))
        ]
        if len(found) > MOST_OBJECTS:
            raise UnmeasurableError(f"there are over {MOST_OBJECTS} objects, too many to tell apart")
        return sorted(found, key=lambda each: -each.area_px)

    def _bands(self, part: Findings) -> tuple[str, ...]:
        if self.about.inputs and (named := self.about.inputs.wavelengths_nm):
            return tuple(f"{nm:g}".replace(".", "_") for nm in named)
        return tuple(f"b{number + 1}" for number in range(part.cube.shape[0]))

    def _features(self, region: Region, wanted: Collection[str] | None, each: Map = map) -> dict[str, float]:
        names = None if wanted is None else set(wanted)
        found = each(lambda describer: describer.describe(region, names), self.describers.values())
        return {name: value for features in found for name, value in features.items()}

    def _count(self, part: Findings) -> None:
        found, estimator = self.objects(part), self.estimator

        def row(each: Found) -> list[float]:
            assert estimator is not None
            try:
                features = self._features(each.region, estimator.features) if each.sharp else {}
            except UnmeasurableError:
                features = {}
            return [features.get(name, np.nan) for name in estimator.features]

        guesses = estimator.predict(np.array(list(part.each(row, found)))) if estimator and found else None
        count_objects(part, found, guesses, self.labels(), self._area_unit)
        if estimator and not found:
            raise UnmeasurableError("no object was found")

    def _estimate(self, part: Findings, features: Mapping[str, float]) -> None:
        assert self.estimator is not None
        found = self.estimator.predict(np.array([[features[name] for name in self.estimator.features]]))
        if self.estimator.classes:
            part.label = str(found.label[0])
        else:
            part.best_value = float(found.value[0])
        if found.unlike[0]:
            part.doubts.append(
                Doubt("unlike_training", f"this is like nothing that '{self.about.recipe_name}' was trained on")
            )
        elif not self.estimator.classes:
            values = (float(each[0]) for each in (found.value, found.low, found.high))
            part.measurements |= dict(zip(self.value_names(), values, strict=True))
