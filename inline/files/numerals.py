"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}'\u2019\s]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that makes `text` a finite number: 1,5 has one, 1,500 has two."""
    text = text.replace("\N{MINUS SIGN}", "-")
    values = {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def proven_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks of those texts that can be read in one way only."""
    return {mark for values in map(readings, texts) if len(values) == 1 for mark in values}
