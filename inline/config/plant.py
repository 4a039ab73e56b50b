"""The tables of station.toml that describe the plant around the station."""

from datetime import time
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import Field, HttpUrl, model_validator

from inline.domain.section import Section


class PlantConfig(Section):
    time_zone: ZoneInfo = ZoneInfo("UTC")
    shifts: list[time] = Field([time(6), time(14), time(22)], min_length=1)  # when each starts, on the wall clock


class PartsConfig(Section):
    announced: bool = False  # whether every box must have been announced
    earliest_ms: float = Field(2000, gt=0)  # before its trigger
    latest_ms: float = Field(0, ge=0)

    @model_validator(mode="after")
    def _is_a_window(self) -> Self:
        if self.latest_ms >= self.earliest_ms:
            raise ValueError("`earliest_ms` counts back from the trigger, so it must be above `latest_ms`")
        return self


class DriftConfig(Section):
    false_alarms_per_shift: float = Field(1, gt=0, le=100)
    parts_per_shift: int = Field(12_000, ge=200)
    baseline_parts: int = Field(2000, ge=30, le=20_000)  # of each product
    measurements: list[str] | None = None  # by default all that describe the product


class InstrumentConfig(Section):
    # Left, top, width and height of a tile in the cube, as shares of its sides; by default the belt's far edge.
    reference: tuple[float, float, float, float] = (0.3, 0.06, 0.4, 0.04)
    max_drift_pct: float = Field(5, gt=0)
    max_calibration_days: float = Field(90, gt=0)
    max_idle_s: float = Field(120, gt=0)

    @model_validator(mode="after")
    def _lies_in_the_view(self) -> Self:
        left, top, width, height = self.reference
        if not (0 <= left < left + width <= 1 and 0 <= top < top + height <= 1):
            raise ValueError("`reference` is left, top, width and height, as shares of the view from 0 to 1")
        return self


class AlarmsConfig(Section):
    webhook: HttpUrl | None = None
    off_delay_s: float = Field(5, ge=0)  # how long a cause must stay away before its alarm returns
