"""NumPy and MATLAB files: bare arrays, which do not say where their bands are."""

import math
from pathlib import Path

import numpy as np

from inline.domain.names import listing
from inline.errors import UserError
from inline.files.images.raster import Image, check_size
from inline.files.reading import damaged, truncated


def read_npy(path: Path, bands: int | None) -> Image:
    with path.open("rb") as file:
        npy = np.lib.format
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        needed = file.tell() + math.prod(shape) * dtype.itemsize
    order = _axis_order(path, shape, dtype, bands)
    if (size := path.stat().st_size) < needed:
        raise truncated(path, size, needed)
    return Image(np.atleast_3d(np.load(path, allow_pickle=False)).transpose(order))


def read_mat(path: Path, bands: int | None) -> Image:
    from scipy.io import loadmat, whosmat

    try:
        variables = whosmat(path, appendmat=False)
    except NotImplementedError:
        raise UserError(f"{path} is a MATLAB 7.3 file. Save it again with `save(..., '-v7')`.") from None
    if not variables:
        raise damaged(path)
    numeric = [(name, shape, kind) for name, shape, kind in variables if kind in ("single", "double") or "int" in kind]
    cubes = [(name, shape, kind) for name, shape, kind in numeric if len(shape) > 2]
    if not cubes:  # A matrix will do as a cube of one band, but a vector or a scalar will not.
        cubes = [(name, shape, kind) for name, shape, kind in numeric if min(shape) > 1]
    if len(cubes) != 1:
        names = listing([name for name, _, _ in variables])
        raise UserError(f"{path} holds {len(cubes)} cubes among its variables ({names}). Save one cube alone.")
    name, shape, kind = cubes[0]
    order = _axis_order(path, shape, np.dtype(kind), bands)
    values = loadmat(path, appendmat=False, variable_names=[name])[name]
    # MATLAB stores whole-numbered doubles in the smallest type that holds them.
    return Image(np.atleast_3d(values.astype(kind, casting="same_kind", copy=False)).transpose(order))


def image_of_array(name: str, values: np.ndarray, bands: int | None) -> Image:
    order = _axis_order(name, values.shape, values.dtype, bands)
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        raise UserError(f"{name} is masked, and its mask would be lost. Give floats, with NaN where it is masked.")
    return Image(np.ascontiguousarray(np.atleast_3d(values).transpose(order), values.dtype.newbyteorder("=")))


def _axis_order(path: Path | str, shape: tuple[int, ...], dtype: np.dtype, bands: int | None) -> tuple[int, ...]:
    """The transposition to (band, y, x) of an array whose bands come first or last. Also checks its size."""
    if len(shape) not in (2, 3):
        raise UserError(f"{path} holds an array of shape {shape}, not one cube. Save it as (band, y, x).")
    first, middle, last = (*shape, 1)[:3]
    # Each clue says whether the bands could come first, and whether last. The first to allow only one decides.
    clues = [
        (False, len(shape) == 2),  # a single plane
        (first == bands, last == bands),  # as many as the given wavelengths
        (2 * first < min(middle, last), 2 * last < min(first, middle)),  # far fewer bands than rows and columns
        (middle == last, first == middle),  # a square image
    ]
    bands_first = next((at_start for at_start, at_end in clues if at_start != at_end), None)
    sizes = (first, middle, last) if bands_first else (last, first, middle)
    check_size(path, *sizes, dtype)
    if bands_first is None:
        raise UserError(
            f"{path} has the shape {shape}, so its bands could come first or last. "
            "Give --wavelengths, one for each band, or save it as TIFF or ENVI."
        )
    return (0, 1, 2) if bands_first else (2, 0, 1)
