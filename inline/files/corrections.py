"""corrections.csv, in a scan's folder: the points that a user says its surfaces pass through."""

from pathlib import Path

from inline.domain.names import folded, listing
from inline.files.reading import entries
from inline.files.tables import read_table
from models.core.sources import Correction
from models.volumes.tissues import SURFACES

FILE = "corrections.csv"


def read_corrections(folder: Path, shape: tuple[int, ...]) -> tuple[Correction, ...]:
    """`shape` is the scan's. In the file, slices count from 1, as pages do, and pixels from 0."""
    path = next((entry for entry in entries(folder) if folded(entry.name) == FILE), None)
    if path is None:
        return ()
    table = read_table(path)
    surfaces = [folded(surface) for surface in table.filled("surface")]
    slices, rows, columns = shape
    corrections = []
    for row, (page, y, x) in enumerate(zip(*(table.numbers(name) for name in ("slice", "y", "x")), strict=True)):
        if surfaces[row] not in SURFACES:
            raise table.error(row, f"{surfaces[row]!r} is no surface. Write one of {listing(SURFACES)}.")
        if not (page in range(1, slices + 1) and 0 <= y <= rows - 1 and 0 <= x <= columns - 1):
            ranges = f"a slice from 1 to {slices}, x up to {columns - 1} and y up to {rows - 1}"
            raise table.error(row, f"this point is not in the scan. Give {ranges}.")
        corrections.append(Correction(surfaces[row], int(page) - 1, float(y), float(x)))
    return tuple(corrections)
