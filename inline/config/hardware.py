"""The tables of station.toml that describe cameras, lights and triggers."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from inline.config.node_table import NodeTable
from inline.domain.section import Section

BUILT_IN_CAMERAS = ("simulated", "replay", "basler", "genicam")
BUILT_IN_LIGHTS = ("none", "strobe", "gardasoft", "simulated")

# People type a serial number without quotes.
Serial = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


def _as_a_rating(value: object) -> str:
    text = str(value).replace(" ", "").replace(",", ".")
    if not (re.fullmatch(r"[0-9]+(\.[0-9]+)?(V|A|mA)", text, re.IGNORECASE) and re.search("[1-9]", text)):
        raise ValueError('a rating is a number with its unit, such as "24V", "0.7A" or "700mA"')
    return text


Rating = Annotated[str, BeforeValidator(_as_a_rating)]


class CameraKeys(Section):
    """What `[cameras]` sets for all cameras, and a band for its own."""

    serial: Serial | None = None
    """From `inline cameras`. Three bands with the same serial are one colour camera. Simulated cameras need none."""
    exposure_us: float | None = Field(None, gt=0)
    """The exposure time. The guided calibration changes it where the LED level is not enough."""
    gain_db: float | None = None
    """The gain. 0 is the camera's lowest."""
    region: tuple[int, int, int, int] | None = None
    """The part of the sensor to read: left, top, width and height, in pixels."""
    pixel_format: str | None = None
    """From "Mono8" to "Mono16", also packed. For a colour camera, a Bayer format such as "BayerRG8", or "RGB8"."""
    packet_size: int | None = Field(None, gt=0)
    """Of a GigE camera's packets, in bytes. Use the largest that the network carries."""
    bandwidth_mb_s: float | None = Field(None, gt=0)
    """The most that a camera sends, in megabytes a second. By default, GigE cameras share 90 % of one link equally."""
    packet_delay_ticks: int | None = Field(None, ge=0)
    """The pause between a GigE camera's packets, in place of `bandwidth_mb_s`."""
    frame_delay_ticks: int | None = Field(None, ge=0)
    """How long a GigE camera waits before it sends a frame, so that cameras can take turns in place of sharing."""
    pfs: str | None = None
    """A file of Basler camera settings, which is applied before the other keys."""
    nodes: NodeTable = {}
    """[Any of the camera's own nodes](drivers.md#any-other-node), by name. They are applied after the other keys."""
    options: dict[str, Any] = {}
    """The keys of a plug-in's camera driver."""

    @model_validator(mode="before")
    @classmethod
    def _has_no_stray_node(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key[:1].isupper() and key.lower() not in cls.model_fields:
                raise ValueError(f"`{key}` is not a key here. If it is one of the camera's nodes, put it under `nodes`")
        return table

    @model_validator(mode="after")
    def _is_paced_in_one_way(self) -> Self:
        if self.bandwidth_mb_s and self.packet_delay_ticks is not None:
            raise ValueError("`bandwidth_mb_s` sets the packet delay, so leave `packet_delay_ticks` out")
        return self


class CamerasConfig(CameraKeys):
    """The camera driver, and settings for all cameras. A key without a default leaves what the camera has."""

    driver: str
    """One of "basler", "genicam", "simulated" and "replay", or the name of a plug-in."""
    mode: Literal["simultaneous", "sequential"] = "simultaneous"
    """All bands exposed at once, by filtered or colour cameras; or one camera with the LED bands lit in turn."""
    cti: str | None = None
    """The path of the camera maker's GenTL producer. The genicam driver needs it."""

    @model_validator(mode="after")
    def _has_its_producer(self) -> Self:
        if self.driver == "genicam" and not self.cti:
            raise ValueError("the genicam driver needs `cti`, the path of the camera maker's GenTL producer")
        return self


class BandConfig(CameraKeys):
    """One table for each band. In simultaneous mode it may also hold the keys of `[cameras]`, for its own camera."""

    wavelength_nm: float = Field(ge=200, le=2600)
    """The middle of the band. No two bands may have the same."""
    light_pct: float = Field(50, gt=0, le=1000)
    """The LED level, which the guided calibration sets. Above 100 it needs pulsed lights."""
    light_channel: int | None = Field(None, ge=1)
    """The light controller's channel. By default, each light has the next one in the order of the bands."""
    light_input: int | None = Field(None, ge=1)
    """The controller's trigger input that this band's camera is wired to. By default that of its channel's number."""
    light_rating: Rating | None = None
    """From the light's label, such as "24V" or "0.7A". A higher one can burn it. By default the controller's own."""
    strobe_line: str | None = None
    """In place of `lights.strobe_line`, for this band."""


class LightsConfig(Section):
    """What switches the LED bands."""

    driver: str = "none"
    """One of "none" (always on), "gardasoft" and "strobe", or a plug-in. Simulated cameras need "simulated"."""
    host: str | None = None
    """The controller's address. The gardasoft driver needs it."""
    port: int = Field(30313, ge=1, le=65535)
    """The controller's TCP port."""
    mode: Literal["continuous", "switched", "pulsed"] = "continuous"
    """Whether a Gardasoft controller's LEDs stay on, follow its trigger input, or flash for the exposure."""
    strobe_line: str | None = None
    """The camera output, such as "Line2", that switches strobe lights or triggers switched and pulsed ones."""
    options: Any = {}
    """The keys of a plug-in's light driver."""

    @model_validator(mode="after")
    def _has_its_address(self) -> Self:
        if self.driver == "gardasoft" and not self.host:
            raise ValueError("the gardasoft driver needs the controller's `host`")
        return self


class ActionConfig(Section):
    """The GigE action command that triggers all cameras at once."""

    broadcast_address: str
    """That of the cameras' subnet."""
    device_key: int = Field(1, ge=0, lt=2**32)
    """Only cameras with this key obey. The station sets it in its cameras."""
    group_key: int = Field(1, ge=0, lt=2**32)
    """Give stations that share a subnet different ones."""
    group_mask: int = Field(1, ge=1, lt=2**32)
    """Only cameras whose mask shares a bit with this obey."""
    lead_ms: float = Field(20, gt=0, le=500)
    """How far ahead the exposure is scheduled. The command must reach every camera in that time."""


class TriggerConfig(Section):
    """What starts a capture, and which frames belong to it."""

    source: Literal["line", "software", "action"] = "line"
    """A photo-eye wired to the cameras; or a request, sent to each camera in turn or as one action command."""
    line: str = "Line1"
    """The camera input that the photo-eye is wired to."""
    edge: Literal["rising", "falling"] = "rising"
    """The edge of the photo-eye's signal that triggers."""
    filter_us: float | None = Field(None, ge=0)
    """The cameras ignore shorter pulses. By default they keep the filter that they have."""
    interval_s: float | None = Field(None, gt=0)
    """Trigger by a timer. It needs the source "software" or "action"."""
    action: ActionConfig | None = None
    window_ms: float = Field(100, gt=0)
    """The frames of one trigger are exposed this close together."""
    min_gap_ms: float = Field(400, gt=0)
    """A trigger that follows the last one sooner is `manual`. At least twice `window_ms`."""
    debounce_ms: float = Field(0, ge=0)
    """A trigger that follows the last one sooner is ignored. Below `min_gap_ms`."""
    frame_timeout_ms: float = Field(1000, gt=0)
    """How long to wait for a missing frame. At least `window_ms`."""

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
    """The line under simulated or emulated cameras."""

    line: Literal["meat", "sand"] = "meat"
    """What it carries."""
    product: str | None = None
    """The one product that it runs, such as "lean trim" or, of sand, "fine". By default it mixes them all."""
    parts_per_s: float = Field(0.5, gt=0, le=100)
    """How often a part passes the photo-eye."""
    flawed_share: float = Field(0.15, ge=0, le=1)
    """The share of parts that are cut off, touching, empty or never trained, or hold foreign matter."""
    distinct_parts: int | None = Field(None, ge=1, le=4)
    """Draw only so many parts and let them go round, so that drawing costs nothing."""
    fill_mm: tuple[float, float] = (20, 140)
    """The lowest and the highest fill of a box."""
    width_px: int = Field(1280, ge=320, le=4096, multiple_of=4)
    """The width of the cameras' frames, a multiple of 4."""
    seed: int | None = Field(None, ge=0)
    """With a seed, the same parts come at every start."""


class ReplayConfig(Section):
    """What the camera driver "replay" plays."""

    recording: str
    """A station's folder, or one day of its recordings."""
    pace: Literal["recorded", "full"] = "recorded"
    """As the parts once came, or as fast as the station takes them."""
