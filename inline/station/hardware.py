"""The cameras, lights and rig of one station.toml. Nothing is opened before `running`."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Self

from calibration.calibration import Instrument
from drivers.camera import Camera, CameraSettings
from drivers.capture import Deliver, Rig
from drivers.genicam import basler, gentl
from drivers.lights import AlwaysOn, Lights
from drivers.reconnecting import ReconnectingLights
from drivers.rigs.matching import Timing
from drivers.rigs.replay import ReplayRig
from drivers.rigs.sequential import SequentialRig
from drivers.rigs.simultaneous import SimultaneousRig
from inline.config.folder import StationFolder
from inline.config.hardware import ReplayConfig
from inline.config.station import StationConfig
from inline.domain.result import Origin
from inline.files.reading import reading
from inline.files.recordings import read_recording
from inline.station.drivers import build_camera, build_lights, camera_settings


class Hardware:
    """Real or replayed. The demo's subclass puts a simulated line under the cameras."""

    def __init__(self, folder: StationFolder, config: StationConfig) -> None:
        self.folder = folder
        self.config = config
        trigger = config.trigger
        milliseconds = (trigger.window_ms, trigger.min_gap_ms, trigger.debounce_ms, trigger.frame_timeout_ms)
        self.timing = Timing(*(ms / 1000 for ms in milliseconds))
        self.settings = [] if config.replay else self._camera_settings()
        self.cameras = [self._camera(settings) for settings in self.settings]
        self.lights = AlwaysOn() if config.replay else self._lights()
        self._other_settings = {settings.serial: _settings_not_reported(settings) for settings in self.settings}

    @property
    def origin(self) -> Origin:
        if self.config.replay:
            return "replayed"
        producer = self.settings[0].cti
        return "simulated" if producer and gentl.is_emulated(producer) else "live"

    def with_config(self, config: StationConfig) -> Self:
        """The same devices, with other settings."""
        return type(self)(self.folder, config)

    @contextmanager
    def running(self, deliver: Deliver, lit: bool = True) -> Iterator[Rig]:
        rig = self._replay_rig(self.config.replay, deliver) if self.config.replay else self._rig(deliver)
        if not lit:
            rig.light([0.0] * len(self.config.bands))
        rig.start()
        try:
            yield rig
        finally:
            rig.stop()

    def instrument(self, rig: Rig) -> Instrument | None:
        """All that a calibration depends on, band by band; None until every camera has answered."""
        cameras = [camera for camera in rig.cameras() if camera]
        if len(cameras) < len(self.config.bands):
            return None
        instrument = []
        for camera, band in zip(cameras, self.config.bands, strict=True):
            reported = {name: value for name, value in asdict(camera).items() if name not in ("model", "top_count")}
            reported["region"] = list(camera.region)  # as it comes back from JSON
            instrument.append(reported | {"light_pct": band.light_pct} | self._other_settings.get(camera.serial, {}))
        return instrument

    def _camera_settings(self) -> list[CameraSettings]:
        return camera_settings(self.folder, self.config)

    def _camera(self, settings: CameraSettings) -> Camera:
        return build_camera(self.folder, self.config.cameras.driver, settings)

    def _lights(self) -> Lights:
        return build_lights(self.folder, self.config, self.cameras)

    def _rig(self, deliver: Deliver) -> Rig:
        lights = ReconnectingLights(self.lights, self.config.levels_pct)
        if self.config.sequential:
            return SequentialRig(self.cameras[0], lights, self.config.levels_pct, self.timing, deliver)
        fire = None
        if action := self.settings[0].trigger.action:
            baslers = [camera for camera in self.cameras if isinstance(camera, basler.BaslerCamera)]
            fire = partial(basler.send_action, baslers, action)
        return SimultaneousRig(self._cameras_by_band(), lights, self.timing, deliver, fire)

    def _cameras_by_band(self) -> dict[str, Camera]:
        return {f"{nm:g} nm": camera for nm, camera in zip(self.config.wavelengths_nm, self.cameras, strict=True)}

    def _replay_rig(self, replay: ReplayConfig, deliver: Deliver) -> Rig:
        parts = read_recording(self.folder.file(replay.recording))
        return ReplayRig(
            lambda: (part.capture(self.config.wavelengths_nm) for part in parts),
            "triggered" if self.config.trigger.source == "software" else replay.pace,
            deliver,
        )


def _settings_not_reported(settings: CameraSettings) -> dict[str, Any]:
    """What may change the image, although the camera does not report it back."""
    return {
        "pfs": _digest(settings.pfs) if settings.pfs else None,
        "options": json.dumps(settings.options, sort_keys=True, default=str) if settings.options else None,
    }


def _digest(path: Path) -> str:
    with reading(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
