"""TIFF: bands as pages or as samples, with the wavelengths of OME, ImageJ, GDAL or our own writer."""

import logging
import math
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from inline.domain.names import listing
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.images.orientation import UPRIGHT
from inline.files.images.raster import Image, check_size, in_nanometres, wavelengths_in
from inline.files.reading import damaged, truncated

_complaints: ContextVar[list[logging.LogRecord]] = ContextVar("complaints")


def _collect(record: logging.LogRecord) -> bool:
    """tifffile logs a broken page or tag and reads on without it. Keep those records for `read_tiff`."""
    complaints = _complaints.get(None)
    if complaints is None:  # Not inside `read_tiff`, so the record is logged as usual.
        return True
    complaints.append(record)
    return False


tifffile.logger().addFilter(_collect)


def checked_tiff_name(path: Path) -> Path:
    if path.suffix.lower() not in (".tif", ".tiff"):
        raise UserError(f"A cube is written as TIFF. Name it {path.with_suffix('.tif')}.")
    return path


def write_image(path: Path, image: Image) -> None:
    """Write one uncompressed page a band, with the wavelengths and the scale in the description."""
    wavelengths = None if image.wavelengths_nm is None else [float(nm) for nm in image.wavelengths_nm]
    scale = None if image.mm_per_px is None else float(image.mm_per_px)
    ours = {"wavelengths_nm": wavelengths, "mm_per_px": scale} | ({} if image.white == 1 else {"white": image.white})
    with replacing(path) as temporary:
        tifffile.imwrite(
            temporary,
            image.data,
            photometric="minisblack",
            ome=False,
            metadata={"axes": "CYX", "inline": ours},
            resolution=(10 / scale, 10 / scale) if scale else None,  # pixels a centimetre
            resolutionunit="centimeter" if scale else None,
        )


def read_tiff(path: Path) -> Image:
    complaints: list[logging.LogRecord] = []
    token = _complaints.set(complaints)
    try:
        with tifffile.TiffFile(path) as tiff:
            _check_whole(path, tiff)
            data = _read_bands(path, tiff)
            ours = (tiff.shaped_metadata or [{}])[0].get("inline", {})
            wavelengths = ours.get("wavelengths_nm") or _wavelengths(tiff) or ()
            promised_pages = (tiff.imagej_metadata or {}).get("images", 1)
            orientation = int(tiff.pages.first.tags.valueof("Orientation", UPRIGHT))
            first_column = _first_column(tiff.pages.first)
    finally:
        _complaints.reset(token)
    if len(data) < promised_pages or any(record.levelno >= logging.ERROR for record in complaints):
        raise damaged(path)
    wavelengths_nm = tuple(wavelengths) if len(wavelengths) == len(data) else None
    return Image(data, wavelengths_nm, ours.get("mm_per_px"), orientation, ours.get("white", 1.0), first_column)


def _first_column(page: tifffile.TiffPage) -> int | None:
    """Programs that treat a scan as a map count in pixels, and its tie point then says where a crop began."""
    scale, tie_point = page.tags.valueof("ModelPixelScaleTag"), page.tags.valueof("ModelTiepointTag")
    if not (scale and tie_point and scale[0] == 1):
        return None
    in_the_file, on_the_map = tie_point[0], tie_point[3]
    return round(float(on_the_map - in_the_file))


def _check_whole(path: Path, tiff: tifffile.TiffFile) -> None:
    """The chain of pages must end in a zero, and each page's pixels must lie inside the file."""
    file = tiff.filehandle
    first = tiff.pages.first
    check_size(path, len(tiff.pages), first.imagelength, first.imagewidth, np.dtype("u1"))
    # Without its cache, tifffile looks at a few pages only, and decodes the others as if they were stored alike.
    tiff.pages.cache = True
    for page in tiff.pages:
        end = max(offset + length for offset, length in zip(page.dataoffsets, page.databytecounts, strict=True))
        if end > file.size:
            raise truncated(path, file.size, end)
    file.seek(tiff.pages.next_page_offset or 0)
    if file.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise damaged(path)


def _stack(path: Path, tiff: tifffile.TiffFile) -> list[tifffile.TiffPageSeries]:
    """The series that hold the bands. A writer that adds page after page makes each a series of its own."""
    pages = [page for page in tiff.pages if not page.aspage().is_reduced]
    is_described = tiff.is_shaped or tiff.is_ome or tiff.is_imagej
    if not is_described and _differ_only_in_storage(pages):
        # tifffile would group them by compression, and lose their order.
        return [tifffile.TiffPageSeries([page]) for page in pages]
    _check_no_page_is_missing(path, tiff)
    return [series for series in tiff.series if not series.keyframe.is_reduced] or list(tiff.series)


