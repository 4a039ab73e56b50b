"""One capture, from raw frames to what was measured. Never raises."""

import logging
from dataclasses import dataclass, field

from calibration.errors import CalibrationError
from drivers.capture import Capture
from inline.grading.inputs import Cube
from inline.grading.measure import Measured, measure
from inline.station.setup import Setup
from models.part import Doubt

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inspection:
    cube: Cube | None = None
    measured: Measured = field(default_factory=Measured)
    fault: Doubt | None = None


def inspect_capture(capture: Capture, setup: Setup, wavelengths_nm: tuple[float, ...]) -> Inspection:
    if capture.problem:
        return Inspection(fault=Doubt("bad_capture", capture.problem))
    if setup.calibration is None:
        return Inspection(fault=Doubt("not_calibrated", "the station is not calibrated"))
    calibration = setup.calibration.content
    try:
        frames = [frame.pixels for frame in capture.frames if frame and frame.pixels is not None]
        data = calibration.rectifier.rectify(frames)
        cube = Cube(data, wavelengths_nm, calibration.geometry.grid.mm_per_px, "reflectance")
        return Inspection(cube, measure(cube, [saved.content for saved in setup.models.values()]))
    except CalibrationError as error:
        return Inspection(fault=Doubt("not_calibrated", str(error)))
    except Exception as error:  # the part still gets its result
        log.exception("measuring failed")
        return Inspection(fault=Doubt("measuring_failed", f"measuring failed: {type(error).__name__}"))
