"""One capture, from raw frames to what was measured. Never raises."""

import logging

from drivers.capture import Capture
from inline.domain.reasons import Reason
from inline.domain.setup import Setup
from inline.errors import UserError
from inline.grading.cube import rectified
from inline.grading.measure import Measured, measure_by
from inline.grading.workers import in_parallel
from models.core.findings import Doubt, Map

log = logging.getLogger(__name__)


def inspect_capture(
    capture: Capture,
    setup: Setup,
    wavelengths_nm: tuple[float, ...],
    map_tiles: Map = in_parallel,
    expected: str | None = None,
) -> Measured:
    def failed(code: Reason, reason: str) -> Measured:
        return Measured(failure=Doubt(code, reason))

    if capture.problem or not capture.frames:
        return failed(Reason.bad_capture, capture.problem or "there are no frames")
    if setup.calibration is None:
        return failed(Reason.not_calibrated, "the station is not calibrated")
    try:
        cube = rectified(capture.pixels, wavelengths_nm, setup.calibration.content, map_tiles)
        return measure_by(setup, cube, expected, map_tiles)
    except UserError as error:
        return failed(Reason.not_calibrated, str(error))
    except Exception as error:  # the part still gets its result
        return measuring_failed(error)


def measuring_failed(error: BaseException) -> Measured:
    log.error("measuring failed", exc_info=error)
    return Measured(failure=Doubt(Reason.measuring_failed, f"measuring failed: {type(error).__name__}"))
