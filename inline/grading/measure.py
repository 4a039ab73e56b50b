"""Runs a station's models over one cube."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from inline.grading.cube import HEIGHT, VOLUME, Cube, conform
from inline.grading.workers import in_parallel
from models.core.findings import Doubt, Findings, Map, Outline
from models.core.model import Model


@dataclass(frozen=True)
class Measured:
    parts: tuple[Findings, ...] = ()  # one a model
    cube: Cube | None = None
    failure: Doubt | None = None  # why nothing was measured
    fill: dict[str, float] = field(default_factory=dict)  # from the height map

    @property
    def label(self) -> str | None:
        return next((part.label for part in self.parts if part.label is not None), None)

    @property
    def measurements(self) -> dict[str, float]:
        found = [*(part.measurements for part in self.parts), self.fill]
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
    parts = tuple(
        model.measure(conform(cube, model.about.inputs).planes, cube.mm_per_px, each, cube.heights) for model in models
    )
    return Measured(parts, cube, fill=_fill(cube, parts))


def _fill(cube: Cube, parts: Sequence[Findings]) -> dict[str, float]:
    """Only a model can tell where the product ends. Without one, the middle of the view stands for its height."""
    if cube.heights is None:
        return {}
    pixels = next((part.pixels for part in parts if part.pixels), None)
    fill = cube.heights.fill(pixels.contents, pixels.window) if pixels else None
    return {HEIGHT: fill.mean_height_mm, VOLUME: fill.volume_l} if fill else {HEIGHT: cube.heights.middle_mm}
