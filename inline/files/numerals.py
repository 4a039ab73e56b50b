"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}


def _spelling(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    """The pattern of a number. An apostrophe or a space may also separate its thousands."""
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands_mark}'\u2019\s]\d{{3}})+"
    with_whole_part = rf"(?:\d+|{grouped})(?:[{decimal_mark}]\d*)?"
    fraction_only = rf"[{decimal_mark}]\d+"
    exponent = r"[eE][+-]?\d+"
    return re.compile(rf"[+-]?(?:{with_whole_part}|{fraction_only})(?:{exponent})?")


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}  # by decimal mark


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that makes `text` a finite number: 1,5 has one, 1,500 has two."""
    text = text.replace("\N{MINUS SIGN}", "-").removesuffix("%").rstrip()  # shares are in per cent throughout
    if negative := re.fullmatch(r"\(([\d.,][^()]*)\)|([\d.,]+)-", text):  # as accountants write one
        text = f"-{negative[1] or negative[2]}"
    values = {}
    for mark, spelling in _SPELLINGS.items():
        if spelling.fullmatch(text):
            ungrouped = re.sub(rf"[^\deE+\-{mark}]", "", text)
            value = float(ungrouped.replace(mark, "."))
            if math.isfinite(value):
                values[mark] = value
    return values


def below(text: str) -> str | None:
    """The number in "<0.1", as a laboratory writes a value below what it can measure. "ND" and its like give 0."""
    if re.fullmatch(r"n\.?[dn]\.?|bdl|blq|bql|not detected|<\s*(lod|loq|dl)", text.lower()):
        return "0"
    return _bound("<\u2264", text)


def above(text: str) -> str | None:
    """The number in ">300"."""
    return _bound(">\u2265", text)


def _bound(signs: str, text: str) -> str | None:
    match = re.fullmatch(rf"[{signs}]=?\s*(.+)", text)
    return match[1] if match and readings(match[1]) else None


def is_meant_as_a_number(text: str) -> bool:
    """Also one with a bound, a unit or a currency."""
    bare = re.sub(r"(?<=\d)\s*(°.?|\s[a-zµ/]{1,5}|[kcmnuµ]?[glm]|pp[mb])$", "", text.strip("$€£' "))
    return bool(readings(bare) or below(bare) or above(bare))


def proven_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks of those texts that can be read in one way only."""
    return {mark for values in map(readings, texts) if len(values) == 1 for mark in values}
