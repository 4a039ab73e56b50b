"""A mask's file as an index and a colour for each pixel. Each format has the same decoder as for images."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile

from inline.errors import UserError
from inline.files.images.arrays import read_mat, read_npy
from inline.files.images.orientation import UPRIGHT
from inline.files.images.pictures import opened
from inline.files.images.tiff import read_tiff
from inline.files.reading import reading

_LOSSY = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)
_TO_RGB_CODE = np.array([0x010000, 0x000100, 0x000001], np.int32)


@dataclass(frozen=True)
class Painted:
    """All planes are (y, x)."""

    indices: np.ndarray | None  # grey values or places in the palette; None for a picture in colour
    colors: np.ndarray  # as 0xRRGGBB
    visible: np.ndarray  # False where it is fully transparent
    orientation: int = UPRIGHT


def read_painted(path: Path) -> Painted:
    with reading(path):
        suffix = path.suffix.lower()
        if suffix in (".tif", ".tiff"):
            return _read_tiff(path)
        if suffix in (".npy", ".mat"):
            return _of_channels(path, (read_npy if suffix == ".npy" else read_mat)(path, None).data)
        return _read_picture(path)


def _read_picture(path: Path) -> Painted:
    with opened(path) as picture:
        if picture.format in ("JPEG", "MPO"):
            raise _lossy(path)
        if picture.mode.startswith("I"):  # Pillow's conversion would clip these
            return _of_channels(path, np.asarray(picture)[None])
        painted = _of_channels(path, np.moveaxis(np.asarray(picture.convert("RGBA")), -1, 0))
        if picture.mode in ("P", "1"):
            return Painted(np.asarray(picture).astype(np.int32), painted.colors, painted.visible)
        return painted


def _read_tiff(path: Path) -> Painted:
    image = read_tiff(path)
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        if page.compression in _LOSSY:
            raise _lossy(path)
        if len(image.data) > page.samplesperpixel:
            raise UserError(f"{path} holds several frames or layers. Export a single picture as PNG.")
        if page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            raise UserError(f"{path} is in CMYK, which alters colours. Export the mask as RGB.")
        painted = _of_channels(path, image.data)
        colors = painted.colors
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            colors = (_to_8_bits(page.colormap).T @ _TO_RGB_CODE)[image.data[0]]
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            colors = 0xFFFFFF - colors
    return Painted(painted.indices, colors, painted.visible, image.orientation)


def _of_channels(path: Path, channels: np.ndarray) -> Painted:
    """From grey or red, green and blue, each with or without alpha: (channel, y, x)."""
    if len(channels) > 4:
        raise UserError(f"{path} has {len(channels)} bands, so it is no mask. Give a picture of the classes.")
    if channels.dtype.kind == "f" and len(channels) >= 3 and channels.min() >= 0 and channels.max() <= 1:
        channels = np.rint(255 * channels)
    if channels.dtype.kind == "f" and not np.array_equal(channels, channels.round()):
        raise UserError(f"{path} holds fractions, so it is no mask. Save the classes as whole numbers.")
    has_alpha = len(channels) in (2, 4)
    visible = channels[-1] > 0 if has_alpha else np.ones(channels.shape[1:], bool)
    shades = channels[:-1] if has_alpha else channels
    is_grey = bool((shades == shades[0])[:, visible].all())
    rgb = np.broadcast_to(_to_8_bits(shades), (3, *visible.shape))
    return Painted(shades[0].astype(np.int64) if is_grey else None, np.tensordot(_TO_RGB_CODE, rgb, 1), visible)


def _to_8_bits(values: np.ndarray) -> np.ndarray:
    """Colours run up to 1 in booleans and in floats that go no higher, and to 65,535 in words that go beyond 255."""
    if values.dtype.kind in "bf" and values.max() <= 1:
        return 255 * values.astype(np.int32)
    is_in_words = values.dtype.kind == "u" and values.dtype.itemsize == 2 and values.max() > 255
    return values.astype(np.int32) >> (8 if is_in_words else 0)


def _lossy(path: Path) -> UserError:
    return UserError(f"{path} is a JPEG, which alters colours. Export the mask from its original as PNG.")
