"""Builds the camera and light drivers that station.toml names, built in or of other packages. None is opened."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import entry_points
from typing import Any

from drivers.camera import Action, Camera, CameraSettings, DeviceError, Trigger
from drivers.gardasoft.duty import check_duty
from drivers.gardasoft.lights import Channel, Gardasoft
from drivers.genicam.basler import BaslerCamera
from drivers.genicam.gentl import GenICamCamera
from drivers.lights import AlwaysOn, Lights, StrobeLines
from inline.config.folder import StationFolder
from inline.config.hardware import BUILT_IN_CAMERAS, BUILT_IN_LIGHTS, BandConfig, CameraKeys
from inline.config.station import StationConfig
from inline.domain.section import Section, checked


def camera_settings(
    folder: StationFolder, config: StationConfig, usual_serial: Callable[[int], str] | None = None
) -> list[CameraSettings]:
    """For each camera, the keys of `[cameras]` with its band's own on top. `usual_serial` fills in missing serials."""
    keys = set(CameraKeys.model_fields)
    all_settings = []
    for place, bands in enumerate(config.camera_bands):
        band = config.bands[bands[0]]
        is_color = len(bands) > 1 and not config.sequential
        if is_color:
            _check_color_bands(folder, config, bands)
        own = config.cameras.model_dump(include={*keys, "cti"}) | band.model_dump(include=keys, exclude_none=True)
        own["options"] = (config.cameras.options | band.options) or None
        own["nodes"] = config.cameras.nodes | band.nodes
        for path_key in ("pfs", "cti"):
            own[path_key] = folder.file(own[path_key]) if own[path_key] else None
        own["serial"] = band.serial or config.cameras.serial or (usual_serial and usual_serial(place))
        if not own["serial"]:
            whose = "the" if len(config.camera_bands) == 1 else f"the {config.name_of(bands)}"
            raise folder.mistake(f"{whose} camera has no `serial`. `inline cameras` lists them")
        own["strobe_line"] = _line_to_the_controller(folder, config, band)
        cameras = len(config.camera_bands)
        all_settings.append(CameraSettings(trigger=_trigger(config), color=is_color, cameras_on_link=cameras, **own))
    if len({settings.serial for settings in all_settings}) < len(all_settings):
        raise folder.mistake("two bands have the same camera `serial`. Give each its own")
    return all_settings


def _trigger(config: StationConfig) -> Trigger:
    wanted = config.trigger
    action = None
    if wanted.action and wanted.source == "action":
        action = Action(**wanted.action.model_dump(exclude={"lead_ms"}), lead_s=wanted.action.lead_ms / 1000)
    return Trigger(wanted.source, wanted.line, wanted.edge, wanted.filter_us, action)


def _check_color_bands(folder: StationFolder, config: StationConfig, places: Sequence[int]) -> None:
    if len(places) != 3:
        raise folder.mistake(
            f"the bands {config.name_of(places)} have the same camera `serial`. "
            "Give each its own, or give exactly three that of a colour camera"
        )
    first, *others = (config.bands[place].model_dump(exclude={"wavelength_nm", "serial"}) for place in places)
    if differing := [key for key in first if any(other[key] != first[key] for other in others)]:
        raise folder.mistake(
            f"the bands {config.name_of(places)} share a colour camera and its light, so give them the same "
            f"`{differing[0]}`"
        )


def _line_to_the_controller(folder: StationFolder, config: StationConfig, band: BandConfig) -> str | None:
    lights = config.lights
    if lights.driver != "gardasoft" or lights.mode == "continuous":
        return None
    if line := band.strobe_line or lights.strobe_line:
        return line
    raise folder.mistake(
        f"{lights.mode} lights follow an output of the camera. Wire that to the controller's trigger input, "
        'and name it as `lights.strobe_line`, such as "Line2"'
    )


def build_camera(folder: StationFolder, driver: str, settings: CameraSettings) -> Camera:
    if driver == "basler":
        return BaslerCamera(settings)
    if driver == "genicam":
        return GenICamCamera(settings)
    plugin = _plugin(folder, "cameras", driver, BUILT_IN_CAMERAS)
    camera: Camera = plugin(replace(settings, options=_options(folder, "cameras", plugin, settings.options or {})))
    return camera


