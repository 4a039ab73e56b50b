"""Arguments as scripts give them, in the forms that the command line hands on."""

from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from inline.errors import UserError

File = str | PathLike[str]


def path_of(file: File) -> Path:
    return Path(file).expanduser()  # as a shell would have


def numbers(name: str, values: ArrayLike) -> tuple[float, ...]:
    try:
        array = np.atleast_1d(np.asarray(values, float))
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim != 1 or not array.size or not np.isfinite(array).all():
        raise UserError(f"`{name}` is no list of numbers. Write it like [470, 540.5, 585].")
    return tuple(array.tolist())


def optional_numbers(name: str, values: ArrayLike | None) -> tuple[float, ...] | None:
    return None if values is None else numbers(name, values)
