"""Excel and OpenDocument workbooks, as rows of text."""

import re
from contextlib import closing
from datetime import date, time
from itertools import chain
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from inline.errors import UserError
from inline.files.numerals import readings
from inline.files.reading import reading

SUFFIXES_WITH_FORMATS = (".xlsx", ".xlsm")  # of the others, it cannot be told how a cell is shown
SUFFIXES = (*SUFFIXES_WITH_FORMATS, ".xlsb", ".xls", ".ods")
MOST_CELLS = 20_000_000
_LITERAL_TEXT = re.compile(r'"[^"]*"|[\\_*].')  # in a cell's format: a % in it is only a label


def read_first_sheet(path: Path) -> tuple[list[list[str]], list[str]]:
    """The rows of the first visible sheet that holds anything, and the names of all such sheets.

    A formula gives the value that was saved with it.
    """
    with reading(path), CalamineWorkbook.from_path(path) as workbook:
        visible = [
            workbook.get_sheet_by_name(sheet.name)
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        sheets = [sheet for sheet in visible if sheet.height]
        if not sheets:
            return [], []
        last_row, last_column = sheets[0].end or (0, 0)
        if (last_row + 1) * (last_column + 1) > MOST_CELLS:
            raise UserError(
                f"{path} reaches to row {last_row + 1:,} and column {last_column + 1:,}. Delete stray cells."
            )
        rows = sheets[0].to_python(skip_empty_area=False)
        if path.suffix.lower() in SUFFIXES_WITH_FORMATS:
            for (row, column), shown in _shown_otherwise(path, sheets[0].name).items():
                rows[row][column] = shown
    return [[_as_text(cell) for cell in row] for row in rows], [sheet.name for sheet in sheets]


def _shown_otherwise(path: Path, sheet_name: str) -> dict[tuple[int, int], str]:
    """By row and column, the errors, which calamine reads as blank, and the per cents: 22 % is stored as 0.22."""
    import openpyxl  # slow to import, and only needed here: calamine does not give a cell's format

    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
        sheet = workbook[sheet_name]
        sheet.reset_dimensions()  # some programs state them wrongly
        shown = {}
        for cell in chain.from_iterable(sheet.iter_rows()):
            if cell.data_type == "e":
                shown[cell.row - 1, cell.column - 1] = str(cell.value)
            elif type(cell.value) in (int, float) and "%" in _LITERAL_TEXT.sub("", cell.number_format):
                shown[cell.row - 1, cell.column - 1] = f"{_as_text(100.0 * cell.value)}%"
        return shown


def _as_text(cell: object) -> str:
    if isinstance(cell, date | time):
        return cell.isoformat()
    if not isinstance(cell, float):
        return str(cell).strip()
    text = f"{cell:.15g}"
    could_be_thousands = len(set(readings(text).values())) > 1
    return f"{text}0" if could_be_thousands else text
