"""A graded part with everything that its verdict came from, which is what a recording keeps."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from drivers.capture import Capture
from inline.domain.result import Result
from inline.domain.setup import Setup
from models.core.findings import Doubt, Drawing


@dataclass(frozen=True)
class Context:
    """What the station knows about a part, apart from its pixels."""

    fault: Doubt | None = None  # of the instrument or the capture
    late_by_ms: float = 0.0
    expected_product: str | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        fault = Doubt(**values["fault"]) if values["fault"] else None
        return cls(fault, values["late_by_ms"], values["expected_product"])


@dataclass(frozen=True)
class Graded:
    capture: Capture
    setup: Setup
    context: Context
    result: Result
    drawing: Drawing | None = None  # of a part from a watched folder, whose capture has no frames
