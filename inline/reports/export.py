"""Results and totals as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from inline.config.plant import PlantConfig
from inline.domain.result import NotedResult
from inline.files.tables import spreadsheet_text
from inline.store.results import Filter, Results

BEFORE_MEASUREMENTS = (
    *("seq", "time", "part_id", "origin", "verdict", "reason_code", "reason", "label"),
    *("expected_product", "lot", "weight_kg", "decision"),
)
AFTER_MEASUREMENTS = ("calibration", "models", "limits")


def table_csv(rows: list[dict[str, Any]]) -> Iterator[str]:
    return _csv_lines(list(dict.fromkeys(name for row in rows for name in row)), rows)


def results_csv(results: Results, wanted: Filter, plant: PlantConfig) -> Iterator[str]:
    """The results are read twice, because the header needs the names of all their measurements."""
    names = dict.fromkeys(name for result in results.every(wanted) for name in result.measurements)
    rows = (_row(result, plant) for result in results.every(wanted))
    return _csv_lines([*BEFORE_MEASUREMENTS, *names, *AFTER_MEASUREMENTS], rows)


def _row(result: NotedResult, plant: PlantConfig) -> dict[str, Any]:
    plant_time = datetime.fromisoformat(result.time).astimezone(plant.time_zone)
    return {
        **result.measurements,
        **dict(result),
        "time": plant_time.isoformat(timespec="milliseconds"),
        "decision": result.decision.verdict if result.decision else None,
        "models": " ".join(result.models.values()),
    }


def _csv_lines(columns: list[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    def line(cells: Iterable[Any]) -> str:
        text = io.StringIO()
        csv.writer(text).writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells)
        return text.getvalue()

    yield "\ufeff" + line(columns)  # without this mark, Excel misreads accents
    for row in rows:
        yield line(row.get(column) for column in columns)