def build_lights(folder: StationFolder, config: StationConfig, cameras: Sequence[Camera]) -> Lights:
    driver = config.lights.driver
    if driver == "none":
        return AlwaysOn()
    if driver == "strobe":
        return _strobe_lines(folder, config, cameras)
    if driver == "gardasoft":
        return _gardasoft(folder, config)
    if driver == "simulated":
        raise folder.mistake("real cameras cannot see simulated lights. Set `lights.driver` to the real ones")
    plugin = _plugin(folder, "lights", driver, BUILT_IN_LIGHTS)
    options = _options(folder, "lights", plugin, config.lights.options)
    lights: Lights = plugin(config.lights.model_copy(update={"options": options}), config.bands)
    return lights


def _strobe_lines(folder: StationFolder, config: StationConfig, cameras: Sequence[Camera]) -> Lights:
    lines = [band.strobe_line or config.lights.strobe_line or "" for band in config.bands]
    if not all(lines):
        raise folder.mistake('with strobe lights, each band needs a `strobe_line`, such as "Line2"')
    if config.sequential and len(set(lines)) < len(lines):
        raise folder.mistake(
            "two bands have the same `strobe_line`, so they cannot be lit in turn. "
            "Give each its own, or use a light controller if the camera has too few outputs"
        )
    camera_of = {band: camera for camera, bands in zip(cameras, config.camera_bands, strict=True) for band in bands}
    return StrobeLines([(camera_of[band], line) for band, line in enumerate(lines)])


def _gardasoft(folder: StationFolder, config: StationConfig) -> Lights:
    lights = config.lights
    min_gap_s = config.trigger.min_gap_ms / 1000
    channels = [_channel(config, config.bands[bands[0]], place) for place, bands in enumerate(config.light_bands, 1)]
    if len({channel.number for channel in channels}) < len(channels):
        raise folder.mistake("two bands have the same `light_channel`. Give each its own")
    if lights.mode == "pulsed" and not all(channel.pulse_us for channel in channels):
        raise folder.mistake("pulsed lights last as long as the exposure, so set `exposure_us`")
    if lights.mode != "continuous" and len({channel.trigger_input for channel in channels}) < len(config.camera_bands):
        _check_shared_input(folder, config)
    for bands, channel in zip(config.light_bands, channels, strict=True):
        try:
            check_duty(lights.mode, config.bands[bands[0]].light_pct, channel.pulse_us, min_gap_s)
        except DeviceError as error:
            raise folder.mistake(f"the {config.name_of(bands)} light: {str(error).rstrip('.')}") from None
    channel_of = {band: channel for channel, bands in zip(channels, config.light_bands, strict=True) for band in bands}
    by_band = [channel_of[band] for band in range(len(config.bands))]
    return Gardasoft(lights.host or "", lights.port, by_band, lights.mode, min_gap_s)


def _channel(config: StationConfig, band: BandConfig, place: int) -> Channel:
    number = band.light_channel or place
    trigger_input = band.light_input or (1 if config.sequential else number)
    pulse_us = band.exposure_us or config.cameras.exposure_us or 0.0
    return Channel(number, pulse_us, trigger_input, band.light_rating)


def _check_shared_input(folder: StationFolder, config: StationConfig) -> None:
    """A check and a calibration trigger the cameras in turn, so a flash for one would miss the others."""
    if (config.trigger.source, config.lights.mode) != ("action", "pulsed"):
        raise folder.mistake(
            "two cameras have the same `light_input`, which works only with pulsed lights and action commands. "
            "Wire each camera's output to an input of its own"
        )


def _plugin(folder: StationFolder, table: str, name: str, built_in: Sequence[str]) -> Any:
    installed = entry_points(group=f"inline.{table}")
    if name not in installed.names:
        raise folder.mistake(f"`{table}.driver` is {name!r}. Use one of {', '.join([*built_in, *installed.names])}")
    return installed[name].load()


def _options(folder: StationFolder, table: str, plugin: Any, keys: dict[str, Any]) -> Section:
    """A plug-in's own keys, checked by its class `Options`. One without that class has no keys."""
    kind = getattr(plugin, "Options", Section)
    if not (isinstance(kind, type) and issubclass(kind, Section)):
        if not keys:  # a driver may have a class of that name for its own ends
            return Section()
        raise folder.mistake(f"the class `Options` of the {table} driver must derive from inline.plugins.DriverOptions")
    return checked(kind, keys, f"{folder.config}, `{table}.options`")
