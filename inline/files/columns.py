"""Which columns of a table are measurements. Whatever is left out is named, with the cell that decided it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np

from inline.domain.names import folded, listing
from inline.errors import UserError
from inline.files.numerals import is_meant_as_a_number, is_missing, readings
from inline.files.rows import data_rows
from inline.files.tables import Table

_THINGS = "row|sample|box|part|item|case|order|lot|batch|serial"
_CODES = r".*[ _.-](id|nr\.?|code)|operator|ean|gtin|barcode"
_IDS = re.compile(rf"(({_THINGS})[ _.-]?)?(id|no\.?|nr\.?|number|#|seq|index)|{_THINGS}|{_CODES}|unnamed: \d+")
_COMPACT_DATE = re.compile(r"20\d\d(0[1-9]|1[0-2])[0-3]\d")
_TIMES = re.compile(r"(.*[ _.-])?date|time|datetime|timestamp|year|month|week|day|hour|shift|line")
MOST_WORDS = 2
LEAST_ROWS_TO_RISE = 10  # fewer can be in order by chance


@dataclass(frozen=True)
class Selection:
    table: Table  # without the rows that are no measurements
    used: list[str]
    left_out: list[str] = field(default_factory=list)  # each column or row, with why


def select(table: Table, candidates: Sequence[str], globs: str | None = None, in_time_order: bool = False) -> Selection:
    """The columns that `globs` name, or else those that hold measurements.

    A table that is `in_time_order` may also have clocks among its numbers.
    """
    if globs:
        used = matching(table, list(candidates), globs)
        others = [name for name in candidates if name not in used]
        left_out = [f"{listing(others)}: not in --features"] if others else []
    else:
        used = [name for name in candidates if is_numeric(table.texts(name)) or has_words_for_values(table.texts(name))]
        left_out = [_why_it_is_text(table, name) for name in candidates if name not in used]
    table, rows_left_out = data_rows(table, used)
    if not globs:
        labels = {name: why for name in used if (why := _why_it_labels_the_rows(table, name, in_time_order))}
        if len(labels) < len(used):
            used = [name for name in used if name not in labels]
            left_out += labels.values()
    return Selection(table, used, [*left_out, *rows_left_out])


def matching(table: Table, names: list[str], globs: str) -> list[str]:
    """The names that match any of the comma-separated globs. A name in full matches itself, whatever it contains."""
    patterns = [globs] if folded(globs) in names else globs.split(",")
    matched: set[str] = set()
    for glob in map(folded, patterns):
        found = [glob] if glob in names else [name for name in names if fnmatchcase(name, glob)]
        if not found:
            raise UserError(f"{table.path}: `{glob}` matches none of {listing(names)}. Mend --features.")
        matched.update(found)
    return [name for name in names if name in matched]


def is_numeric(texts: list[str]) -> bool:
    """Whether at least half of the filled cells are meant as numbers.

    Half is enough, so that a typo, a unit or a "<0.1" is reported and does not drop the column.
    """
    present = [text for text in texts if not is_missing(text)]
    return bool(present) and sum(map(is_meant_as_a_number, present)) >= len(present) / 2


def has_words_for_values(texts: list[str]) -> bool:
    """Whether a column of measured numbers mostly has a word in their place, such as "negative" or "pending"."""
    words = {folded(text) for text in texts if not (is_missing(text) or is_meant_as_a_number(text))}
    has_fractions = any(value % 1 for text in texts for value in readings(text).values())  # which no code has
    return has_fractions and len(words) <= MOST_WORDS


def _why_it_is_text(table: Table, name: str) -> str:
    cells = zip(table.lines, table.texts(name), strict=True)
    first = next(((line, text) for line, text in cells if not (is_missing(text) or readings(text))), None)
    return f"`{name}` is mostly text, first on line {first[0]}: {first[1]!r}" if first else f"`{name}` is blank"


def _why_it_labels_the_rows(table: Table, name: str, in_time_order: bool) -> str | None:
    texts = table.texts(name)
    start = f"from {texts[0]!r} on line {table.lines[0]}"
    if _IDS.fullmatch(name) or _TIMES.fullmatch(name):
        return f"`{name}` is named like an id or a time, {start}"
    if all(_COMPACT_DATE.fullmatch(text) for text in texts):
        return f"`{name}` holds dates, {start}"
    values = np.array([min(readings(text).values(), default=np.nan) for text in texts])
    steps = np.diff(values)
    if len(values) < LEAST_ROWS_TO_RISE or not steps.any():
        return None
    if (np.abs(steps) == 1).all() and not np.ptp(steps):
        return f"`{name}` counts the rows, {start}"
    only_rises = (steps >= 0).all() and np.count_nonzero(steps) > len(steps) / 2
    return f"`{name}` only ever rises, as a clock or a counter does, {start}" if in_time_order and only_rises else None
