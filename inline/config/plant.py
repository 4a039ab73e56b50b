"""The tables of station.toml that describe the plant around the station."""

from datetime import time
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import Field, HttpUrl, model_validator

from inline.domain.section import Section

Reflectance = Annotated[float, Field(gt=1, le=100)]  # in per cent, so that 0.95 is refused


class PlantConfig(Section):
    """The plant's clock, for totals and exports."""

    time_zone: ZoneInfo = ZoneInfo("UTC")
    """Such as "Europe/Copenhagen"."""
    shifts: list[time] = Field([time(6), time(14), time(22)], min_length=1)
    """When each shift starts, on the wall clock."""


class PartsConfig(Section):
    """How a box's id, sent ahead of it, finds its trigger."""

    announced: bool = False
    """If true, a box that was not announced is `manual`."""
    earliest_ms: float = Field(2000, gt=0)
    """An id may be sent at most this long before its trigger. Keep it below the time between boxes."""
    latest_ms: float = Field(0, ge=0)
    """An id must be sent at least this long before its trigger."""

    @model_validator(mode="after")
    def _is_a_window(self) -> Self:
        if self.latest_ms >= self.earliest_ms:
            raise ValueError("`earliest_ms` counts back from the trigger, so it must be above `latest_ms`")
        return self


class DriftConfig(Section):
    """The control charts that watch each product."""

    false_alarms_per_shift: float = Field(1, gt=0, le=100)
    """For the whole station. It applies to baselines that are learned from then on."""
    parts_per_shift: int = Field(12_000, ge=200)
    """How many parts a shift has."""
    baseline_parts: int = Field(2000, ge=30, le=20_000)
    """A product's first so many parts become its baseline."""
    measurements: list[str] | None = None
    """The names to chart. By default shares, counts and estimates, but not the fill, and of a curve only the D50."""


class InstrumentConfig(Section):
    """How the station watches its own light, focus and triggers."""

    reference: tuple[float, float, float, float] = (0.3, 0.06, 0.4, 0.04)
    """Where light is read: left, top, width and height, as shares of the cube. By default the belt's far edge."""
    max_drift_pct: float = Field(5, gt=0)
    """Parts are `manual` once a band's light has changed by so much. The alarm comes at half of it."""
    max_calibration_days: float = Field(90, gt=0)
    """An alarm asks for a new calibration so long after the first use of the last."""
    max_idle_s: float = Field(120, gt=0)
    """An alarm is raised when the belt runs for so long without a trigger."""

    @model_validator(mode="after")
    def _lies_in_the_view(self) -> Self:
        left, top, width, height = self.reference
        if not (0 <= left < left + width <= 1 and 0 <= top < top + height <= 1):
            raise ValueError("`reference` is left, top, width and height, as shares of the view from 0 to 1")
        return self


class CheckConfig(Section):
    """With this table, the station has a [daily check](daily-check.md)."""

    plate_pct: Reflectance | tuple[Reflectance, ...]
    """The reference plate's reflectance: one number, or a list with one for each band."""
    plate_height_mm: float = Field(20, ge=0, le=800)
    """How far above the belt the plate's face lies."""
    tolerance_pct: float = Field(3, gt=0, le=20)
    """How far each band may read off, in per cent of the plate's reflectance."""
    max_apart_px: float = Field(0.7, gt=0, le=1)
    """How far apart the bands may lie on a part."""
    test_pieces: list[Annotated[str, Field(min_length=1, max_length=100)]] = Field([], max_length=20)
    """The names of the pieces of foreign matter that must be found, such as "blue plastic, 20 mm"."""
    interval_h: float | None = Field(None, gt=0, le=8760)
    """An alarm is raised when the last check is older than this. By default there is none."""


class AlarmsConfig(Section):
    """Where alarms go, and when they end."""

    webhook: HttpUrl | None = None
    """A URL to which each change of an alarm is posted."""
    off_delay_s: float = Field(5, ge=0)
    """How long a cause must stay away before its alarm counts as returned."""
