"""Steps that find separate objects, each of which is then described and classified."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats
from models.core.describer import Region
from models.core.step import StepSettings

MOST_OBJECTS = 5000


@dataclass(frozen=True)
class Found:
    region: Region  # what the describers get: a crop around the object, which the finder may have corrected
    outline: NDArray[np.int32]  # (n, 2): x and y in the whole image
    area_px: float
    sharp: bool = True  # a blurred object is counted and sized, but not classified


class Finder(StepSettings):
    """A step with nothing to learn: its settings are all of it."""

    def find(self, cube: Floats, bands: tuple[str, ...]) -> list[Found]:
        """The objects in a cube (band, y, x) of counts or reflectance, in any order.

        Saturated and invalid pixels are NaN. It may raise UnmeasurableError.
        """
        raise NotImplementedError
