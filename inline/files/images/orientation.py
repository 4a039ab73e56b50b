"""The Orientation tag of TIFF and EXIF: how stored pixels are turned to show them upright."""

import numpy as np

UPRIGHT = 1

# By the tag's value: whether rows and columns change places, and then the step down and the step along.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def as_shown(stored: np.ndarray, orientation: int) -> np.ndarray:
    """Of a plane (y, x)."""
    is_transposed, down, along = _TURNS.get(orientation, (False, 1, 1))
    return (stored.T if is_transposed else stored)[::down, ::along]


def as_stored(shown: np.ndarray, orientation: int) -> np.ndarray:
    is_transposed, down, along = _TURNS.get(orientation, (False, 1, 1))
    return shown[::down, ::along].T if is_transposed else shown[::down, ::along]


def is_turned(orientation: int) -> bool:
    return orientation in _TURNS
