"""The whole of station.toml."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field, IPvAnyNetwork, model_validator

from inline.config.hardware import (
    BUILT_IN_CAMERAS,
    BUILT_IN_LIGHTS,
    BandConfig,
    CameraKeys,
    CamerasConfig,
    LightsConfig,
    ReplayConfig,
    SimulationConfig,
    TriggerConfig,
)
from inline.config.mqtt import MqttConfig
from inline.config.plant import AlarmsConfig, CheckConfig, DriftConfig, InstrumentConfig, PartsConfig, PlantConfig
from inline.config.plc import PlcConfig
from inline.domain.limits import Limits
from inline.domain.moisture import MoistureConfig
from inline.domain.quantities import SCALES_MM
from inline.domain.section import Section

GB = 10**9
CAMERA_TABLES = ("cameras", "bands", "lights", "trigger", "parts", "check", "replay")
WATCHING_DEADLINE_MS = 600_000


class ModelConfig(Section):
    """One table for each model that measures the parts. The first that names a product gives the label."""

    name: str = Field(min_length=1)
    """By which results name it."""
    file: str
    """The model's file, from `inline train`."""
    products: list[str] | None = Field(None, min_length=1)
    """It runs only on parts that are seen, or else expected, to be one of these. The first model runs on all."""


class WebConfig(Section):
    """Where the API and the dashboard are served, and who may read them."""

    host: str = "127.0.0.1"
    """The address to listen on. By default only this machine can connect."""
    port: int = Field(8000, ge=0, le=65535)
    """With 0, a free one is picked."""
    names: list[str] = []
    """Host names by which the station is reached, besides its addresses and the machine's own name."""
    readers: list[IPvAnyNetwork] = []
    """Addresses or networks, such as "192.0.2.0/24", that may read without a credential."""
    local_readers: bool = True
    """Whether programs on the station's own machine may read without a credential."""
    certificate: str | None = None
    """A PEM file for TLS. Without one, a station that listens beyond loopback makes its own."""
    key: str | None = None
    """The certificate's private key, as a PEM file."""

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.certificate) != bool(self.key):
            raise ValueError("TLS needs both `certificate` and `key`")
        return self


class RecordingConfig(Section):
    """Which raw captures are kept, and for how long."""

    keep: Literal["all", "not_passed", "none"] = "not_passed"
    """Which parts are recorded. A station without a model records all."""
    sample_every: int = Field(50, ge=1)
    """With "not_passed", one part in so many is recorded whatever its verdict."""
    pictures: bool = True
    """Whether every part keeps a small picture. They take at most a fifth of `max_gb`."""
    max_gb: float = Field(50, gt=0)
    """Beyond this size, the oldest images are deleted."""
    max_days: float = Field(30, gt=0)
    """Older images are deleted."""
    reserve_gb: float = Field(1, ge=0)
    """Images are deleted, or not written, to leave this much free for results."""
    delete_results_after_days: float | None = Field(None, ge=1, le=36_500)
    """Older results are deleted, except those of laboratory samples and of parts on hold. By default none ever is."""


class WatchConfig(Section):
    """With this table, a station has no cameras, and grades [what arrives in a folder](watched-folder.md)."""

    folder: str = Field(min_length=1)
    """It must lie outside the station's own."""
    quiet_s: float = Field(10, gt=0)
    """A file, or a scan's folder, is complete once it has not changed for so long."""
    give_up_s: float = Field(60, gt=0)
    """One that cannot be read is `manual` once it has not changed for so long."""
    check_ends: bool = True
    """Whether a CT scan must begin at its first number, and have as many slices as its headers promise."""
    mm_per_px: float | None = Field(None, ge=SCALES_MM[0], le=SCALES_MM[1])
    """The scale of images that state none."""
    wavelengths_nm: tuple[float, ...] | None = None
    """The bands of images that name none."""


