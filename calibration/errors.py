"""What can go wrong with the captures that a user calibrates from."""


class CalibrationError(ValueError):
    """The captures do not allow a calibration, or do not fit one. The message is for the user."""


class UnusableBandsError(CalibrationError):
    def __init__(self, message: str, bands: list[int]) -> None:
        super().__init__(message)
        self.bands = bands  # they count from 0
