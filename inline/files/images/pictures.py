"""PNG, JPEG and BMP: one grey band, or red, green and blue."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps

from inline.errors import UserError
from inline.files.images.raster import LIMITS, Image, check_size
from inline.files.images.tiff import read_tiff
from inline.files.reading import reading

_PNG_BIT_DEPTH_AT = 24  # the offset of that byte in the file

for _library in ("PIL", "imagecodecs"):  # They raise on what matters, and log quibbles about metadata.
    logging.getLogger(_library).setLevel(logging.CRITICAL)


@contextmanager
def opened(path: Path) -> Iterator[PIL.Image.Image]:
    """Open a picture, and turn it upright as viewers show it. Refuses one that is too large or has several frames."""
    with reading(path):
        try:
            picture = PIL.Image.open(path, formats=["PNG", "JPEG", "BMP", "GIF", "TIFF"])
        except PIL.Image.DecompressionBombError:
            raise UserError(f"{path} is too large: the limits are {LIMITS}. Crop it.") from None
        except PIL.UnidentifiedImageError:
            raise UserError(f"{path} is truncated or no ordinary picture. Export it again as PNG.") from None
        with picture:
            if picture.format == "TIFF":  # under another format's name
                read_tiff(path)  # Raises on damage, which Pillow's libtiff would print to the terminal.
            check_size(path, len(picture.getbands()), picture.height, picture.width, np.dtype("u1"))
            if getattr(picture, "n_frames", 1) > 1 and picture.format != "MPO":  # MPO: a JPEG with previews
                raise UserError(f"{path} holds several frames or layers. Export a single picture as PNG.")
            PIL.ImageOps.exif_transpose(picture, in_place=True)
            yield picture


def read_picture(path: Path) -> Image:
    with opened(path) as picture:
        if picture.format == "PNG" and picture.mode in ("RGB", "RGBA") and _bit_depth(path) == 16:
            values = imagecodecs.png_decode(path.read_bytes())  # Pillow would keep only the upper 8 bits.
        elif picture.mode.startswith(("I", "F")):
            values = np.array(picture)
        else:
            values = np.array(picture.convert("L" if picture.mode in ("1", "L", "LA") else "RGB"))
    channels = np.moveaxis(np.atleast_3d(values), -1, 0)
    return Image(channels[:3] if len(channels) >= 3 else channels[:1])


def _bit_depth(png: Path) -> int:
    with png.open("rb") as file:
        return file.read(_PNG_BIT_DEPTH_AT + 1)[_PNG_BIT_DEPTH_AT]
