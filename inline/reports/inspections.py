"""The page of `inline inspect`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inline.domain.limits import Limits
from inline.domain.result import Outcome
from inline.reports.curves import inside_its_envelope
from inline.reports.gallery import Strip
from inline.reports.page import write_page
from models.estimation.prediction_map import PredictionMap

MOST_PICTURED = 100  # parts


@dataclass(frozen=True)
class ShownPart:
    strip: Strip
    outcome: Outcome
    map_in_words: str | None


def write_inspections(
    path: Path, parts: Sequence[ShownPart], limits: Limits | None, legend: list[dict[str, Any]]
) -> None:
    curves = [inside_its_envelope(part.outcome, limits) for part in parts]
    with_curves = list(zip(parts, curves, strict=True))
    write_page(path, "inspections.html", title="Measurements", parts=with_curves, legend=legend, plots=any(curves))


def map_in_words(found: PredictionMap) -> str:
    summary = found.summary()
    if summary["unlike_pct"] == 100:
        return f"Map of {found.name}: none of its {summary['pixels']:,} pixels is like the training spectra."
    if found.labels:
        figures = ", ".join(f"{label} {summary[f'{label}_pct']:.1f} %" for label in found.labels)
    else:
        figures = "mean {mean:.4g}, deviation {sd:.3g}, and 90 % from {p05:.4g} to {p95:.4g}".format(**summary)
    unlike = (
        f"Of {summary['pixels']:,} pixels, {summary['unlike_pct']:.1f} % are invalid or unlike the training spectra"
    )
    averaged = f", after averaging over {found.window_px} x {found.window_px}" if found.window_px > 1 else ""
    return f"Map of {found.name}: {figures}. {unlike}{averaged}."
