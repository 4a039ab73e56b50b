"""Builds the camera and light drivers that station.toml names, built in or of other packages. None is opened."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import entry_points
from typing import Any

from drivers import gardasoft
from drivers.camera import Action, Camera, CameraSettings, DeviceError, Trigger
from drivers.genicam.basler import BaslerCamera
from drivers.genicam.gentl import GenICamCamera
from drivers.lights import AlwaysOn, Lights, StrobeLines
from inline.config.folder import StationFolder
from inline.config.hardware import BUILT_IN_CAMERAS, BUILT_IN_LIGHTS, CameraKeys
from inline.config.station import StationConfig
from inline.domain.section import Section, checked


def camera_settings(
    folder: StationFolder, config: StationConfig, usual_serial: Callable[[int], str] | None = None
) -> list[CameraSettings]:
    """For each camera, the keys of `[cameras]` with its band's own on top. `usual_serial` fills in missing serials."""
    wanted = config.trigger
    action = Action(**wanted.action.model_dump()) if wanted.action and wanted.source == "action" else None
    trigger = Trigger(wanted.source, wanted.line, wanted.edge, wanted.filter_us, action)
    keys = set(CameraKeys.model_fields)
    all_settings = []
    for place, band in enumerate(config.bands[:1] if config.sequential else config.bands):
        own = config.cameras.model_dump(include={*keys, "cti"}) | band.model_dump(include=keys, exclude_none=True)
        own["options"] = (config.cameras.options | band.options) or None
        for path_key in ("pfs", "cti"):
            own[path_key] = folder.file(own[path_key]) if own[path_key] else None
        if not own["serial"]:
            if usual_serial is None:
                band_name = f"{band.wavelength_nm:g} nm"
                raise folder.mistake(f"the {band_name} camera has no `serial`. `inline cameras` lists them")
            own["serial"] = usual_serial(place)
        all_settings.append(CameraSettings(trigger=trigger, **own))
    if len({settings.serial for settings in all_settings}) < len(all_settings):
        raise folder.mistake("two bands have the same camera `serial`. Give each its own")
    return all_settings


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
    lines = [band.strobe_line for band in config.bands if band.strobe_line]
    if len(lines) < len(config.bands):
        raise folder.mistake('with strobe lights, each band needs a `strobe_line`, such as "Line2"')
    camera_of_each_band = list(cameras) * len(lines) if config.sequential else cameras
    return StrobeLines(list(zip(camera_of_each_band, lines, strict=True)))


def _gardasoft(folder: StationFolder, config: StationConfig) -> Lights:
    lights = config.lights
    min_gap_s = config.trigger.min_gap_ms / 1000
    channels = [band.light_channel or place for place, band in enumerate(config.bands, 1)]
    pulses_us = [band.exposure_us or config.cameras.exposure_us or 0.0 for band in config.bands]
    if len(set(channels)) < len(channels):
        raise folder.mistake("two bands have the same `light_channel`. Give each its own")
    if lights.mode == "pulsed" and not all(pulses_us):
        raise folder.mistake("pulsed lights last as long as the exposure, so set `exposure_us`")
    for band, pulse_us in zip(config.bands, pulses_us, strict=True):
        try:
            gardasoft.check_duty(lights.mode, band.light_pct, pulse_us, min_gap_s)
        except DeviceError as error:
            raise folder.mistake(f"the {band.wavelength_nm:g} nm light: {str(error).rstrip('.')}") from None
    return gardasoft.Gardasoft(lights.host or "", lights.port, channels, lights.mode, pulses_us, min_gap_s)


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
