"""The small picture that every part keeps."""

import base64
import math
from collections.abc import Sequence

import cv2
import numpy as np

from inline.grading.cube import Cube
from inline.pictures.color import jpeg, true_color
from models.core.arrays import Bytes, Image
from models.core.findings import Findings

WIDTH_PX = 280
QUALITY = 70
RING_GAP_PX, RING_RGB = 7, (255, 255, 0)


def small_picture(cube: Cube, findings: Sequence[Findings] = ()) -> bytes:
    """A JPEG in colour, with a ring around any foreign matter. It rectifies only the pixels that it shows."""
    stride = math.ceil(cube.planes.shape[2] / WIDTH_PX)
    thinned = Cube(cube.planes[:, ::stride, ::stride], cube.wavelengths_nm, None, cube.values)
    picture: Bytes = np.asarray(cv2.medianBlur(true_color(thinned), 3))
    for found in findings:
        for patch in found.patches:
            (x, y), radius = cv2.minEnclosingCircle(patch // stride)
            cv2.circle(picture, (round(x), round(y)), round(radius) + RING_GAP_PX, RING_RGB, 2, cv2.LINE_AA)
    return jpeg(picture, QUALITY)


def shrunk(picture: Image, side_px: int = WIDTH_PX, quality: int = QUALITY) -> bytes:
    """A JPEG of a picture that has been drawn already."""
    scale = side_px / max(picture.shape)
    size = [max(round(scale * side), 1) for side in picture.shape[1::-1]]
    return jpeg(np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA)), quality)


def data_url(picture: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}"
