"""A trained recipe: one ordered list of steps."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from numbers import Real
from typing import TypeVar

from models.core.describer import Describer
from models.core.errors import ModelError
from models.core.finder import Finder
from models.core.findings import Doubt, Findings, Map
from models.core.running import run_steps
from models.core.shared_work import SharedWork
from models.core.sources import Heights, Inputs, Source, SourceKind
from models.core.step import Step, kind_read_by

Kind = TypeVar("Kind", bound=Step)


@dataclass(frozen=True)
class Description:
    recipe_name: str
    recipe: str
    inputs: Inputs | None  # None for a model that reads no images
    classes: tuple[str, ...] = ()  # of pixels
    colors: tuple[str | int, ...] = ()  # as in the training masks
    background: tuple[str, ...] = ()  # the classes that lie beside the product
    foreign: tuple[str, ...] = ()  # those that must not lie in it
    painted: tuple[str, ...] = ()  # those that some mask had
    tissues: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by product; empty without product names
    left_out: dict[str, str] = field(default_factory=dict)  # each step of the recipe that the model lacks, and why
    unfit: str | None = None  # why no part may pass on this model's word

    @property
    def painted_tissues(self) -> list[str]:
        return [name for name in self.painted if name not in self.background + self.foreign]


@dataclass(frozen=True)
class Model:
    about: Description
    steps: dict[str, Step]  # by name, in the order in which they run
    computes_all_features: bool = False  # and not only those that a step reads

    def measure(
        self,
        source: Source,
        mm_per_px: float | None = None,
        map_tiles: Map = map,
        heights: Heights | None = None,
        shared: SharedWork | None = None,
    ) -> Findings:
        findings = Findings(
            source,
            mm_per_px,
            map_tiles,
            heights,
            wanted_features=self._wanted_features,
            reads_logs=any(step.reads_logs for step in self.steps.values()),
            shared=shared or SharedWork(),
        )
        findings.take_the_bands_of(self.about.inputs)
        run_steps(self.steps.values(), findings)
        return self._checked(findings)

    def measure_features(self, features: dict[str, float]) -> Findings:
        """Run the steps that come after the features, on a row of ready ones."""
        for name, step in self.steps.items():
            # Any other step might have doubted the part.
            is_stood_in_for = isinstance(step, Describer | Finder) or step.if_left_out is not None
            if not (step.works_on_features_alone() or is_stood_in_for):
                raise ModelError(f"the model's step '{name}' needs the image, so a table of features will not do")
        findings = Findings(None, features=features)
        run_steps((step for step in self.steps.values() if step.works_on_features_alone()), findings)
        return self._checked(findings)

    def before_features(self) -> "Model":
        """Only the steps that come before any features are computed, which is all that most pictures need."""
        steps = takewhile(lambda named: "features" not in named[1].gives, self.steps.items())
        return replace(self, steps=dict(steps))

    def describing(self) -> "Model":
        """Without the steps that read features, and with every feature computed."""
        steps = {name: step for name, step in self.steps.items() if "features" not in step.needs + step.uses}
        return Model(self.about, steps, computes_all_features=True)

    def measurement_names(self) -> list[str]:
        return [name for step in self.steps.values() for name in step.measurement_names()]

    def labels(self) -> list[str]:
        """Those of the last step that gives any, since it has the last word."""
        return next((labels for step in reversed(self.steps.values()) if (labels := step.labels())), [])

    @property
    def reads(self) -> SourceKind:
        return kind_read_by(self.steps.values())

    @property
    def finds_objects(self) -> bool:
        return any("objects" in step.gives for step in self.steps.values())

    @property
    def reads_features(self) -> bool:
        return self._wanted_features != frozenset()

    def step(self, kind: type[Kind]) -> Kind | None:
        """The first step of a kind."""
        return next((step for step in self.steps.values() if isinstance(step, kind)), None)

    def _checked(self, findings: Findings) -> Findings:
        """Another package's step can leave anything in the findings, and a result holds only text and numbers."""
        declared = self.measurement_names()
        for name, value in findings.measurements.items():
            is_an_end = name.endswith(("_low", "_high")) and name.rpartition("_")[0] in declared  # of an interval
            if name not in declared and not is_an_end:  # nobody has checked that it clashes with no other model's
                raise ModelError(f"a step measured '{name}', which its `measurement_names` does not list")
            if not isinstance(value, Real):
                raise ModelError(f"a step measured '{name}' as {value!r}, which is no number")
            if math.isnan(value):  # every comparison with it was false, so its step cannot have doubted the part
                findings.doubts.append(Doubt("missing_measurement", f"{name} was not measured"))
        if findings.label is not None and findings.label not in self._all_labels:
            raise ModelError(f"a step gave the label {findings.label!r}, which its `labels` does not list")
        if not all(isinstance(doubt.code, str) and isinstance(doubt.reason, str) for doubt in findings.doubts):
            raise ModelError("a step gave a doubt whose code or reason is no text")
        if self.about.unfit:
            findings.doubts.append(Doubt("missing_measurement", self.about.unfit))
        return findings

    @cached_property
    def _all_labels(self) -> list[str]:
        return [label for step in self.steps.values() for label in step.labels() if isinstance(label, str)]

    @cached_property
    def _wanted_features(self) -> frozenset[str] | None:
        if self.computes_all_features:
            return None
        wanted: set[str] = set()
        for step in self.steps.values():
            if "features" in step.needs + step.uses:
                if (own := step.wanted_features()) is None:
                    return None
                wanted.update(own)
        return frozenset(wanted)
