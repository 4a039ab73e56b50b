"""A station's folder, and its station.toml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from inline.errors import UserError
from inline.files.limits import Limits
from inline.files.settings import Section, checked, read_toml

Origin = Literal["live", "replayed", "simulated"]


class CameraConfig(Section):
    driver: Literal["simulated"]
    wavelength_nm: float = Field(ge=200, le=2600)


class TriggerConfig(Section):
    window_ms: float = Field(100, gt=0)
    min_gap_ms: float = Field(400, gt=0)
    debounce_ms: float = Field(0, ge=0)
    frame_timeout_ms: float = Field(1000, gt=0)

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.min_gap_ms < 2 * self.window_ms or self.frame_timeout_ms < self.window_ms:
            raise ValueError("`min_gap_ms` must be at least twice `window_ms`, and `frame_timeout_ms` at least once")
        return self


class ModelConfig(Section):
    name: str = Field(min_length=1)
    file: str


class WebConfig(Section):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)


class SimulationConfig(Section):
    parts_per_s: float = Field(0.5, gt=0, le=100)
    flawed_share: float = Field(0.15, ge=0, le=1)
    width_px: int = Field(1280, ge=320, le=4096, multiple_of=4)
    seed: int | None = Field(None, ge=0)


class StationConfig(Limits):
    name: str = Field(min_length=1)
    deadline_ms: float = Field(2000, gt=0)
    cameras: list[CameraConfig] = Field(min_length=1)
    trigger: TriggerConfig = TriggerConfig()
    models: list[ModelConfig] = []
    web: WebConfig = WebConfig()
    simulation: SimulationConfig = SimulationConfig()

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        if len(set(self.wavelengths_nm)) < len(self.cameras):
            raise ValueError("two cameras have the same `wavelength_nm`")
        if len({model.name for model in self.models}) < len(self.models):
            raise ValueError("two models have the same `name`")
        return self

    @property
    def wavelengths_nm(self) -> tuple[float, ...]:
        return tuple(camera.wavelength_nm for camera in self.cameras)

    @property
    def origin(self) -> Origin:
        return "simulated"

    def only_limits(self) -> Limits:
        return Limits(limits=self.limits, box=self.box)


@dataclass(frozen=True)
class StationFolder:
    path: Path

    @property
    def config(self) -> Path:
        return self.path / "station.toml"

    @property
    def calibration(self) -> Path:
        return self.path / "station.calibration"

    @property
    def database(self) -> Path:
        return self.path / "results.db"

    def file(self, typed: str) -> Path:
        return self.path / typed.replace("\\", "/")

    def read_config(self) -> StationConfig:
        if not self.config.is_file():
            raise UserError(f"{self.path} holds no station.toml. Make a station there with `inline init {self.path}`.")
        return checked(StationConfig, read_toml(self.config), self.config)
