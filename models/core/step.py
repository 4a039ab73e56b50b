"""A step of a model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, is_dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from models.core.errors import ModelError
from models.core.findings import Findings, Rgb
from models.core.sources import SOURCE_KINDS, SourceKind

if TYPE_CHECKING:
    from models.core.training_set import TrainingSet


class StepSettings(BaseModel):
    """A step's keys in a recipe."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class LastingTrouble:
    """A station raises an alarm while so many parts in a row have one of these labels."""

    labels: tuple[str, ...]
    parts: int
    cause: str
    action: str  # what to do


class Step(ABC):
    """Write one as a frozen dataclass of plain values and NumPy arrays. Its fields are what a model file keeps.

    `needs`, `uses` and `gives` hold names of findings: "cube", "volume" or "clip", which the part itself gives;
    "pixels", "voxels", "product", "foreign matter", "objects" and "features"; or a key of `Findings.extras`.
    """

    Settings: ClassVar[type[Any]] = StepSettings
    needs: ClassVar[tuple[str, ...]] = ("cube",)
    uses: ClassVar[tuple[str, ...]] = ()  # if a step gives them, which must then come earlier
    gives: ClassVar[tuple[str, ...]] = ()

    needs_scale: ClassVar[bool] = False  # whether what it finds changes with the millimetres per pixel
    reads_logs: ClassVar[bool] = False  # whether it reads the log spectra that sorting the pixels can leave
    works_untrained: ClassVar[bool] = False  # whether `fit` gives a useful step without any sample
    runs_in_doubt: ClassVar[bool] = False  # whether it still runs on a part that will be `manual` anyway
    # What a model loses without this step. With None, training fails rather than leave it out.
    if_left_out: ClassVar[str | None] = None

    @classmethod
    def read_settings(cls, keys: Mapping[str, Any]) -> Any:
        return cls.Settings.model_validate(keys)

    @classmethod
    def is_optional(cls, settings: Any) -> bool:
        """Whether the recipe is of use without it, so that it is left out where there is nothing to learn."""
        return False

    @classmethod
    def works_on_features_alone(cls) -> bool:
        """Whether it can run on a row of a table, where there is no image."""
        return set(cls.needs) <= {"features"}

    @classmethod
    @abstractmethod
    def fit(cls, settings: Any, training: "TrainingSet") -> Self:
        """Learn from the training set. Raises ModelError if that cannot be done."""

    @abstractmethod
    def apply(self, findings: Findings) -> None:
        """Add to the findings of one part. UnmeasurableError makes the part `manual`, and no later step runs."""

    def measurement_names(self) -> list[str]:
        """Every measurement that `apply` may add."""
        return []

    def labels(self) -> list[str]:
        """Every label that `apply` may give."""
        return []

    def legend(self) -> dict[str, Rgb]:
        """Of a step that sets `findings.draw`: what its colours stand for."""
        return {}

    def training_notes(self) -> dict[str, str]:
        """What `inline train` should tell of it, by subject."""
        return {}

    def lasting_trouble(self) -> LastingTrouble | None:
        return None

    def wanted_features(self) -> Collection[str] | None:
        """Of a step that reads features: which ones, so that no others are computed. None asks for all."""
        return None


class MaskStep(Step):
    """A step that learns from painted masks alone, and so can be taken over from another model."""

    runs_in_doubt = True  # the operator still wants to see the product, its shares and what is foreign in it

    def with_settings(self, settings: Any) -> Self:
        """The same step, with another recipe's values for those settings that take no training."""
        if hasattr(self, "settings") and is_dataclass(self):
            return replace(self, settings=settings)
        if type(settings).model_fields:  # or the other model's limits would hold, whatever the recipe says
            raise ModelError(f"--pixel-map cannot give {type(self).__name__} its keys; keep them in a field `settings`")
        return self


def kind_read_by(steps: Iterable[Step | type[Step]]) -> SourceKind:
    needs = {finding for step in steps for finding in step.needs}
    return next((kind for kind in SOURCE_KINDS if kind in needs), "cube")
