"""Runs a station's models over one cube."""

from collections.abc import Sequence
from dataclasses import dataclass

from inline.grading.inputs import Cube, conform
from models.model import Model
from models.part import Doubt, Outline, Part


@dataclass(frozen=True)
class Measured:
    parts: tuple[Part, ...] = ()  # one a model

    @property
    def label(self) -> str | None:
        return next((part.label for part in self.parts if part.label is not None), None)

    @property
    def measurements(self) -> dict[str, float]:
        # Rounded here, so that the number that is judged is the number that is shown.
        return {name: float(f"{value:.6g}") for part in self.parts for name, value in part.measurements.items()}

    @property
    def doubts(self) -> list[Doubt]:
        return [doubt for part in self.parts for doubt in part.doubts]

    @property
    def outlines(self) -> list[Outline] | None:
        return next((part.outlines for part in self.parts if part.outlines is not None), None)


def measure(cube: Cube, models: Sequence[Model]) -> Measured:
    return Measured(tuple(model.measure(conform(cube, model.about.inputs).data, cube.mm_per_px) for model in models))
