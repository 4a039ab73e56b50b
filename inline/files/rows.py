"""Which rows of a table are no measurements: units, limits, repeated headers and summaries."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from inline.domain.names import folded
from inline.files.numerals import is_missing, readings
from inline.files.tables import Table

Row = dict[str, str]  # by column

_UNIT = re.compile(r"[(\[]\D.*[)\]]|[^#]*[%°].*|([kcmnuµ]?[glms][23²³]?|pp[mb]|px|h|min|cfu|pcs)(/\w+)?|-")
_SUMMARY = re.compile(
    r"((grand|sub) ?)?(totals?|sum|mean( value)?|average|avg|median|minimum|maximum|std|stdev|std\.? ?dev"
    r"|standard deviation|summe|gesamt|mittelwert|moyenne|promedio)[.:]?"
)
_LIMIT = re.compile(r"([ul][sc]l|(upper|lower)( spec| control)? limit|target|nominal)[.:]?")
# These could be an operator or a class, so the numbers must bear them out.
_SHORT_SUMMARIES: dict[str, Callable[[list[float]], float]] = {
    "min": min,
    "max": max,
    "count": len,
    "n": len,
    "sd": lambda values: float(np.std(values, ddof=1)),
}
LEAST_ROWS_SUMMED = 3


def data_rows(table: Table, numeric: Sequence[str]) -> tuple[Table, list[str]]:
    """The table without its other rows, and a note on each of those and on other sheets."""
    rows = [dict(zip(table.columns, cells, strict=True)) for cells in zip(*table.cells.values(), strict=True)]
    left_out: dict[int, str] = {}  # why, by the row's place
    words = [folded(_first_cell(row)) for row in rows]
    for place, (row, word) in enumerate(zip(rows, words, strict=True)):
        if all(folded(text) == name for name, text in row.items()):
            left_out[place] = "repeats the header"
        elif place == 0 and _is_units(row, numeric):
            left_out[place] = "holds units"
        elif _SUMMARY.fullmatch(word) and ("total" in word or words.count(word) == 1):  # many would be a class
            left_out[place] = "sums up other rows"
        elif _LIMIT.fullmatch(word) and words.count(word) == 1:
            left_out[place] = "holds limits"
    kept = [place for place in range(len(rows)) if place not in left_out]
    # Such summaries stand at the end, below the rows that they are about.
    start = len(kept)
    while start and words[kept[start - 1]].rstrip(".:") in _SHORT_SUMMARIES:
        start -= 1
    above = [rows[place] for place in kept[:start]]
    for place in kept[start:]:
        if _agreeing_columns(rows[place], above, numeric, _SHORT_SUMMARIES[words[place].rstrip(".:")]):
            left_out[place] = "sums up other rows"
    if above and _is_a_bare_sum(above[-1], above[:-1], numeric):
        left_out[kept[start - 1]] = "sums up other rows"
    if len(left_out) == len(rows):
        return table, list(table.notes)

    kept = [place for place in kept if place not in left_out]
    cells = {name: [column[place] for place in kept] for name, column in table.cells.items()}
    notes = [
        f"line {table.lines[place]} {why}: {_first_cell(rows[place])!r}" for place, why in sorted(left_out.items())
    ]
    return replace(table, cells=cells, lines=[table.lines[place] for place in kept]), [*notes, *table.notes]


def _first_cell(row: Row) -> str:
    return next(filter(None, row.values()), "")


def _is_units(row: Row, numeric: Sequence[str]) -> bool:
    filled = [row[name] for name in numeric if not is_missing(row[name])]
    return bool(filled) and all(_UNIT.fullmatch(text.lower()) and not re.match(r"\W*\d", text) for text in filled)


def _is_a_bare_sum(row: Row, above: list[Row], numeric: Sequence[str]) -> bool:
    """A spike can equal the sum before it by chance. So it must lack the others' name, or add up in several columns."""
    texts = [name for name in row if name not in numeric]
    if any(row[name] for name in texts):
        return False
    lacks_a_name = any(all(other[name] for other in above) for name in texts)
    return _agreeing_columns(row, above, numeric, sum) >= (1 if lacks_a_name else 2)


def _agreeing_columns(
    row: Row, above: list[Row], numeric: Sequence[str], summary: Callable[[list[float]], float]
) -> int:
    """In how many varying columns the row holds that summary of the rows above. 0 if in any it does not."""
    agreeing = 0
    for name in numeric:
        values = [min(found.values()) for other in above if (found := readings(other[name]))]
        if (own := readings(row[name])) and len(values) >= LEAST_ROWS_SUMMED:
            last_digit = 10.0 ** -len(re.split("[.,]", row[name] + ".")[1])  # it may be rounded
            if abs(min(own.values()) - summary(values)) > 0.51 * last_digit + 1e-4 * abs(summary(values)):
                return 0
            agreeing += len(set(values)) > 1
    return agreeing
