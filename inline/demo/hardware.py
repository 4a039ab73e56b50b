"""A station's hardware over the simulated line: simulated cameras, or the Basler driver on pylon's emulator."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Self

import numpy as np

from drivers.camera import Camera, CameraSettings
from drivers.capture import Deliver, Rig
from drivers.genicam import basler
from drivers.lights import Lights
from drivers.reconnecting import ReconnectingLights
from drivers.rigs.sequential import SequentialRig
from drivers.rigs.simultaneous import SimultaneousRig
from drivers.simulated.array import CameraArray
from drivers.simulated.boxes import BoxScene, passing_box
from drivers.simulated.cameras import FedCamera, SimulatedCamera, simulated_serial
from drivers.simulated.line import SimulatedLine
from drivers.simulated.optics import Scene
from drivers.simulated.products import PRODUCTS
from drivers.simulated.sand import GRAIN_CURVES, passing_dish
from inline.config.folder import StationFolder
from inline.config.hardware import SimulationConfig
from inline.config.station import StationConfig
from inline.domain.names import listing
from inline.domain.result import Origin
from inline.station.drivers import camera_settings
from inline.station.hardware import Hardware

EMPTY_BELT = BoxScene("", None, ())

_camera_array = cache(CameraArray)  # it takes a second or so to build


def simulated_array(config: StationConfig) -> CameraArray:
    cameras = tuple(config.camera_bands)
    return _camera_array(config.wavelengths_nm, config.simulation.width_px, config.sequential, cameras)


def usual_part(config: SimulationConfig, rng: np.random.Generator) -> Scene:
    if config.line == "sand":
        return passing_dish(rng, config.flawed_share, config.product)
    return passing_box(rng, config.flawed_share, config.fill_mm, config.product)


def simulated_line(config: StationConfig) -> SimulatedLine:
    return SimulatedLine(simulated_array(config), partial(usual_part, config.simulation), config.simulation.seed)


class SimulatedHardware(Hardware):
    def __init__(self, folder: StationFolder, config: StationConfig, line: SimulatedLine) -> None:
        self.line = line
        products = GRAIN_CURVES if config.simulation.line == "sand" else PRODUCTS
        if config.simulation.product not in (None, *products):
            raise folder.mistake(f"`simulation.product` is {config.simulation.product!r}. Use {listing([*products])}")
        super().__init__(folder, config)

    @property
    def origin(self) -> Origin:
        return "simulated"

    def with_config(self, config: StationConfig) -> Self:
        return type(self)(self.folder, config, self.line)

    @contextmanager
    def running(self, deliver: Deliver, lit: bool = True) -> Iterator[Rig]:
        if not lit:  # the station starts halted, perhaps with a calibration's last plate in view
            self.line.stage(EMPTY_BELT)
        with super().running(deliver, lit) as rig:
            yield rig

    @contextmanager
    def belt_running(self) -> Iterator[None]:
        simulation = self.config.simulation
        has_photo_eye = self.config.trigger.source == "line"
        self.line.start(self.cameras, simulation.parts_per_s if has_photo_eye else None, simulation.distinct_parts)
        try:
            yield
        finally:
            self.line.stop()

    def _camera_settings(self) -> list[CameraSettings]:
        usual_serial = simulated_serial if self.config.cameras.driver == "simulated" else None
        return camera_settings(self.folder, self.config, usual_serial)

    def _camera(self, settings: CameraSettings) -> Camera:
        if self.config.cameras.driver == "simulated":
            return SimulatedCamera(settings, self.line)
        if not basler.is_emulated(settings.serial):
            raise self.folder.mistake(f"camera {settings.serial} is real, and others are emulated. Use one kind")
        place = sorted(other.serial for other in self.settings).index(settings.serial)
        rows, columns = self.line.array.optics[0].shape
        whole_view = replace(settings, region=settings.region or (0, 0, columns, rows))  # the emulator's own is smaller
        return FedCamera(partial(basler.BaslerCamera, whole_view), self.line, place)

    def _lights(self) -> Lights:
        if self.config.lights.driver != "simulated":  # no other lights can reach the simulated cameras
            raise self.folder.mistake('simulated and emulated cameras need `lights.driver = "simulated"`')
        return self.line

    def _rig(self, deliver: Deliver) -> Rig:
        """A software trigger must first bring a part under the cameras."""
        levels_pct = self.config.levels_pct
        lights = ReconnectingLights(self.lights, levels_pct)
        if self.config.sequential:
            return SequentialRig(self.cameras[0], lights, levels_pct, self.timing, deliver, fire=self.line.pulse)
        return SimultaneousRig(self.mounted_cameras(), lights, self.timing, deliver, prepare=self.line.bring_part)
