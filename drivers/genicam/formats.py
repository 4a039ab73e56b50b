"""The pixel formats that can be measured with, and how a colour camera's become red, green and blue."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class PixelFormat:
    layout: str  # "Mono", "RGB", "BGR", or a Bayer pattern such as "BayerRG"
    packing: str  # as the name ends, such as "12p"
    value_bits: int
    stored_bits: int  # that a value takes in a buffer

    @property
    def is_color(self) -> bool:
        return self.layout != "Mono"

    @property
    def values_per_pixel(self) -> int:
        return 3 if self.layout in ("RGB", "BGR") else 1


_PACKINGS = {
    "8": (8, 8),
    "10": (10, 16),
    "10p": (10, 10),
    "10Packed": (10, 12),
    "12": (12, 16),
    "12p": (12, 12),
    "12Packed": (12, 12),
    "14": (14, 16),
    "16": (16, 16),
}
# GenICam names a pattern by the first two pixels of the first row.
_DEMOSAICING = {
    "BayerRG": cv2.COLOR_BayerRGGB2RGB,
    "BayerGR": cv2.COLOR_BayerGRBG2RGB,
    "BayerGB": cv2.COLOR_BayerGBRG2RGB,
    "BayerBG": cv2.COLOR_BayerBGGR2RGB,
}
FORMATS = {
    f"{layout}{packing}": PixelFormat(layout, packing, *bits)
    for packing, bits in _PACKINGS.items()
    for layout in ("Mono", *_DEMOSAICING)
} | {f"{layout}{name}": PixelFormat(layout, "8", 8, 8) for layout in ("RGB", "BGR") for name in ("8", "8Packed")}


def developed(values: NDArray[Any], pixel_format: PixelFormat) -> NDArray[Any]:
    """Unpacked values as a frame's pixels. Bayer colours are interpolated linearly, so they stay proportional."""
    if pixel_format.layout in _DEMOSAICING:
        return cv2.cvtColor(values, _DEMOSAICING[pixel_format.layout])
    if pixel_format.layout == "BGR":
        return np.ascontiguousarray(values[..., ::-1])
    return values
