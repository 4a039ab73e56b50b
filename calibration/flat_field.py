"""A calibration of white and dark alone, for an instrument whose bands lie on each other already."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from calibration.errors import CalibrationError
from calibration.references import Floats, References

FEW_LINES = 1 / 8  # of a reference's columns


@dataclass(frozen=True)
class FlatField:
    """The references of a line scanner have one row, which serves every line of a scan."""

    references: References
    wavelengths_nm: tuple[float, ...] | None = None  # of a capture
    mm_per_px: float | None = None
    first_column: int = 0  # where the references' left edge lay on the sensor
    dropped_bands: tuple[int, ...] = ()  # those of a capture that the references could not serve

    @property
    def is_of_lines(self) -> bool:
        return bool(self.references.dark.shape[1] == 1)

    def without_dropped_bands(self, counts: NDArray[Any]) -> NDArray[Any]:
        bands = len(self.references.dark) + len(self.dropped_bands)
        if len(counts) != bands:
            raise CalibrationError(f"the references have {bands} bands, but this capture has {len(counts)}")
        return np.delete(counts, self.dropped_bands, axis=0) if self.dropped_bands else counts

    def columns_under(self, counts: NDArray[Any], first_column: int | None) -> slice:
        """The columns of the references that a capture (band, y, x) covers."""
        _, rows, columns = self.references.dark.shape
        _, own_rows, own_columns = counts.shape
        left = 0 if first_column is None or own_columns == columns else first_column - self.first_column
        is_a_known_crop = first_column is not None and 0 <= left <= columns - own_columns
        if not self.is_of_lines and (own_rows, own_columns) != (rows, columns):
            raise CalibrationError(
                f"the references have {columns} x {rows} pixels, but this capture has {own_columns} x {own_rows}; "
                "if they are a line scanner's, calibrate again with --line-scan"
            )
        if own_columns != columns and not is_a_known_crop:
            raise CalibrationError(
                f"the references have {columns} columns, and nothing says which of them this scan's {own_columns} "
                "are; give the scan uncropped, or crop the references alike"
            )
        return slice(left, left + own_columns)

    def reflectance(self, counts: NDArray[Any], columns: slice) -> Floats:
        """(band, y, x), with NaN where the capture or a reference cannot be trusted."""
        references = self.references
        values = counts.astype(np.float32)
        values -= references.dark[..., columns]
        values *= references.gain[..., columns]
        values[counts >= references.saturated_at] = np.nan
        return values

    def to_parts(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        arrays, facts = self.references.to_parts()
        own = {"wavelengths_nm": self.wavelengths_nm, "mm_per_px": self.mm_per_px, "first_column": self.first_column}
        return arrays, facts | own | {"dropped_bands": self.dropped_bands}

    @classmethod
    def from_parts(cls, arrays: dict[str, NDArray[Any]], facts: dict[str, Any]) -> Self:
        wavelengths_nm = tuple(facts["wavelengths_nm"]) if facts["wavelengths_nm"] else None
        references = References.from_parts(arrays, facts)
        return cls(references, wavelengths_nm, facts["mm_per_px"], facts["first_column"], tuple(facts["dropped_bands"]))


def look_like_lines(captures: Sequence[NDArray[Any]]) -> bool:
    """A line scanner's references (band, y, x) are a few lines, or as many as it happened to be run for."""
    lengths = {capture.shape[1] for capture in captures}
    return len(lengths) > 1 or max(lengths) <= FEW_LINES * captures[0].shape[2]
