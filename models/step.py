"""What a recipe's step looks like."""

from typing import Any, ClassVar, Protocol, Self

from pydantic import BaseModel, ConfigDict

from models.lesson import Lesson
from models.part import Part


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

    def apply(self, part: Part) -> None: ...
