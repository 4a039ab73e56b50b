"""The kinds of array that steps pass to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Image = NDArray[Any]  # as OpenCV gives it, which does not say of what type
Bytes = NDArray[np.uint8]
