"""Tables as people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np

from inline.domain.names import folded, listing
from inline.errors import UserError
from inline.files import workbooks
from inline.files.atomic import replacing
from inline.files.numerals import is_missing, proven_marks, readings
from inline.files.reading import reading

MAX_TABLE_BYTES = 100 * 2**20
SUFFIXES = (".csv", ".tsv", ".txt", *workbooks.SUFFIXES)

_DELIMITERS = "\t;|,"  # Of two that fit equally well, the earlier is taken.
_ROWS_TO_GUESS_FROM = 50
_LAST_HEADER_ROW = 10
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@'])")  # the apostrophe that `spreadsheet_text` adds

Row = tuple[int, list[str]]  # A line number and the cells that start on it.


@dataclass(frozen=True)
class Table:
    path: Path
    cells: dict[str, list[str]]  # by column
    lines: list[int]  # where each row stands in the file
    delimiter: str
    notes: tuple[str, ...] = ()  # on what else the file holds

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, message: str) -> UserError:
        return UserError(f"{self.path}, line {self.lines[row]}: {message}")

    def texts(self, column: str) -> list[str]:
        if folded(column) not in self.cells:
            columns = "; ".join([listing(self.columns), *self.notes])
            raise UserError(f"{self.path} has no column `{column}`, only {columns}. Check the header.")
        return list(self.cells[folded(column)])

    def filled(self, column: str) -> list[str]:
        """The texts of a column that may have no blanks."""
        texts = self.texts(column)
        if "" in texts:
            raise self.error(texts.index(""), f"`{column}` is blank. Fill it in, or delete the row.")
        return texts

    def optional(self, chosen: str | None, default: str) -> str | None:
        """The column that the user chose, which must exist, or else the default one if it holds anything."""
        if chosen is None:
            return default if any(self.cells.get(default, ())) else None
        self.texts(chosen)
        return folded(chosen)

    def numbers(self, column: str) -> np.ndarray:
        """A column as float64, NaN where blank. The other cells tell whether 1,234 has a decimal comma."""
        texts = self.texts(column)
        marks: set[str] = set()
        numbers = np.full(len(texts), np.nan)
        for row, text in enumerate(texts):
            values = readings(text)
            is_ambiguous = len(set(values.values())) > 1
            if is_ambiguous:
                marks = marks or proven_marks(texts) or self._decimal_marks
                has_the_decimal_mark = len(marks) == 1 and min(marks) in text
                if not has_the_decimal_mark:
                    raise self.error(
                        row,
                        f"{text!r} in `{column}` could be {min(values.values(), key=abs):g} or "
                        f"{max(values.values(), key=abs):g}. Save without thousands separators, "
                        "or with a fourth decimal.",
                    )
                numbers[row] = values[min(marks)]
            elif values:
                numbers[row] = min(values.values())
            elif not is_missing(text):
                raise self.error(row, f"{text!r} in `{column}` is not a number. Write a plain number there.")
        if any(text.endswith("%") for text in texts):
            for row in np.flatnonzero((numbers > 0) & (numbers <= 1)).tolist():
                if not texts[row].endswith("%"):
                    words = f"{texts[row]} in `{column}` could be {numbers[row]:g} % or {100 * numbers[row]:g} %"
                    raise self.error(row, f"{words}. Write all of the column's cells alike.")
        return numbers

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that any cell of the table proves, or else the one that the delimiter suggests."""
        # Spreadsheets separate cells by semicolons where the comma is the decimal mark.
        suggested = "," if self.delimiter == ";" else "."
        return proven_marks(chain(*self.cells.values())) or {suggested}


def read_table(path: Path) -> Table:
    """A CSV file, or the first sheet of a workbook."""
    with reading(path):
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(f"{path} is too large: a table may have {MAX_TABLE_BYTES // 2**20} MiB. Split it.")
    return _read_workbook(path) if path.suffix.lower() in workbooks.SUFFIXES else _read_csv(path)


def _read_workbook(path: Path) -> Table:
    sheet, names = workbooks.read_first_sheet(path)
    rows = [(line, cells) for line, cells in enumerate(sheet, 1) if any(cells)]
    margin = min((next(place for place, cell in enumerate(cells) if cell) for _, cells in rows), default=0)
    table = _table(path, _without_title([(line, cells[margin:]) for line, cells in rows]), delimiter="\t")
    if path.suffix.lower() not in workbooks.SUFFIXES_WITH_FORMATS:
        _refuse_fractions_for_per_cent(table)
    first, *others = names
    return replace(table, notes=(f"only the sheet {first!r} is read, and not {listing(others)}",) if others else ())


