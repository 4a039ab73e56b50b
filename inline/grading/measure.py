"""Runs a station's models over one part."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from inline.domain.limits import Limits
from inline.domain.reasons import Reason
from inline.domain.setup import HEIGHT, VOLUME, Setup
from inline.grading.cube import Cube, conform
from inline.grading.parts import Part
from inline.grading.workers import in_parallel
from models.core.findings import Doubt, Findings, Map, Outline
from models.core.model import Model
from models.core.shared_work import SharedWork


@dataclass(frozen=True)
class Measured:
    findings: tuple[Findings, ...] = ()  # one a model
    cube: Cube | None = None
    failure: Doubt | None = None  # why it could not be measured
    fill: dict[str, float] = field(default_factory=dict)  # from the height map
    corrected: dict[str, float] = field(default_factory=dict)  # against the laboratory
    outdated_correction: Doubt | None = None

    @property
    def label(self) -> str | None:
        return next((found.label for found in self.findings if found.label is not None), None)

    @property
    def measurements(self) -> dict[str, float]:
        tables = [*(found.measurements for found in self.findings), self.fill, self.corrected]
        # Rounded here, so that the number that is judged is the number that is shown.
        return {name: float(f"{value:.6g}") for table in tables for name, value in table.items()}

    @property
    def doubts(self) -> list[Doubt]:
        """The likeliest cause first: an empty box cannot be aligned, and unaligned bands confuse a model."""
        of_the_cube = self.cube.doubts if self.cube else ()
        of_the_models = (doubt for found in self.findings for doubt in found.doubts)
        doubts = filter(None, [*of_the_cube, *of_the_models, self.outdated_correction])
        return sorted(doubts, key=lambda doubt: doubt.code != Reason.empty)

    @property
    def outlines(self) -> list[Outline] | None:
        return next((found.outlines for found in self.findings if found.outlines is not None), None)


def measure(part: Part, models: Sequence[Model], map_tiles: Map = in_parallel) -> Measured:
    if not isinstance(part, Cube):
        return Measured(tuple(findings_of(part, model, map_tiles) for model in models))
    is_read_again = len(models) > 1 or any(model.reads_features for model in models)
    cube = part.in_memory(map_tiles) if is_read_again else part  # or each reader would rectify it anew
    map_models = map_tiles if len(models) > 1 else map
    findings = tuple(map_models(partial(findings_of, cube, map_tiles=map_tiles, shared=SharedWork()), models))
    return Measured(findings, cube, fill=_fill(cube, findings))


def measure_by(setup: Setup, part: Part, expected: str | None, map_tiles: Map = in_parallel) -> Measured:
    """As a station measures: by the product's models, and with its corrections."""
    measured = _by_its_models(setup, part, expected, map_tiles)
    return corrected(measured, setup.limits, setup.ids.models.values(), expected)


def corrected(measured: Measured, limits: Limits, model_ids: Collection[str], expected: str | None = None) -> Measured:
    """With the corrections of the product that the part was seen, or else expected, to be."""
    raw = measured.measurements
    values: dict[str, float] = {}
    outdated = None
    for name, correction in limits.corrections_of(measured.label or expected).items():
        if correction.source not in raw:
            continue
        if correction.model in model_ids:
            values |= correction.applied(name, raw[correction.source])
        else:
            outdated = Doubt(Reason.outdated_correction, f"the correction of {name} was made for another model")
    return replace(measured, corrected=values, outdated_correction=outdated)


def _by_its_models(setup: Setup, part: Part, expected: str | None, map_tiles: Map) -> Measured:
    """The models for every product go first, since what they see decides which others run."""
    measured = measure(part, setup.models_for_all, map_tiles)
    if not setup.only_for:
        return measured
    if (product := measured.label or expected) is None:
        unsure = Doubt(Reason.not_identified, "some models run on certain products only, and none is expected")
        return measured if measured.doubts else replace(measured, failure=unsure)
    if not (further := setup.further_models_for(product)):
        return measured
    return replace(measured, findings=measured.findings + measure(measured.cube or part, further, map_tiles).findings)


def findings_of(part: Part, model: Model, map_tiles: Map = in_parallel, shared: SharedWork | None = None) -> Findings:
    if not isinstance(part, Cube):
        return model.measure(part, map_tiles=map_tiles)
    return model.measure(conform(part, model.about.inputs).planes, part.mm_per_px, map_tiles, part.heights, shared)


def _fill(cube: Cube, findings: Sequence[Findings]) -> dict[str, float]:
    """Only a model can tell where the product ends. Without one, the middle of the view stands for its height."""
    if cube.heights is None:
        return {}
    pixels = next((found.pixels for found in findings if found.pixels), None)
    fill = cube.heights.fill(pixels.contents, pixels.window) if pixels else None
    return {HEIGHT: fill.mean_height_mm, VOLUME: fill.volume_l} if fill else {HEIGHT: cube.heights.middle_mm}
