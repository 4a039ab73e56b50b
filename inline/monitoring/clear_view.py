"""Looks for droplets on the window, in a capture of the empty belt."""

import cv2
import numpy as np

from calibration.calibration import Calibration
from drivers.capture import Capture
from inline.config.station import StationConfig

STRIDE = 8
DROPLET_CONTRAST = 0.25  # in log units
MOST_DROPLETS_PCT = 0.1  # of the view


def droplets(capture: Capture, calibration: Calibration, config: StationConfig) -> str | None:
    """Which band shows spots, in words, or None if the view is clear."""
    cube = calibration.rectifier.view(capture.pixels)[:, ::STRIDE, ::STRIDE]
    edge_rows, edge_columns = (side // 6 for side in cube.shape[1:])
    middle = np.nan_to_num(cube[:, edge_rows:-edge_rows, edge_columns:-edge_columns]).clip(0.01)
    logs = np.array([cv2.medianBlur(np.log(band), 3) for band in middle])
    contrast = logs - np.median(logs, axis=(1, 2), keepdims=True)
    if len(config.camera_bands) > 2:
        contrast -= np.median(contrast, axis=0)  # a pattern on the belt is in every band; a droplet is before one lens
    spotted_pct = 100 * (np.abs(contrast) > DROPLET_CONTRAST).mean(axis=(1, 2))
    if spotted_pct.max() <= MOST_DROPLETS_PCT:
        return None
    return f"the {config.wavelengths_nm[int(spotted_pct.argmax())]:g} nm band shows droplets or an object"
