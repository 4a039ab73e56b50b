"""The whole of station.toml."""

from typing import Any, Literal, Self

from pydantic import Field, IPvAnyNetwork, model_validator

from inline.config.hardware import (
    BandConfig,
    CameraKeys,
    CamerasConfig,
    LightsConfig,
    ReplayConfig,
    SimulationConfig,
    TriggerConfig,
)
from inline.config.plant import AlarmsConfig, DriftConfig, InstrumentConfig, PartsConfig, PlantConfig
from inline.config.plc import PlcConfig
from inline.domain.limits import Limits
from inline.domain.section import Section


class ModelConfig(Section):
    name: str = Field(min_length=1)
    file: str


class WebConfig(Section):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    names: list[str] = []  # by which it is reached, besides addresses and the machine's own name
    readers: list[IPvAnyNetwork] = []  # clients that may read without a credential
    certificate: str | None = None
    key: str | None = None

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.certificate) != bool(self.key):
            raise ValueError("TLS needs both `certificate` and `key`")
        return self


class RecordingConfig(Section):
    keep: Literal["all", "not_passed", "none"] = "not_passed"
    sample_every: int = Field(50, ge=1)
    max_gb: float = Field(50, gt=0)
    max_days: float = Field(30, gt=0)
    reserve_gb: float = Field(1, ge=0)
    delete_results_after_days: float | None = Field(None, ge=1, le=36_500)


class StationConfig(Limits):
    name: str = Field(min_length=1)
    deadline_ms: float = Field(2000, gt=0)
    cameras: CamerasConfig
    bands: list[BandConfig] = Field(min_length=1, max_length=32)
    lights: LightsConfig = LightsConfig()
    trigger: TriggerConfig = TriggerConfig()
    models: list[ModelConfig] = []
    recording: RecordingConfig = RecordingConfig()
    plant: PlantConfig = PlantConfig()
    parts: PartsConfig = PartsConfig()
    drift: DriftConfig = DriftConfig()
    instrument: InstrumentConfig = InstrumentConfig()
    alarms: AlarmsConfig = AlarmsConfig()
    web: WebConfig = WebConfig()
    plc: PlcConfig = PlcConfig()
    simulation: SimulationConfig = SimulationConfig()
    replay: ReplayConfig | None = None

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if len(set(self.wavelengths_nm)) < len(self.bands):
            raise ValueError("two bands have the same `wavelength_nm`")
        if len({model.name for model in self.models}) < len(self.models):
            raise ValueError("two models have the same `name`")
        if (self.cameras.driver == "replay") != (self.replay is not None):
            raise ValueError('the camera driver "replay" and the table `[replay]` go together')
        if self.sequential and any(band.model_fields_set & CameraKeys.model_fields.keys() for band in self.bands):
            raise ValueError("in sequential mode there is one camera, so its keys belong in `[cameras]`")
        if self.sequential and self.lights.driver == "none" and not self.replay:
            raise ValueError("sequential mode switches the lights, so it needs a `lights.driver`")
        if self.trigger.source == "action" and (self.cameras.driver != "basler" or self.sequential):
            raise ValueError("action commands need the basler driver in simultaneous mode")
        return self

    @property
    def wavelengths_nm(self) -> tuple[float, ...]:
        return tuple(band.wavelength_nm for band in self.bands)

    @property
    def levels_pct(self) -> list[float]:
        return [band.light_pct for band in self.bands]

    @property
    def sequential(self) -> bool:
        return self.cameras.mode == "sequential"

    def only_limits(self) -> Limits:
        return Limits(limits=self.limits, box=self.box)

    def changed(self, **tables: dict[str, Any]) -> Self:
        """A copy with some keys of some tables replaced."""
        return self.model_copy(
            update={name: getattr(self, name).model_copy(update=keys) for name, keys in tables.items()}
        )
