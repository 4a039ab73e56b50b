"""What a station tells its subscribers."""

from dataclasses import dataclass

from inline.domain.result import Result


@dataclass(frozen=True)
class PartTimes:
    """When a part reached each stage, on the monotonic clock."""

    triggered_s: float
    captured_s: float
    taken_up_s: float
    graded_s: float
    published_s: float


@dataclass(frozen=True)
class ResultPublished:
    """A result is on disk, and anyone may see it."""

    result: Result
    times: PartTimes | None  # None for one that was held while the store failed


@dataclass(frozen=True)
class HaltChanged:
    halted: bool


Event = ResultPublished | HaltChanged
