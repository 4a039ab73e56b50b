"""Arguments as scripts give them, in the forms that the command line hands on."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from inline.errors import UserError
from inline.files.atomic import check_page_name

File = str | PathLike[str]


def path_of(file: File) -> Path:
    if not isinstance(file, str | PathLike):
        raise UserError(f"The path of a file or a folder is needed here, and this is a {type(file).__name__}.")
    return Path(file).expanduser()  # as a shell would have


def optional_path(file: File | None) -> Path | None:
    return None if file is None else path_of(file)


def page_path(file: File) -> Path:
    check_page_name(path := path_of(file))
    return path


def globs(features: str | Sequence[object] | None) -> str | None:
    return features if features is None or isinstance(features, str) else ",".join(map(str, features))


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
