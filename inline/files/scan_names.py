"""Keeps people's names out of results. A scanner often calls a scan's folder and files after the patient or owner."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import permutations
from pathlib import Path

from inline.errors import UserError
from inline.files.dicom_frames import is_dicom, names_in
from inline.files.reading import files_under

WORD = re.compile(r"[^\W\d_]+")
ALIKE = 0.75  # as Müller and Mueller are


def names_under(path: Path) -> set[str] | None:
    """The words of all names in its headers, also two run together. None if there is no header to tell."""
    headers = []
    with suppress(UserError, OSError):
        for file in files_under(path):
            with suppress(UserError, OSError):
                headers += [names_in(file)] if is_dicom(file) else []
    if not headers:
        return None
    names = {tuple(map(_plain, WORD.findall(name))) for own in headers for name in own}
    words = {word for name in names for word in name if len(word) > 1 or not word.isascii()}
    return words | {one + other for name in names for one, other in permutations(name, 2)}


def without_names(text: str, names: Collection[str] | None) -> str:
    """Where the names are not known, no word is kept."""

    def unless_a_name(word: re.Match[str]) -> str:
        return "" if names is None or any(_may_be(_plain(word[0]), name) for name in names) else word[0]

    composed = unicodedata.normalize("NFC", text)
    kept = WORD.sub(unless_a_name, composed)
    return text if kept == composed else kept.strip(" _-^,.")


def _may_be(word: str, name: str) -> bool:
    """Also run together with another, or cut short."""
    is_long_enough = min(len(word), len(name)) > 2 or not name.isascii()
    is_within = is_long_enough and (name in word or name.startswith(word))
    return is_within or SequenceMatcher(a=word, b=name).ratio() >= ALIKE


def _plain(word: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", word.casefold()) if letter.isalpha())
