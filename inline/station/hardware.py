"""The cameras, lights and rig of one station.toml. Nothing is opened before `running`."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from calibration.calibration import Instrument
from drivers.camera import Camera, CameraInfo, CameraSettings
from drivers.capture import Deliver, Rig
from drivers.genicam import basler, gentl
from drivers.genicam.actions import ActionTrigger
from drivers.lights import AlwaysOn, Lights
from drivers.reconnecting import ReconnectingLights
from drivers.rigs.matching import Timing
from drivers.rigs.replay import ReplayRig
from drivers.rigs.sequential import SequentialRig
from drivers.rigs.simultaneous import GroupTrigger, MountedCamera, SimultaneousRig
from inline.config.folder import StationFolder
from inline.config.hardware import ReplayConfig
from inline.config.node_table import NodeTable, changes_counts
from inline.config.station import StationConfig
from inline.domain.result import Origin
from inline.errors import UserError
from inline.files.reading import reading
from inline.files.recordings import read_recording
from inline.station.drivers import build_camera, build_lights, camera_settings

NO_CAMERAS = "This station watches a folder, and has no cameras. It grades each file that arrives there."


class Hardware:
    """Real or replayed. The demo's subclass puts a simulated line under the cameras."""

    def __init__(self, folder: StationFolder, config: StationConfig) -> None:
        self.folder = folder
        self.config = config
        trigger = config.trigger
        milliseconds = (trigger.window_ms, trigger.min_gap_ms, trigger.debounce_ms, trigger.frame_timeout_ms)
        self.timing = Timing(*(ms / 1000 for ms in milliseconds))
        self.settings = self._camera_settings() if config.has_cameras else []
        self.cameras = [self._camera(settings) for settings in self.settings]
        self.lights = self._lights() if config.has_cameras else AlwaysOn()
        self._other_settings = {settings.serial: _settings_not_reported(settings) for settings in self.settings}

    @property
    def origin(self) -> Origin:
        if self.config.replay:
            return "replayed"
        producer = self.settings[0].cti if self.settings else None
        return "simulated" if producer and gentl.is_emulated(producer) else "live"

    @property
    def has_color(self) -> bool:
        return any(settings.color for settings in self.settings)

    def with_config(self, config: StationConfig) -> Self:
        """The same devices, with other settings."""
        return type(self)(self.folder, config)

    @contextmanager
    def running(self, deliver: Deliver, lit: bool = True) -> Iterator[Rig]:
        if self.config.watch:
            raise UserError(NO_CAMERAS)
        rig = self._replay_rig(self.config.replay, deliver) if self.config.replay else self._rig(deliver)
        if not lit:
            rig.light([0.0] * len(self.config.bands))
        rig.start()
        try:
            with self.belt_running():
                yield rig
        finally:
            rig.stop()

    @contextmanager
    def belt_running(self) -> Iterator[None]:
        """A real belt is the plant's to run."""
        yield

    def mounted_cameras(self) -> list[MountedCamera]:
        places = zip(self.cameras, self.config.camera_bands, strict=True)
        return [MountedCamera(self.config.name_of(bands), camera, bands) for camera, bands in places]

    def group_trigger(self) -> GroupTrigger | None:
        if action := self.settings[0].trigger.action:
            return ActionTrigger([camera for camera in self.cameras if isinstance(camera, basler.BaslerCamera)], action)
        return None

    def instrument(self, rig: Rig) -> Instrument | None:
        """All that a calibration depends on, band by band; None until every camera has answered."""
        cameras = [camera for camera in rig.cameras() if camera]
        if len(cameras) < len(self.config.bands):
            return None
        instrument = []
        for camera, band in zip(cameras, self.config.bands, strict=True):
            table = self.config.cameras.nodes | band.nodes
            light = {"light_pct": band.light_pct, "light_rating": band.light_rating}
            instrument.append(_settings_reported(camera, table) | light | self._other_settings.get(camera.serial, {}))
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
        return SimultaneousRig(self.mounted_cameras(), lights, self.timing, deliver, self.group_trigger())

    def _replay_rig(self, replay: ReplayConfig, deliver: Deliver) -> Rig:
        parts = read_recording(self.folder.file(replay.recording))
        return ReplayRig(
            lambda: (part.capture(self.config.wavelengths_nm) for part in parts),
            "triggered" if self.config.trigger.source == "software" else replay.pace,
            deliver,
        )


def _settings_reported(camera: CameraInfo, table: NodeTable) -> dict[str, Any]:
    from_the_table = {path: value for path, value in table.items() if changes_counts(path)}
    return {
        "serial": camera.serial,
        "exposure_us": camera.exposure_us,
        "gain_db": camera.gain_db,
        "region": list(camera.region),  # as it comes back from JSON
        "pixel_format": camera.pixel_format,
        "nodes": from_the_table | dict(camera.nodes),
    }


def _settings_not_reported(settings: CameraSettings) -> dict[str, Any]:
    """What may change the image, although the camera does not report it back."""
    return {
        "pfs": _digest(settings.pfs) if settings.pfs else None,
        "options": json.dumps(settings.options, sort_keys=True, default=str) if settings.options else None,
    }


def _digest(path: Path) -> str:
    with reading(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
