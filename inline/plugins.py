"""What another package needs to add a step, a camera or lights. See docs/plugins.md."""

from drivers.camera import Camera, CameraInfo, CameraSettings, DeviceError, Frame
from drivers.lights import Lights
from models.describing import Describer, Region, UnmeasurableError
from models.finding import Finder, Found

__all__ = [
    "Camera",
    "CameraInfo",
    "CameraSettings",
    "Describer",
    "DeviceError",
    "Finder",
    "Found",
    "Frame",
    "Lights",
    "Region",
    "UnmeasurableError",
]
