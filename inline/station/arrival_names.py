"""What a result may say of a file in the watched folder: neither the station's paths, nor the name of a person."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from inline.errors import UserError
from inline.files.reading import files_under
from models.core.sources import SourceKind

MARK_DIGITS = 6


class ArrivalNames:
    def __init__(self, path: Path, kind: SourceKind) -> None:
        self._path = path
        self._without_names: Callable[[str], str] = str
        if kind == "volume":
            from inline.files.scan_names import names_under, without_names

            names = names_under(path)
            self._without_names = lambda text: without_names(text, names)
        self.part_id = self._shown(path.name if path.is_dir() else path.stem)

    def in_words(self, error: UserError) -> str:
        """The readers' messages name files by their paths."""
        words = str(error).rstrip(".")
        with suppress(UserError):
            for file in files_under(self._path):
                for spelled in (str(file), os.path.relpath(file, self._path), file.name):
                    words = words.replace(spelled, self._shown(file.name)) if spelled != "." else words
        return words.replace(str(self._path), self.part_id)

    def _shown(self, name: str) -> str:
        """One that is changed gets a mark, or names that differ only in what is left out would give one id."""
        shown = self._without_names(name.encode(errors="replace").decode())
        return shown if shown == name else f"{shown}~{hashlib.sha256(os.fsencode(name)).hexdigest()[:MARK_DIGITS]}"
