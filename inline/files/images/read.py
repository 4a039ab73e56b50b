"""Reads an image by its kind of file, and names and picks its bands."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from inline.domain.names import listing
from inline.errors import UserError
from inline.files.images.arrays import read_mat, read_npy
from inline.files.images.envi import DATA_SUFFIXES, header_of, read_envi
from inline.files.images.hips import read_hips
from inline.files.images.pictures import read_picture
from inline.files.images.raster import Image, check_size, in_nanometres, stated_wavelength, wavelengths_in
from inline.files.images.tiff import read_tiff
from inline.files.reading import entries, reading

BAND_TOLERANCE_NM = 5.0  # Half the width of a usual band-pass filter.

_PICTURES = (".png", ".jpg", ".jpeg", ".bmp")
_TIFFS = (".tif", ".tiff")


def read_image(path: Path, wavelengths_nm: Sequence[float] | None = None) -> Image:
    """Read a file, or a folder with one image a band. `wavelengths_nm` names its bands, in their order."""
    with reading(path):
        bands = None if wavelengths_nm is None else len(wavelengths_nm)
        image = _read_folder(path) if path.is_dir() else _read_file(path, bands)
        image = replace(image, data=np.ascontiguousarray(image.data, image.data.dtype.newbyteorder("=")))
    return image if wavelengths_nm is None else with_wavelengths(path, image, wavelengths_nm)


def select_bands(image: Image, wavelengths_nm: Sequence[float]) -> Image:
    """The band nearest to each wanted wavelength, in the wanted order. Errors do not name the file."""
    own = image.wavelengths_nm
    if own is None:
        raise UserError(
            f"The image does not state its wavelengths, so {listing(wavelengths_nm)} nm cannot be picked. "
            f"Give those of its {len(image.data)} bands with --wavelengths."
        )
    picks = nearest_bands("The image", own, wavelengths_nm)
    return replace(image, data=image.data[picks], wavelengths_nm=tuple(own[pick] for pick in picks))


def nearest_bands(whose: Path | str, own_nm: Sequence[float], wanted_nm: Sequence[float]) -> list[int]:
    distances = np.abs(np.subtract.outer(wanted_nm, own_nm))
    missing = [nm for nm, row in zip(wanted_nm, distances, strict=True) if not row.min() <= BAND_TOLERANCE_NM]
    if missing:
        raise UserError(
            f"{whose} has no band within {BAND_TOLERANCE_NM:g} nm of {listing(missing)} nm; it has "
            f"{listing(own_nm)} nm. Pick from those, or use a file with the wanted bands."
        )
    picks: list[int] = distances.argmin(axis=1).tolist()
    if shared := [nm for nm, pick in zip(wanted_nm, picks, strict=True) if picks.count(pick) > 1]:
        raise UserError(f"{listing(shared)} nm would pick the same band twice. Ask for each band once.")
    return picks


def image_files(folder: Path) -> list[Path]:
    """The images in a folder, in natural order. An ENVI pair counts once, by its header."""
    return [path for path in entries(folder) if is_an_image(path) and not path.is_dir()]


def is_an_image(path: Path) -> bool:
    return path.suffix.lower() in (*_PICTURES, *_TIFFS, ".npy", ".mat", ".hdr", ".hips")


def _read_file(path: Path, bands: int | None) -> Image:
    suffix = path.suffix.lower()
    if suffix in _TIFFS:
        return read_tiff(path)
    if suffix in _PICTURES:
        return read_picture(path)
    if suffix == ".npy":
        return read_npy(path, bands)
    if suffix == ".mat":
        return read_mat(path, bands)
    if suffix == ".hdr":
        return read_envi(path)
    if suffix == ".hips":
        return read_hips(path)
    if header := header_of(path):
        return read_envi(header, path)
    if suffix in DATA_SUFFIXES:
        raise UserError(f"{path} has no ENVI header. Put {path.stem}.hdr beside it, or export it as TIFF.")
    raise UserError(f"{path}: {suffix} images are not supported. Export it as TIFF or ENVI.")


def _read_folder(folder: Path) -> Image:
    files, wavelengths = _band_files(folder)
    first = _read_band(files[0])
    check_size(folder, len(files), first.shape[0], first.shape[1], first.dtype)
    data = np.empty((len(files), *first.shape), first.dtype)
    for index, file in enumerate(files):
        band = _read_band(file) if index else first
        if (band.shape, band.dtype) != (first.shape, first.dtype):
            raise UserError(
                f"{file} has {_size_and_type(band)}, but {files[0].name} has {_size_and_type(first)}. "
                "Export all bands alike."
            )
        data[index] = band
    return Image(data, wavelengths)


def _size_and_type(band: np.ndarray) -> str:
    return f"{band.shape[1]} x {band.shape[0]} pixels of {band.dtype}"


def _band_files(folder: Path) -> tuple[list[Path], tuple[float, ...] | None]:
    """A folder's images in the order of their bands, and their wavelengths if the names give them."""
    files = image_files(folder)
    if not files:
        raise UserError(f"{folder} holds no images. Give an image, or a folder with one image for each band.")
    wavelengths = wavelengths_in([file.stem for file in files])
    if wavelengths is None:
        numbered = [file.stem for file in files if any(map(str.isdigit, file.stem))]
        named = numbered if wavelengths_in(numbered) else list(filter(stated_wavelength, numbered))
        if named:
            strays = [file.name for file in files if file.stem not in named]
            raise UserError(
                f"{folder}: {listing(strays)} has no wavelength in its name, unlike the other images. "
                "Rename it, or move it out of the folder."
            )
        return files, None
    if twins := [file.name for file, nm in zip(files, wavelengths, strict=True) if wavelengths.count(nm) > 1]:
        raise UserError(f"{folder}: {listing(twins)} share a wavelength. Keep one image for each band.")
    return [files[index] for index in np.argsort(wavelengths)], tuple(sorted(wavelengths))


def _read_band(file: Path) -> np.ndarray:
    data = read_image(file).data
    band: np.ndarray = data[0]
    is_grey_saved_as_rgb = len(data) == 3 and (data == band).all()
    if len(data) > 1 and not is_grey_saved_as_rgb:
        raise UserError(
            f"{file} has {len(data)} bands, but a folder is read as one image with a file for each band. "
            "Give the files one by one, or move this one out."
        )
    return band


def with_wavelengths(path: Path | str, image: Image, wavelengths_nm: Sequence[float]) -> Image:
    return replace(image, wavelengths_nm=given_wavelengths(path, len(image.data), image.wavelengths_nm, wavelengths_nm))


def given_wavelengths(
    path: Path | str, bands: int, own_nm: tuple[float, ...] | None, given_nm: Sequence[float]
) -> tuple[float, ...]:
    """A file's own wavelengths are kept, and those that the user gives must agree with them."""
    given = tuple(float(nm) for nm in given_nm)
    if len(given) != bands:
        raise UserError(
            f"{path} has {bands} bands, but {len(given)} wavelengths were given. "
            "Give one for each band, in the file's order."
        )
    if len(set(given)) < len(given) or in_nanometres(given, "nm") is None:
        raise UserError(f"{path}: the wavelengths {listing(given)} must be positive and distinct. Mend the list.")
    for band, (own, nm) in enumerate(zip(own_nm or given, given, strict=True), 1):
        if abs(own - nm) > BAND_TOLERANCE_NM:
            raise UserError(
                f"{path} says that band {band} is {own:g} nm, but {nm:g} nm was given. "
                "Leave out --wavelengths, or use a file with those bands."
            )
    return own_nm or given
