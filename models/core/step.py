"""What a recipe's step looks like."""

from typing import Any, ClassVar, Protocol, Self

from pydantic import BaseModel, ConfigDict

from models.core.findings import Findings
from models.core.painting import Lesson


class StepSettings(BaseModel):
    """A step's keys in a recipe."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Step(Protocol):
    """A frozen dataclass of plain values and arrays, which is all that a model file keeps of it."""

    Settings: ClassVar[type[Any]]
    after: ClassVar[tuple[str, ...]]  # the steps that must come before it

    @classmethod
    def fit(cls, settings: Any, lesson: Lesson) -> Self: ...

    def measurement_names(self) -> list[str]: ...

    def apply(self, part: Findings) -> None: ...
