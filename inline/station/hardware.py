"""Builds the cameras, lights and rig that station.toml describes. Nothing is opened before `running`."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal

from calibration.calibration import Instrument
from drivers import gardasoft
from drivers.camera import Action, Camera, CameraSettings, DeviceError, Trigger
from drivers.capture import Deliver, Rig
from drivers.genicam import basler, gentl
from drivers.lights import AlwaysOn, Lights, StrobeLines
from drivers.reconnecting import ReconnectingLights
from drivers.rigs.matching import Timing
from drivers.rigs.replay import ReplayRig
from drivers.rigs.sequential import SequentialRig
from drivers.rigs.simultaneous import SimultaneousRig
from drivers.simulated.cameras import FedCamera, SimulatedCamera, simulated_serial
from drivers.simulated.line import SimulatedLine
from inline.config.folder import StationFolder
from inline.config.hardware import CameraKeys
from inline.config.station import StationConfig
from inline.demo.simulation import simulated_line
from inline.errors import UserError
from inline.files.reading import reading
from inline.files.recordings import read_recording

Origin = Literal["live", "replayed", "simulated"]


class Hardware:
    def __init__(self, folder: StationFolder, config: StationConfig) -> None:
        self.folder, self.config = folder, config
        self.written_config = folder.read_config() if folder.config.exists() else config  # before any options
        trigger, driver = config.trigger, config.cameras.driver
        milliseconds = (trigger.window_ms, trigger.min_gap_ms, trigger.debounce_ms, trigger.frame_timeout_ms)
        self.timing = Timing(*(ms / 1000 for ms in milliseconds))
        self.settings = [] if config.replay else self._camera_settings()
        self._pfs_ids = {each.serial: _digest(each.pfs) for each in self.settings if each.pfs}
        fed = driver == "basler" and any(basler.is_emulated(each.serial) for each in self.settings)
        self.line: SimulatedLine | None = simulated_line(config) if driver == "simulated" or fed else None
        self.cameras = [self._camera(settings) for settings in self.settings]
        self.lights = self._lights()
        cti = self.settings[0].cti if self.settings else None
        emulated = self.line is not None or (cti is not None and gentl.is_emulated(cti))
        self.origin: Origin = "replayed" if config.replay else "simulated" if emulated else "live"

    @contextmanager
    def running(self, deliver: Deliver, belt: bool = True, lit: bool = True) -> Iterator[Rig]:
        with ExitStack() as stack:
            rig = self._rig(deliver)
            if not lit:
                rig.light([0.0] * len(self.config.bands))
            rig.start()
            stack.callback(rig.stop)
            if self.line:
                self.line.cameras = self.cameras
                has_photo_eye = belt and self.config.trigger.source == "line"
                self.line.start(
                    self.config.simulation.parts_per_s if has_photo_eye else None, self.config.simulation.distinct_parts
                )
                stack.callback(self.line.stop)
            yield rig

    def instrument(self, rig: Rig) -> Instrument | None:
        """All that a calibration depends on, band by band; None until every camera has answered."""
        cameras = [camera for camera in rig.cameras() if camera]
        if len(cameras) < len(self.config.bands):
            return None
        return [
            {name: value for name, value in asdict(camera).items() if name not in ("model", "top_count")}
            | {"region": list(camera.region), "light_pct": band.light_pct, "pfs": self._pfs_ids.get(camera.serial)}
            for camera, band in zip(cameras, self.config.bands, strict=True)
        ]

    def _rig(self, deliver: Deliver) -> Rig:
        config = self.config
        if config.replay:
            parts = read_recording(self.folder.file(config.replay.recording))
            pace: Any = "triggered" if config.trigger.source == "software" else config.replay.pace
            return ReplayRig(lambda: (part.capture(config.wavelengths_nm) for part in parts), pace, deliver)
        lights = ReconnectingLights(self.lights, config.levels_pct)
        if config.sequential:
            pulse = self.line.pulse if self.line else None
            return SequentialRig(self.cameras[0], lights, config.levels_pct, self.timing, deliver, pulse)
        named = {f"{nm:g} nm": camera for nm, camera in zip(config.wavelengths_nm, self.cameras, strict=True)}
        if self.line:
            return SimultaneousRig(named, lights, self.timing, deliver, prepare=self.line.bring_part)
        if action := self.settings[0].trigger.action:
            baslers = [each for each in self.cameras if isinstance(each, basler.BaslerCamera)]
            return SimultaneousRig(named, lights, self.timing, deliver, partial(basler.send_action, baslers, action))
        return SimultaneousRig(named, lights, self.timing, deliver)

    def _camera_settings(self) -> list[CameraSettings]:
        config, keys = self.config, set(CameraKeys.model_fields)
        wanted = config.trigger
        action = Action(**wanted.action.model_dump()) if wanted.action and wanted.source == "action" else None
        trigger = Trigger(wanted.source, wanted.line, wanted.edge, wanted.filter_us, action)
        settings = []
        for place, band in enumerate(config.bands[:1] if config.sequential else config.bands):
            own = config.cameras.model_dump(include={*keys, "cti"}) | band.model_dump(include=keys, exclude_none=True)
            if not own["serial"] and config.cameras.driver != "simulated":
                raise self._mistake(
                    f"the {band.wavelength_nm:g} nm camera has no `serial`. `inline cameras` lists them"
                )
            own |= {name: own[name] and self.folder.file(own[name]) for name in ("pfs", "cti")}
            own["serial"] = own["serial"] or simulated_serial(place)
            settings.append(CameraSettings(trigger=trigger, **own))
        if len({each.serial for each in settings}) < len(settings):
            raise self._mistake("two bands have the same camera `serial`. Give each its own")
        return settings

    def _camera(self, settings: CameraSettings) -> Camera:
        driver = self.config.cameras.driver
        if self.line and driver == "simulated":
            return SimulatedCamera(settings, self.line)
        if self.line:
            if not basler.is_emulated(settings.serial):
                raise self._mistake(f"camera {settings.serial} is real, and others are emulated. Use one kind")
            place = sorted(each.serial for each in self.settings).index(settings.serial)
            return FedCamera(partial(basler.BaslerCamera, settings), self.line, place)
        built_in = {"basler": basler.BaslerCamera, "genicam": gentl.GenICamCamera}
        camera: Camera = (
            built_in.get(driver) or self._plugin("cameras", driver, "simulated, replay, basler, genicam")
        )(settings)
        return camera

    def _lights(self) -> Lights:
        config, lights = self.config, self.config.lights
        if config.replay or (lights.driver == "none" and not self.line):
            return AlwaysOn()
        if self.line:
            # Whatever is configured, only the simulated lights can reach the simulated cameras.
            if lights.driver != "simulated":
                raise self._mistake('simulated and emulated cameras need `lights.driver = "simulated"`')
            return self.line
        if lights.driver == "strobe":
            if not all(band.strobe_line for band in config.bands):
                raise self._mistake('with strobe lights, each band needs a `strobe_line`, such as "Line2"')
            cameras = self.cameras * len(config.bands) if config.sequential else self.cameras
            return StrobeLines(
                [(camera, band.strobe_line or "") for camera, band in zip(cameras, config.bands, strict=True)]
            )
        if lights.driver == "gardasoft":
            return self._gardasoft()
        plugged: Lights = self._plugin("lights", lights.driver, "none, strobe, gardasoft")(lights, config.bands)
        return plugged

    def _gardasoft(self) -> Lights:
        config, lights = self.config, self.config.lights
        channels = [band.light_channel or place for place, band in enumerate(config.bands, 1)]
        pulses_us = [band.exposure_us or config.cameras.exposure_us or 0.0 for band in config.bands]
        if len(set(channels)) < len(channels):
            raise self._mistake("two bands have the same `light_channel`. Give each its own")
        if lights.mode == "pulsed" and not all(pulses_us):
            raise self._mistake("pulsed lights last as long as the exposure, so set `exposure_us`")
        for band, pulse_us in zip(config.bands, pulses_us, strict=True):
            try:
                gardasoft.check_duty(lights.mode, band.light_pct, pulse_us, self.timing.min_gap_s)
            except DeviceError as error:
                raise self._mistake(f"the {band.wavelength_nm:g} nm light: {str(error).rstrip('.')}") from None
        return gardasoft.Gardasoft(
            lights.host or "", lights.port, channels, lights.mode, pulses_us, self.timing.min_gap_s
        )

    def _plugin(self, table: str, name: str, built_in: str) -> Any:
        installed = entry_points(group=f"inline.{table}")
        if name not in installed.names:
            raise self._mistake(f"`{table}.driver` is {name!r}. Use one of {', '.join([built_in, *installed.names])}")
        return installed[name].load()

    def _mistake(self, text: str) -> UserError:
        return UserError(f"{self.folder.config}: {text}.")


def _digest(path: Path) -> str:
    with reading(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
