"""What the steps of a recipe learn from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from models.core.errors import ModelError, NothingToLearnError, UnmeasurableError
from models.core.findings import Doubt, Findings, Map
from models.core.painting import Painting
from models.core.running import run_steps
from models.core.sources import Inputs, SourceKind
from models.core.step import Step

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Sequence[Item], description: str) -> Iterable[Item]: ...


def quietly(items: Sequence[Item], description: str) -> Iterable[Item]:
    """The progress display that shows nothing."""
    return items


@dataclass(frozen=True)
class Truth:
    """What is known about one sample."""

    label: str | None = None
    value: float | None = None
    group: str | None = None
    batches: tuple[tuple[str, str], ...] = ()  # its day, batch or sample, each after the name of its column
    values: tuple[tuple[str, float], ...] = ()  # several at once by their names, as of a sieve analysis


@dataclass(frozen=True)
class TruthColumns:
    """The columns that the truths came from."""

    label: str | None = None
    value: str | None = None
    group: str | None = None
    value_was_named: bool = False  # then it is what is to be learned, although there may be labels too
    values: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [name for name in (self.label, self.value, *self.values, self.group) if name]


@dataclass(frozen=True)
class TrainingSample:
    name: str
    truth: Truth
    read: Callable[[], Findings]  # the part before any step; read on request, so that any number fit in memory


@dataclass(frozen=True)
class FeatureRows:
    sources: list[str]  # a name for each row
    truths: list[Truth]
    names: list[str]
    values: NDArray[np.float64]  # (row, feature)


@dataclass
class TrainingSet:
    """It serves one training, because it keeps the steps that have been trained so far."""

    inputs: Inputs | None = None
    samples: Sequence[TrainingSample] = ()
    columns: TruthColumns = field(default_factory=TruthColumns)
    masks: Painting | None = None
    ready_features: FeatureRows | None = None  # in place of samples; with `inputs` they are spectra, a band each
    kind: SourceKind = "cube"
    seed: int = 0
    progress: Progress = quietly
    map_samples: Map = map  # may spread the computing of features over threads

    recipe_name: str = field(default="", init=False)
    tissues: dict[str, int] = field(default_factory=dict, init=False)  # each one's index among the model's classes
    earlier_steps: dict[str, Step] = field(default_factory=dict, init=False)
    unmeasurable: dict[str, str] = field(default_factory=dict, init=False)  # the samples passed over, and why
    for_validation: dict[str, Any] = field(default_factory=dict, init=False)  # what a step need not work out again

    @cached_property
    def rng(self) -> np.random.Generator:
        """The source of all randomness, so that the same seed gives the same model."""
        return np.random.default_rng(self.seed)

    @property
    def painting(self) -> Painting:
        if self.masks is None:
            raise NothingToLearnError("no sample has a mask")
        return self.masks

    @property
    def area_unit(self) -> Literal["px", "mm2"]:
        return "mm2" if self.inputs and self.inputs.mm_per_px else "px"

    def has(self, finding: str) -> bool:
        """Whether the samples, or a step that has been trained so far, give this finding."""
        own = ["features"] if self.ready_features else []
        if self.inputs or not self.ready_features:
            own.append(self.kind)
        return finding in own or any(finding in step.gives for step in self.earlier_steps.values())

    def after_earlier_steps(self, findings: Findings) -> Findings:
        findings.in_training = True
        findings.take_the_bands_of(self.inputs)
        run_steps(self.earlier_steps.values(), findings)
        return findings

    def measured(self, description: str = "Measuring") -> Iterator[tuple[TrainingSample, Findings]]:
        """Each sample as the earlier steps leave it, without those that a station would send to `manual`."""
        for sample in self.progress(self.samples, description):
            findings = self.after_earlier_steps(sample.read())
            if self._is_measurable(sample, findings.doubts):
                yield sample, findings

    def each_measured(
        self, samples: Sequence[TrainingSample], measure: Callable[[Findings], Item], description: str
    ) -> list[tuple[TrainingSample, Item]]:
        """Like `measured`, but side by side, and keeping only what `measure` makes of each."""

        def attempt(sample: TrainingSample) -> Item | Doubt:
            findings = self.after_earlier_steps(sample.read())
            try:
                return findings.doubts[0] if findings.doubts else measure(findings)
            except UnmeasurableError as error:
                return Doubt(error.code, str(error))

        kept = []
        for sample, made in zip(self.progress(samples, description), self.map_samples(attempt, samples), strict=True):
            if self._is_measurable(sample, [made] if isinstance(made, Doubt) else []):
                kept.append((sample, made))
        return kept

    @cached_property
    def feature_table(self) -> FeatureRows:
        """Every feature of every sample that can be measured."""
        if self.ready_features:
            return self.ready_features
        rows = self.each_measured(self.samples, lambda findings: findings.features, "Computing features")
        names = list(rows[0][1])
        if odd := next((sample for sample, features in rows if features.keys() != rows[0][1].keys()), None):
            raise ModelError(f"{odd.name} gives other features than {rows[0][0].name}; record all samples alike")
        return FeatureRows(
            [sample.name for sample, _ in rows],
            [sample.truth for sample, _ in rows],
            names,
            np.array([[features[name] for name in names] for _, features in rows]),
        )

    def _is_measurable(self, sample: TrainingSample, doubts: list[Doubt]) -> bool:
        if not doubts:
            return True
        self.unmeasurable[sample.name] = doubts[0].reason
        if len(self.unmeasurable) > len(self.samples) / 2:
            name, why = next(iter(self.unmeasurable.items()))
            raise ModelError(f"most images cannot be measured, such as {name}: {why}")
        return False
