"""A cube as the eye would see it."""

from collections.abc import Sequence

import cv2
import numpy as np

from inline.grading.cube import Cube
from models.color.cie import observer
from models.core.arrays import Bytes

VISIBLE_NM = (380, 720)

_XYZ_TO_SRGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])


def color_weights(wavelengths_nm: Sequence[float] | None, bands: int) -> np.typing.NDArray[np.float64]:
    """(3, band) from a spectrum to linear red, green and blue, with a flat spectrum grey."""
    visible = sorted((nm, band) for band, nm in enumerate(wavelengths_nm or ()) if VISIBLE_NM[0] <= nm <= VISIBLE_NM[1])
    if len(visible) < 3:
        if bands == 3 and not wavelengths_nm:
            return np.eye(3)  # an ordinary photograph
        return np.eye(bands)[[bands // 2, bands // 4, 0]]  # false colour
    nm = np.arange(*VISIBLE_NM, 2.0)
    # The spectrum between the bands is taken to be a straight line.
    known_nm, order = zip(*visible, strict=True)
    spread = np.array([np.interp(nm, known_nm, np.equal(order, band).astype(float)) for band in range(bands)])
    weights = _XYZ_TO_SRGB @ observer(nm) @ spread.T
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def true_color(cube: Cube) -> Bytes:
    """(y, x, 3) sRGB. What is invalid is black."""
    weights = color_weights(cube.wavelengths_nm, len(cube.data)).astype(np.float32)
    linear = cv2.merge(list(np.tensordot(weights, cube.data, axes=1)))
    invalid = np.isnan(linear[..., 0])
    cv2.patchNaNs(linear, 0)
    if cube.values == "counts" or linear[::16, ::16].mean() > 1:  # floats may be per cent, or absorbance
        linear /= max(float(np.percentile(linear[::4, ::4], 99.5)), 1.0)
    picture = grey(linear)
    # Single dead pixels would pepper the picture; larger holes stay black.
    return np.asarray(cv2.copyTo(cv2.medianBlur(picture, 5), invalid.astype(np.uint8), picture), np.uint8)


def grey(linear: np.typing.NDArray[np.floating]) -> Bytes:
    """Linear light from 0 to 1, as a screen wants it."""
    light = linear.astype(np.float32)
    cv2.patchNaNs(light, 0)
    np.sqrt(light.clip(0, 1, out=light), out=light)
    return np.asarray(cv2.convertScaleAbs(light, alpha=255), np.uint8)


def without_color(picture: Bytes) -> Bytes:
    """An RGB picture in grey, still with three channels."""
    return np.asarray(cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)


def jpeg(picture: Bytes, quality: int = 88) -> bytes:
    """Encode a grey or RGB picture."""
    in_opencv_order = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
    _, encoded = cv2.imencode(".jpg", in_opencv_order, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return encoded.tobytes()
