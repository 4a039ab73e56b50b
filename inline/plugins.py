"""What another package needs to add a step, a camera or lights. See docs/integrate/plugins.md."""

from drivers.camera import Camera, CameraInfo, CameraSettings, DeviceError, Frame
from drivers.lights import Lights
from inline.domain.section import Section as DriverOptions
from models.core.describer import Describer
from models.core.errors import ModelError, UnmeasurableError
from models.core.finder import Finder, Found
from models.core.findings import Doubt, Findings, Region
from models.core.step import MaskStep, Step, StepSettings
from models.core.training_set import TrainingSet

__all__ = [
    "Camera",
    "CameraInfo",
    "CameraSettings",
    "Describer",
    "DeviceError",
    "Doubt",
    "DriverOptions",
    "Finder",
    "Findings",
    "Found",
    "Frame",
    "Lights",
    "MaskStep",
    "ModelError",
    "Region",
    "Step",
    "StepSettings",
    "TrainingSet",
    "UnmeasurableError",
]
