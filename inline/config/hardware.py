"""The tables of station.toml that describe cameras, lights and triggers."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from inline.domain.section import Section

# People type a serial number without quotes.
Serial = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class CameraKeys(Section):
    """What `[cameras]` sets for all, and a band for its own."""

    serial: Serial | None = None
    exposure_us: float | None = Field(None, gt=0)
    gain_db: float | None = None
    region: tuple[int, int, int, int] | None = None
    pixel_format: str | None = None
    packet_size: int | None = Field(None, gt=0)
    packet_delay_ticks: int | None = Field(None, ge=0)
    frame_delay_ticks: int | None = Field(None, ge=0)
    pfs: str | None = None


class CamerasConfig(CameraKeys):
    driver: str
    mode: Literal["simultaneous", "sequential"] = "simultaneous"
    cti: str | None = None

    @model_validator(mode="after")
    def _has_its_producer(self) -> Self:
        if self.driver == "genicam" and not self.cti:
            raise ValueError("the genicam driver needs `cti`, the path of the camera maker's GenTL producer")
        return self


class BandConfig(CameraKeys):
    wavelength_nm: float = Field(ge=200, le=2600)
    light_pct: float = Field(50, gt=0, le=1000)
    light_channel: int | None = Field(None, ge=1)  # by default the band's place in the list
    strobe_line: str | None = None


class LightsConfig(Section):
    driver: str = "none"
    host: str | None = None
    port: int = Field(30313, ge=1, le=65535)
    mode: Literal["continuous", "switched", "pulsed"] = "continuous"

    @model_validator(mode="after")
    def _has_its_address(self) -> Self:
        if self.driver == "gardasoft" and not self.host:
            raise ValueError("the gardasoft driver needs the controller's `host`")
        return self


class ActionConfig(Section):
    broadcast_address: str
    device_key: int = Field(1, ge=0, lt=2**32)
    group_key: int = Field(1, ge=0, lt=2**32)
    group_mask: int = Field(1, ge=1, lt=2**32)


class TriggerConfig(Section):
    source: Literal["line", "software", "action"] = "line"
    line: str = "Line1"
    edge: Literal["rising", "falling"] = "rising"
    filter_us: float = Field(0, ge=0)
    interval_s: float | None = Field(None, gt=0)
    action: ActionConfig | None = None
    window_ms: float = Field(100, gt=0)
    min_gap_ms: float = Field(400, gt=0)
    debounce_ms: float = Field(0, ge=0)
    frame_timeout_ms: float = Field(1000, gt=0)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.min_gap_ms < 2 * self.window_ms or self.frame_timeout_ms < self.window_ms:
            raise ValueError("`min_gap_ms` must be at least twice `window_ms`, and `frame_timeout_ms` at least once")
        if self.debounce_ms >= self.min_gap_ms:
            raise ValueError("`debounce_ms` must be below `min_gap_ms`")
        if self.interval_s and (self.source == "line" or 1000 * self.interval_s < self.min_gap_ms):
            raise ValueError('`interval_s` needs the source "software" or "action", and must respect `min_gap_ms`')
        if self.source == "action" and not self.action:
            raise ValueError('the source "action" needs `[trigger.action]` with the cameras\' `broadcast_address`')
        return self


class SimulationConfig(Section):
    line: Literal["meat", "sand"] = "meat"
    parts_per_s: float = Field(0.5, gt=0, le=100)
    flawed_share: float = Field(0.15, ge=0, le=1)
    distinct_parts: int | None = Field(None, ge=1, le=4)  # then they go round, and drawing costs nothing
    fill_mm: tuple[float, float] = (20, 140)
    width_px: int = Field(1280, ge=320, le=4096, multiple_of=4)
    seed: int | None = Field(None, ge=0)


class ReplayConfig(Section):
    recording: str
    pace: Literal["recorded", "full"] = "recorded"
