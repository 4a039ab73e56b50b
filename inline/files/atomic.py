"""Writing a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from inline.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. Unless the block fails, it is flushed to disk and renamed to `path`.

    The folder is made if it is missing.
    """
    try:
        target = Path(os.path.realpath(path))
        if target.exists() and not target.is_file():
            raise UserError(f"{path} is a folder or a device. Give the name of a file to write.")
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".{uuid.uuid4().hex}{path.suffix}")
        try:
            yield temporary
            _sync(temporary)
            if target.exists():
                _copy_the_rights(target, temporary)
            temporary.replace(target)
            _sync(target.parent)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"{path} cannot be written: {error.strerror or error}. "
            "Check the folder, its permissions and the free space."
        ) from error


def check_page_name(path: Path | None) -> None:
    """So that a slip cannot cost an input, or a station one of its files."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{path} is no name for a page. End it in .html.")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


@contextmanager
def restored_on_failure(*paths: Path) -> Iterator[None]:
    """If the block fails, put these files back as they were. It must change them only through `replacing`."""
    before = {path: _contents(path) for path in paths}
    try:
        yield
    except BaseException:
        for path, contents in before.items():
            if contents is None:
                path.unlink(missing_ok=True)
            elif _contents(path) != contents:
                with replacing(path) as temporary:
                    temporary.write_bytes(contents)
        raise


def _copy_the_rights(source: Path, target: Path) -> None:
    """The owner too, or a command that root runs would lock the service out of its own file."""
    shutil.copymode(source, target)
    with suppress(OSError):  # others may not, and some file systems cannot
        os.chown(target, source.stat().st_uid, source.stat().st_gid)


def _contents(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