class StationConfig(Limits):
    """These stand before the first table."""

    name: str = Field(min_length=1)
    """Shown on the dashboard, and given as the `source` of each result."""
    deadline_ms: float = Field(2000, gt=0)
    """The longest time from a trigger to its result. A later result is `manual`. With `[watch]`, it is 600,000."""
    cameras: CamerasConfig
    bands: list[BandConfig] = Field(max_length=32)
    lights: LightsConfig = LightsConfig()
    trigger: TriggerConfig = TriggerConfig()
    models: list[ModelConfig] = []
    recording: RecordingConfig = RecordingConfig()
    plant: PlantConfig = PlantConfig()
    parts: PartsConfig = PartsConfig()
    moisture: MoistureConfig = MoistureConfig()
    drift: DriftConfig = DriftConfig()
    instrument: InstrumentConfig = InstrumentConfig()
    check: CheckConfig | None = None
    alarms: AlarmsConfig = AlarmsConfig()
    web: WebConfig = WebConfig()
    plc: PlcConfig = PlcConfig()
    mqtt: MqttConfig | None = None
    simulation: SimulationConfig = SimulationConfig()
    replay: ReplayConfig | None = None
    watch: WatchConfig | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_cameras_if_watching(cls, tables: Any) -> Any:
        if not (isinstance(tables, dict) and tables.get("watch") is not None):
            return tables
        if given := [name for name in CAMERA_TABLES if name in tables]:
            raise ValueError(f"a station with `[watch]` has no cameras, so leave `{given[0]}` out")
        return {"cameras": {"driver": "none"}, "bands": [], "deadline_ms": WATCHING_DEADLINE_MS} | tables

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if not (self.bands or self.watch):
            raise ValueError("the cameras need at least one `[[bands]]`")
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
        if self.check and isinstance(self.check.plate_pct, tuple) and len(self.check.plate_pct) != len(self.bands):
            raise ValueError(f"`check.plate_pct` needs one number, or one for each of the {len(self.bands)} bands")
        strobe_lines = (self.lights.strobe_line, *(band.strobe_line for band in self.bands))
        if self.trigger.source == "line" and self.trigger.line in strobe_lines:
            raise ValueError(f"the photo-eye is wired to {self.trigger.line}, so that cannot be a `strobe_line` too")
        if self.trigger.source == "action" and (self.cameras.driver != "basler" or self.sequential):
            raise ValueError("action commands need the basler driver in simultaneous mode")
        if self.cameras.driver in BUILT_IN_CAMERAS and any(table.options for table in (self.cameras, *self.bands)):
            raise ValueError(f"`options` are for a plug-in, and the camera driver {self.cameras.driver} has none")
        if self.lights.driver in BUILT_IN_LIGHTS and self.lights.options:
            raise ValueError(f"`options` are for a plug-in, and the light driver {self.lights.driver} has none")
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

    @property
    def camera_bands(self) -> list[tuple[int, ...]]:
        """For each camera, the places of the bands that it serves. A colour camera's are red, green and blue."""
        places = range(len(self.bands))
        if self.sequential:
            return [tuple(places)]
        by_serial: dict[str | int, list[int]] = {}
        for place in places:
            by_serial.setdefault(self.bands[place].serial or self.cameras.serial or place, []).append(place)
        return [tuple(sorted(own, key=lambda place: -self.wavelengths_nm[place])) for own in by_serial.values()]

    @property
    def light_bands(self) -> list[tuple[int, ...]]:
        """For each light, the places of its bands. A colour camera's three share one white light."""
        return [(place,) for place in range(len(self.bands))] if self.sequential else self.camera_bands

    def name_of(self, places: Sequence[int]) -> str:
        """Of a band, or of the bands that share a camera, such as "460/540/610 nm"."""
        return f"{'/'.join(f'{nm:g}' for nm in sorted(self.wavelengths_nm[place] for place in places))} nm"

    @property
    def has_cameras(self) -> bool:
        return not (self.replay or self.watch)

    def only_limits(self) -> Limits:
        """The tables of `Limits`, whose id must not depend on the other keys."""
        return Limits(limits=self.limits, box=self.box, corrections=self.corrections)

    def changed(self, **tables: dict[str, Any]) -> Self:
        """A copy with some keys of some tables replaced."""
        return self.model_copy(
            update={name: getattr(self, name).model_copy(update=keys) for name, keys in tables.items()}
        )
