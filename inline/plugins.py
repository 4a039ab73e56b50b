"""What another package needs to add a step, a camera or lights. See docs/integrate/plugins.md."""

from drivers.camera import Camera, CameraInfo, CameraSettings, DeviceError, Frame
from drivers.lights import Lights
from models.core.describer import Describer, Region, UnmeasurableError
from models.core.finder import Finder, Found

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
