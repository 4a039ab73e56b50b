"""Runs a station's models over one cube."""

from collections.abc import Sequence
from dataclasses import dataclass

from inline.grading.inputs import Cube, conform
from inline.grading.workers import in_parallel
from models.model import Model
from models.part import Doubt, Map, Outline, Part


@dataclass(frozen=True)
class Measured:
    parts: tuple[Part, ...] = ()  # one a model
    cube: Cube | None = None
    failure: Doubt | None = None  # why nothing was measured

    @property
    def label(self) -> str | None:
        return next((part.label for part in self.parts if part.label is not None), None)

    @property
    def measurements(self) -> dict[str, float]:
        found = [*(part.measurements for part in self.parts), self.cube.measurements if self.cube else {}]
        # Rounded here, so that the number that is judged is the number that is shown.
        return {name: float(f"{value:.6g}") for each in found for name, value in each.items()}

    @property
    def doubts(self) -> list[Doubt]:
        """The likeliest cause first: an empty box cannot be aligned, and unaligned bands confuse a model."""
        found = [*(self.cube.doubts if self.cube else ()), *(doubt for part in self.parts for doubt in part.doubts)]
        return sorted(found, key=lambda doubt: doubt.code != "empty")

    @property
    def outlines(self) -> list[Outline] | None:
        return next((part.outlines for part in self.parts if part.outlines is not None), None)


def measure(cube: Cube, models: Sequence[Model], each: Map = in_parallel) -> Measured:
    parts = (model.measure(conform(cube, model.about.inputs).planes, cube.mm_per_px, each) for model in models)
    return Measured(tuple(parts), cube)
