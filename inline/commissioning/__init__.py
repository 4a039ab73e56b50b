"""From unboxing to a calibrated station: the checks and the guided calibration."""
