"""ENVI: a text header beside a file of raw values."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from inline.domain.names import folded, listing
from inline.errors import UserError
from inline.files.images.raster import Image, check_size, in_nanometres
from inline.files.reading import entries, reading, truncated

DATA_SUFFIXES = ("", ".raw", ".img", ".dat", ".bin", ".bil", ".bip", ".bsq", ".cube")

_MAX_HEADER_BYTES = 2**22
_DTYPES = {
    "1": "u1",
    "2": "i2",
    "3": "i4",
    "4": "f4",
    "5": "f8",
    "12": "u2",
    "13": "u4",
    "14": "i8",
    "15": "u8",
}
_BYTE_ORDERS = {"0": "<", "1": ">"}
_AXES = {"bsq": "byx", "bil": "ybx", "bip": "yxb"}  # the order of band, y and x in the file, by interleave


def header_of(data: Path) -> Path | None:
    """The header beside `cube.raw`: `cube.raw.hdr` or `cube.hdr`."""
    names = (data.with_name(stem + end) for stem in (data.name, data.stem) for end in (".hdr", ".HDR"))
    return next((path for path in names if path.is_file()), None)


def read_envi(header: Path, data: Path | None = None) -> Image:
    # Nearly every camera is little-endian, and those are the writers that leave the byte order out.
    fields = {"byte order": "0", "header offset": "0"} | _read_fields(header)

    def refuse(key: str, allowed: str) -> UserError:
        found = f"has `{key} = {fields[key][:40]}`" if key in fields else f"lacks `{key}`"
        return UserError(f"{header} {found}. Set it to {allowed}.")

    def count(key: str) -> int:
        if not fields.get(key, "").isdecimal():
            raise refuse(key, "a whole number")
        return int(fields[key])

    def choice(key: str, options: dict[str, str]) -> str:
        if fields.get(key) not in options:
            raise refuse(key, f"the one of {listing(list(options))} that the data has")
        return options[fields[key]]

    def number(key: str, allowed: str, must_be_positive: bool = False) -> float | None:
        if key not in fields:
            return None
        with suppress(ValueError):
            value = float(fields[key].strip("{}\n "))
            if not must_be_positive or 0 < value < np.inf:
                return value
        raise refuse(key, allowed)

    scale = number("reflectance scale factor", "the value that stands for 100 %", must_be_positive=True)
    no_data = number("data ignore value", "a number")
    sizes = {"b": count("bands"), "y": count("lines"), "x": count("samples")}
    dtype = np.dtype(choice("byte order", _BYTE_ORDERS) + choice("data type", _DTYPES))
    axes = choice("interleave", _AXES)
    offset = count("header offset")
    check_size(header, sizes["b"], sizes["y"], sizes["x"], dtype)
    try:
        wavelengths = [float(word) for word in re.findall(r"[^\s,{}]+", fields.get("wavelength", ""))]
    except ValueError:
        raise refuse("wavelength", "a list of numbers") from None
    if wavelengths and len(wavelengths) != sizes["b"]:
        raise UserError(f"{header} lists {len(wavelengths)} wavelengths for {sizes['b']} bands. Mend the list.")

    data = data or _data_of(header)
    with reading(data):
        size = data.stat().st_size
        needed = offset + sizes["b"] * sizes["y"] * sizes["x"] * dtype.itemsize
        if size < needed:
            raise truncated(data, size, needed)
        if size > needed:
            raise UserError(
                f"{data} has {size:,} bytes, but {header.name} describes {needed:,}. "
                "Check its samples, lines, bands, data type and header offset."
            )
        values = np.fromfile(data, dtype, offset=offset).reshape([sizes[axis] for axis in axes])
    cube = values.transpose([axes.index(axis) for axis in "byx"])
    return Image(_as_meant(cube, scale, no_data), in_nanometres(wavelengths, fields.get("wavelength units", "")))


def _as_meant(stored: np.ndarray, scale: float | None, no_data: float | None) -> np.ndarray:
    """Scaled values become reflectance. A pixel without data becomes invalid: NaN, or an integer's top count."""
    is_float = stored.dtype.kind == "f"
    invalid = np.nan if is_float else np.iinfo(stored.dtype).max
    has_no_data = np.zeros(stored.shape, bool)
    if no_data is not None:
        with np.errstate(over="ignore"):  # the header may round the lowest float32 to beyond it
            has_no_data = stored == (stored.dtype.type(no_data) if is_float else no_data)
    if scale is None or scale == 1:  # some programs write 1 for raw counts
        stored[has_no_data] = invalid
        return stored
    reflectance = stored.astype(np.float32) / np.float32(scale)
    is_saturated = (stored == invalid) & (invalid > scale)
    reflectance[has_no_data | is_saturated] = np.nan
    return reflectance


def _read_fields(header: Path) -> dict[str, str]:
    with header.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.strip() for line in file.read(_MAX_HEADER_BYTES).lower().splitlines()]
    text = "\n".join(line for line in lines if line and not line.startswith(";"))
    if not text.startswith("envi"):
        raise UserError(f"{header} is no ENVI header: those are plain text that starts with ENVI. Export it again.")
    if text.rfind("{") > text.rfind("}"):
        raise UserError(f"{header} is truncated: its last list has no closing brace. Copy or export it again.")
    # `key = value`, where a value is the rest of the line, or a list in braces that may span lines.
    pairs = re.findall(r"^([^=\n]+)=[ \t]*(\n?\{[^{}]*\}|.*)", text, re.MULTILINE)
    return {folded(key): value.strip() for key, value in pairs}


def _data_of(header: Path) -> Path:
    names = {folded(header.stem + suffix) for suffix in DATA_SUFFIXES}
    found = [path for path in entries(header.parent) if folded(path.name) in names and path.is_file()]
    if not found:
        raise UserError(f"{header} is an ENVI header without its data file. Put {header.stem}.raw or .img beside it.")
    if len(found) > 1:
        raise UserError(f"{header} fits {listing([path.name for path in found])}. Give the data file in its place.")
    return found[0]
