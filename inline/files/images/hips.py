"""Videometer's HIPS files: a text header, a table of further parameters, and then one band after another."""

import gzip
import io
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

import numpy as np
import PIL.Image

from inline.errors import UserError
from inline.files.images.raster import Image, check_size, in_nanometres
from inline.files.reading import damaged, truncated

PER_CENT = 100.0  # the instrument's reflectance of a perfect white

# A format code is a pixel type plus at most one of these flags.
_GZIP, _JPEG, _PNG = 0x80, 0x100, 0x200
_COMPRESSIONS = _GZIP | _JPEG | _PNG
_PIXEL_TYPES = {0: "u1", 1: "<i2", 2: "<i4", 3: "<f4", 6: "<f8"}
_PARAMETER_TYPES = {"b": "u1", "c": "S1", "s": "<i2", "i": "<i4", "f": "<f4", "d": "<f8"}
_LONGEST_LINE = 2**22
_MOST_PARAMETERS = 100_000

Parameters = dict[str, str | np.ndarray]


@dataclass(frozen=True)
class _Header:
    bands: int
    rows: int
    columns: int
    code: int
    parameters: Parameters


def read_hips(path: Path) -> Image:
    with path.open("rb") as file:
        header = _read_header(path, file)
        if (pixel_type := _PIXEL_TYPES.get(header.code & ~_COMPRESSIONS)) is None:
            raise UserError(f"{path} has the pixel format {header.code}, which is no cube. Export it as TIFF or ENVI.")
        steps = _quantisation(header)
        dtype = np.dtype(np.float32 if steps else pixel_type)
        check_size(path, header.bands, header.rows, header.columns, dtype)
        data = np.empty((header.bands, header.rows, header.columns), dtype)
        for band in range(header.bands):
            data[band] = _read_band(path, file, header, np.dtype(pixel_type))
    for plane, (lowest, step) in zip(data, steps, strict=bool(steps)):
        plane *= step
        plane += lowest
    was_float = str(header.parameters.get("OriginalFormat", "FloatPixel")) in ("FloatPixel", "DoublePixel")
    is_reflectance = dtype.kind == "f" and was_float
    if steps and not is_reflectance:
        data = data.round().astype(np.int32)
    mm_per_px = float(str(header.parameters.get("MmPixel", 0)).replace(",", "."))
    return Image(
        data,
        _wavelengths(header),
        mm_per_px if 0 < mm_per_px < np.inf else None,
        white=PER_CENT if is_reflectance else 1.0,
    )


def _read_header(path: Path, file: BinaryIO) -> _Header:
    def line() -> str:
        return file.readline(_LONGEST_LINE).decode("utf-8", "replace").strip()

    def number() -> int:
        return int(line() or line())  # some writers end a block of text with a line break that its length leaves out

    if line() != "HIPS":
        raise damaged(path)
    _origin, _sequence, frames, _date = line(), line(), number(), line()
    rows, columns, *_region, code, colors = (number() for _ in range(8))
    for _text in ("history", "description"):
        file.seek(number(), io.SEEK_CUR)

    # Each parameter is "name type count value", where the value of several is their offset in the block that follows.
    entries = [line().split(" ", 3) for _ in range(min(number(), _MOST_PARAMETERS))]
    block = _read(path, file, number())
    parameters: Parameters = {}
    for name, kind, count, value in (entry for entry in entries if len(entry) == 4):
        if count == "1":
            parameters[name] = value
        else:
            values = np.frombuffer(block, _PARAMETER_TYPES[kind], int(count), int(value))
            parameters[name] = values.tobytes().decode("utf-8", "replace").rstrip("\0") if kind == "c" else values
    return _Header(max(frames, colors), rows, columns, code, parameters)


def _read(path: Path, file: BinaryIO, length: int) -> bytes:
    if (size := path.stat().st_size) < (needed := file.tell() + length):
        raise truncated(path, size, needed)
    return file.read(length)


def _read_band(path: Path, file: BinaryIO, header: _Header, dtype: np.dtype) -> np.ndarray:
    shape = (header.rows, header.columns)
    length = header.rows * header.columns * dtype.itemsize
    if not header.code & _COMPRESSIONS:
        return np.frombuffer(_read(path, file, length), dtype).reshape(shape)
    packed = io.BytesIO(_read(path, file, int.from_bytes(_read(path, file, 4), "little")))
    if header.code & _GZIP:
        return np.frombuffer(gzip.GzipFile(fileobj=packed).read(length + 1), dtype).reshape(shape)
    with PIL.Image.open(packed, formats=["PNG", "JPEG"]) as picture:
        if picture.size != shape[::-1]:
            raise damaged(path)
        return np.asarray(picture).reshape(shape)


def _quantisation(header: _Header) -> list[tuple[float, float]]:
    """For each band, the value of its count 0 and of each further count. Empty if the values are stored as they are."""
    if text := str(header.parameters.get("BandQuantification", "")):
        nodes = list(ElementTree.fromstring(text))
    elif (text := str(header.parameters.get("Quantification", ""))).startswith("<"):  # older files have one for all
        root = ElementTree.fromstring(text)
        nodes = header.bands * [next(node for node in root.iter() if "Q" in node.attrib or node.findtext("Q"))]
    else:
        return []
    steps = []
    for node in nodes:
        bits, lowest, highest = (float(node.get(key) or node.findtext(key, "")) for key in ("Q", "Q_Min", "Q_Max"))
        steps.append((lowest, (highest - lowest) / (2**bits - 1)))
    return steps


def _wavelengths(header: _Header) -> tuple[float, ...] | None:
    """Bands under different filters or lights can share a wavelength, which then names none of them."""
    stated = np.atleast_1d(header.parameters.get("BandWaveLength", ())).astype(float).round(3).tolist()
    return in_nanometres(stated, "nm") if len(set(stated)) == header.bands else None