def _differ_only_in_storage(pages: list[tifffile.TiffPage | tifffile.TiffFrame]) -> bool:
    is_one_kind = len({(page.shape, page.dtype) for page in pages}) == 1
    return is_one_kind and len({page.hash for page in pages}) > 1


def _check_no_page_is_missing(path: Path, tiff: tifffile.TiffFile) -> None:
    """Only a description can promise pages that are not there."""
    if any(page is None for series in tiff.series for page in series):
        raise UserError(f"{path} is truncated or one file of a set: pages are missing. Export it as one file.")


def _check_one_kind(path: Path, stack: list[tifffile.TiffPageSeries]) -> None:
    if len({(series.shape, series.dtype) for series in stack}) > 1:
        kinds = [f"{' x '.join(map(str, series.shape))} {series.dtype}" for series in stack]
        raise UserError(f"{path} has pages of different kinds ({listing(kinds, 4)}). Export only the bands.")
    if len({page.aspage().photometric for series in stack for page in series if page is not None}) > 1:
        raise UserError(f"{path} mixes grey pages with colour or inverted ones. Export only the bands.")


def _read_bands(path: Path, tiff: tifffile.TiffFile) -> np.ndarray:
    """The pixels as (band, y, x)."""
    stack = _stack(path, tiff)
    first = stack[0]
    _check_one_kind(path, stack)
    shape = (len(stack), *first.shape)
    axes = "I" + first.axes  # tifffile's letters: I is a sequence, Q unknown, S a pixel's samples, T time
    if axes == "IQYX" and 2 * shape[3] < min(shape[1:3]):
        axes = "IYXS"  # tifffile stores a (y, x, band) array as one page a row.
    others = [(axis, size) for axis, size in zip(axes, shape, strict=True) if axis not in "YX" and size > 1]
    if frames := dict(others).get("T"):
        raise UserError(f"{path} is a time series of {frames} frames, not one cube. Export a single frame.")
    if len(others) > 1:
        raise UserError(f"{path} is a stack of {others[0][1]} images with several bands each. Export one of them.")
    y, x = axes.index("Y"), axes.index("X")
    bands = math.prod(size for _, size in others)
    check_size(path, bands, shape[y], shape[x], first.dtype)
    values = first.asarray() if len(stack) == 1 else np.stack([series.asarray() for series in stack])
    data = np.moveaxis(values.reshape(shape), (y, x), (-2, -1)).reshape(bands, shape[y], shape[x])
    # Writers mark any fourth band as alpha, so it is dropped only if it is opaque throughout.
    marked_as_alpha = any(first.keyframe.extrasamples) and data.dtype.kind == "u"
    if marked_as_alpha and data[-1].min() == np.iinfo(data.dtype).max:
        return data[:-1]
    return data


def _wavelengths(tiff: tifffile.TiffFile) -> tuple[float, ...] | None:
    try:
        if tiff.ome_metadata:
            return _ome_wavelengths(tiff.ome_metadata)
        if gdal := tiff.pages.first.tags.valueof("GDAL_METADATA"):
            return _gdal_wavelengths(gdal)
    except (ElementTree.ParseError, ValueError):
        return None
    labels: Any = (tiff.imagej_metadata or {}).get("Labels", [])
    return wavelengths_in([labels] if isinstance(labels, str) else labels)


def _ome_wavelengths(xml: str) -> tuple[float, ...] | None:
    channels = ElementTree.fromstring(xml).findall(".//{*}Channel")
    values = [float(channel.get("EmissionWavelength", 0)) for channel in channels]
    unit = channels[0].get("EmissionWavelengthUnit", "nm") if channels else ""
    return in_nanometres(values, unit) or wavelengths_in([channel.get("Name", "") for channel in channels])


def _gdal_wavelengths(xml: str) -> tuple[float, ...] | None:
    items = ElementTree.fromstring(xml).findall("Item[@sample]")
    items.sort(key=lambda item: int(item.attrib["sample"]))

    def texts(name: str) -> list[str]:
        return [item.text or "" for item in items if item.get("name", "").lower() == name]

    unit = next(iter(texts("wavelength_units")), "")
    values = [float(text) for text in texts("wavelength")]
    return in_nanometres(values, unit) or wavelengths_in(texts("description"))