def _refuse_fractions_for_per_cent(table: Table) -> None:
    for name, texts in table.cells.items():
        values = [value for text in texts for value in readings(text).values()]
        if re.search(r"%|pct|per ?cent", name) and any(values) and max(values) <= 1:
            raise UserError(
                f"{table.path}: `{name}` never exceeds 1, so {max(values):g} could mean {100 * max(values):g} %. "
                "Save the workbook as .xlsx, which tells."
            )


def _read_csv(path: Path) -> Table:
    text = _read_text(path)
    if declared := re.match(r'"?sep=(.)"?[,;\t]*$', text, re.IGNORECASE | re.MULTILINE):  # Excel's `sep=;` line
        text = text[declared.end() :]
        delimiter = declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda candidate: _fit(path, text, candidate))
    rows = _without_title(list(_rows(path, text, delimiter)))
    if rows and len(rows[0][1]) == 1 and delimiter == ",":  # In a single column, commas are decimal marks.
        rows = list(_rows(path, text, "\t"))
    return _table(path, rows, delimiter)


def _table(path: Path, rows: list[Row], delimiter: str) -> Table:
    if len(rows) < 2:
        raise UserError(f"{path} has no rows of data. It needs a header line and at least one row below it.")

    (header_line, header), *body = rows
    positions = {folded(name): position for position, name in enumerate(header) if name}
    name_counts = Counter(map(folded, header))
    if twins := [name for name, count in name_counts.items() if name and count > 1]:
        raise UserError(f"{path}, line {header_line}: the header has `{twins[0]}` twice. Name each column once.")
    width = max(positions.values()) + 1
    quoting = "" if delimiter == "\t" else f", and put quotes around values that contain {delimiter!r}"
    for line, cells in body:
        if any(cells[width:]):
            raise UserError(
                f"{path}, line {line} has more cells than the header on line {header_line} has names. "
                f"Name every column{quoting}."
            )
        cells += [""] * (width - len(cells))
    columns = {name: [cells[position] for _, cells in body] for name, position in positions.items()}
    return Table(path, columns, [line for line, _ in body], delimiter)


def _read_text(path: Path) -> str:
    with reading(path):
        try:
            return path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None


def _rows(path: Path, text: str, delimiter: str, *, strict: bool = True) -> Iterator[Row]:
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.")
    lines = (line.rstrip(" \n") + "\n" for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for raw_cells in reader:
            cells = [_FORMULA_GUARD.sub("", cell.strip()) for cell in raw_cells]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise UserError(f"{path}, line {line}: a quote is unmatched or stray. Mend it.") from None


def _fit(path: Path, text: str, delimiter: str) -> int:
    """How many of the first rows a delimiter splits into the same number of cells."""
    first_rows = islice(_rows(path, text, delimiter, strict=False), _ROWS_TO_GUESS_FROM)
    widths = Counter(len(cells) for _, cells in first_rows)
    return max((count for width, count in widths.items() if width > 1), default=0)


def _without_title(rows: list[Row]) -> list[Row]:
    """Drop the lone cells, and lines such as "Plant: North", that stand above a header of several names."""
    for start, (_, cells) in enumerate(rows[:_LAST_HEADER_ROW]):
        if any(cells[1:]) and not (cells[0].endswith(":") and not any(cells[2:])):
            is_header = not all(map(readings, cells))  # A row of numbers is data.
            return rows[start:] if is_header else rows
    return rows


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not run as a formula. `read_table` takes the apostrophe off again."""
    needs_guard = re.match(r"\s*[-=+@']|[\t\r]", text) and not readings(text)
    return "'" + text if needs_guard else text


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for row in [columns, *rows]:
            writer.writerow([spreadsheet_text(cell) for cell in row])


def update_row(path: Path, cells: dict[str, str], blanks_too: bool = False) -> None:
    """Write `cells`, by column, into one row. The first of them is the key by which the row is found.

    Blank cells are skipped unless `blanks_too`. The file, the row and the columns are added if they are missing.
    """
    columns = read_table(path).cells if path.exists() else {}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    key = next(iter(cells))
    row = next((row for row in rows if row.get(key) == cells[key]), None)
    if row is None:
        row = {}
        rows.append(row)
    row.update({name: text for name, text in cells.items() if text or blanks_too})
    names = list(columns | cells)
    write_table(path, names, [[row.get(name, "") for name in names] for row in rows])
