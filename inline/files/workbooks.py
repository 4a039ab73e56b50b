"""Excel and OpenDocument workbooks, as rows of text."""

from datetime import date, time
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from inline.files.numerals import readings
from inline.files.reading import reading

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The visible sheets that hold anything, by name. A formula gives the value that was saved with it."""
    with reading(path), CalamineWorkbook.from_path(path) as workbook:
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        sheets = {name: workbook.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    return {name: [[_as_text(cell) for cell in row] for row in rows] for name, rows in sheets.items() if any(rows)}


def _as_text(cell: object) -> str:
    if isinstance(cell, date | time):
        return cell.isoformat()
    if not isinstance(cell, float):
        return str(cell).strip()
    text = f"{cell:.15g}"
    could_be_thousands = len(set(readings(text).values())) > 1
    return f"{text}0" if could_be_thousands else text
