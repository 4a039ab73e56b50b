"""Results and totals as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from inline.config.plant import PlantConfig
from inline.files.tables import spreadsheet_text
from inline.store.results import Filter, Results

FIELDS = ("part_id", "origin", "verdict", "reason_code", "reason", "label", "expected_product", "lot", "weight_kg")


def csv_lines(columns: list[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    def line(cells: Iterable[Any]) -> str:
        text = io.StringIO()
        csv.writer(text).writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells)
        return text.getvalue()

    yield "\ufeff" + line(columns)  # without this mark, Excel misreads accents
    for row in rows:
        yield line(row.get(column) for column in columns)


def table_csv(rows: list[dict[str, Any]]) -> Iterator[str]:
    return csv_lines(list(dict.fromkeys(name for row in rows for name in row)), rows)


def results_csv(results: Results, wanted: Filter, plant: PlantConfig) -> Iterator[str]:
    names = list(dict.fromkeys(name for result in results.every(wanted) for name in result["measurements"]))
    rows = (
        result["measurements"]
        | result
        | {
            "time": datetime.fromisoformat(result["time"])
            .astimezone(plant.time_zone)
            .isoformat(timespec="milliseconds")
        }
        | {
            "decision": result["decision"] and result["decision"]["verdict"],
            "models": " ".join(result["models"].values()),
        }
        for result in results.every(wanted)
    )
    return csv_lines(["seq", "time", *FIELDS, "decision", *names, "calibration", "models", "limits"], rows)
