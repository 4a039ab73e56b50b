"""The one record of a part. The store, the API, the PLC and recordings all hold this."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from inline.domain.reasons import UNCOUNTED_REASONS, Reason, Verdict
from inline.domain.record import Record

Origin = Literal["live", "replayed", "simulated"]

_ABSENT_IF_NONE = Field(exclude_if=lambda value: value is None)

OnlyFor = Annotated[dict[str, list[str]] | None, _ABSENT_IF_NONE]  # by model, the products that it is kept for


class PartLabel(Record):
    """What the plant says about a part."""

    part_id: str | None = None
    expected_product: str | None = None
    lot: str | None = None
    weight_kg: float | None = None


class SetupIds(Record):
    """What judged a part. Each id is the start of the SHA-256 of what is stored."""

    calibration: str | None
    models: dict[str, str]
    limits: str
    only_for: OnlyFor = None


class ResultObject(Record):
    """One of the separate objects in a part. It has one of the two areas."""

    model_config = ConfigDict(allow_inf_nan=False)

    outline: list[tuple[int, int]]
    """Its corners, as x and y in pixels."""
    area_px: Annotated[float | None, _ABSENT_IF_NONE] = None
    area_mm2: Annotated[float | None, _ABSENT_IF_NONE] = None
    label: str | None = Field(alias="class")
    """Null for an object that is blurred, or unlike all in training."""
    confidence: float | None


class Outcome(Record):
    """What was measured and judged, with or without a station. Without limits there may be no verdict."""

    objects: Annotated[list[ResultObject] | None, _ABSENT_IF_NONE] = None
    verdict: Verdict | None
    reason: str
    reason_code: Reason | None
    label: str | None
    measurements: dict[str, float]


class Arrival(Record):
    """Which part of what arrived in a watched folder."""

    name_key: str
    key: str
    """Of its files' names, sizes and times, so another once it is written again."""
    beginning: str
    """A key that stays the same while it only grows."""
    size: int
    measured: int
    """How many of its parts have been measured, with this one. Only a video has several: its scenes."""
    is_the_last: bool


class NewResult(Record):
    """A result that is not yet stored, and so has no sequence number."""

    time: str = Field(json_schema_extra={"format": "date-time"})
    """Of the trigger, in UTC."""
    source: str
    """The station's name."""
    origin: Origin
    part_id: str | None
    expected_product: str | None
    lot: str | None
    weight_kg: float | None
    objects: Annotated[list[ResultObject] | None, _ABSENT_IF_NONE] = None
    """Largest first. Only a model that finds objects gives them."""
    verdict: Verdict
    reason: str
    """In words, for people. Programs read `reason_code`."""
    reason_code: Reason
    label: str | None
    """The product or class that was seen."""
    measurements: dict[str, float]
    """By name, which ends in the unit. One that could not be made is absent."""
    steady: bool
    """Whether the instrument was steady enough for the control charts."""
    latency_ms: int
    """From the last frame to the verdict."""
    release: Annotated[str | None, _ABSENT_IF_NONE] = None
    """Of the inline that graded it. The first release left this out."""
    calibration: str | None
    """The id of the calibration."""
    models: dict[str, str]
    """The id of each model, by its name."""
    limits: str
    """The id of the limits."""
    only_for: OnlyFor = None
    """The products of each model that does not run on all, by its name."""
    arrival: Annotated[Arrival | None, _ABSENT_IF_NONE] = None
    """Only on a station that watches a folder."""

    @property
    def counts(self) -> bool:
        """Whether it belongs in totals, recordings, the PLC's queue and the review queue."""
        return self.reason_code not in UNCOUNTED_REASONS

    @property
    def product(self) -> str | None:
        """What the part was meant to be, or else what it looked like."""
        return self.expected_product or self.label

    @property
    def part_label(self) -> PartLabel:
        return PartLabel.model_validate(self, from_attributes=True)

    @property
    def setup_ids(self) -> SetupIds:
        return SetupIds.model_validate(self, from_attributes=True)


class _Numbered(Record):
    seq: int
    """Rises with each result. It may have gaps, and is never used twice."""


class Result(NewResult, _Numbered):  # in this order, `seq` comes first in the JSON
    """A stored result. It never changes."""


class Decision(Record):
    """What an operator decided about a `manual` part."""

    verdict: Literal["pass", "reject"]
    note: str | None
    by: str
    time: str


class NotedResult(Result):
    """A result with what was learned later: its latest weight, an operator's decision, and any hold.

    A pass of which the PLC was told `manual` is `manual` here, with the reason code `withheld`.
    """

    decision: Decision | None
    on_hold: bool
