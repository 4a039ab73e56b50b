"""Text and TOML files that people edit."""

import tomllib
from pathlib import Path
from typing import Any

from inline.errors import UserError
from inline.files.reading import reading


def read_text(path: Path) -> str:
    with reading(path):
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{path} is not valid TOML: {error}. Put text, and names with spaces, in quotes; write 2.5, not 2,5; "
            "and true, not True."
        ) from None
