"""What all readers of users' files share: plain errors, and folders without their clutter."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inline.domain.names import folded
from inline.errors import UserError
from models.core.errors import ModelError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong while `path` is decoded into a message about that file."""
    try:
        if not path.is_dir() and path.stat().st_size == 0:
            raise UserError(f"{path} is empty. Copy or save it again.")
        with warnings.catch_warnings(action="ignore"):
            yield
    except UserError:
        raise
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UserError(f"{path} does not exist. Check the path.") from error
    except IsADirectoryError as error:
        raise UserError(f"{path} is a folder. Give the path of a file.") from error
    except PermissionError as error:
        raise UserError(f"{path} may not be read by this user. Check its permissions.") from error
    except MemoryError as error:
        raise UserError(f"{path} does not fit in the free memory. Crop or split it.") from error
    except Exception as error:  # Decoders answer broken bytes with every kind of exception.
        raise damaged(path) from error


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Name the file in errors that do not."""
    try:
        yield
    except (UserError, ModelError) as error:
        raise UserError(str(error) if str(path) in str(error) else f"{path}: {error}") from None


def damaged(path: Path) -> UserError:
    return UserError(f"{path} is truncated, damaged or not what its name says. Copy or export it again.")


def truncated(path: Path, size: int, needed: int) -> UserError:
    return UserError(
        f"{path} is truncated: it has {size:,} bytes and needs at least {needed:,}. Copy or export it again."
    )


def entries(folder: Path) -> list[Path]:
    """What a folder holds, without what operating systems leave there, and with 2 before 10."""

    def natural(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"(\d+)", folded(path.stem))
        return [int(part) if part.isdecimal() else part for part in parts], path.name

    with reading(folder):
        return sorted((path for path in folder.iterdir() if not path.name.startswith((".", "__", "@"))), key=natural)


def files_under(path: Path) -> list[Path]:
    """The file itself, or all in a folder and its subfolders. Links to folders are not followed."""
    if not path.is_dir():
        return [path]
    inside = (entry for entry in entries(path) if entry.is_file() or (entry.is_dir() and not entry.is_symlink()))
    return [file for entry in inside for file in files_under(entry)]
