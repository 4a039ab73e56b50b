"""The figures of `train` and `evaluate`, laid out for a terminal or as a page."""

from pathlib import Path
from typing import Any

from inline.domain.quantities import in_words, unit_of
from inline.reports import fitness
from inline.reports.curves import against_the_analysis
from inline.reports.figures import Figure, predicted_against_measured
from inline.reports.page import Facts, Tables, write_page

Figures = dict[str, Any]

MOST_CURVES = 30
SEPARATION = "Mahalanobis distance and Hotelling's T² (in-sample and after selection, so they flatter)"
WORDS = {
    "model": "Model",
    "id": "Id",
    "recipe": "Recipe",
    "steps": "Steps",
    "samples": "Samples",
    "columns": "Columns used",
    "bands": "Bands",
    "wavelengths_nm": "Wavelengths (nm)",
    "direction": "Direction of the traffic",
    "chart": "Control chart",
    "classes": "Painted classes",
    "not_painted": "Contaminants that no mask shows",
    "unlabelled_pixels": "Pixels in unlisted colours",
    "measurements": "Measurements",
    "without_target": "Rows left out for a blank target",
    "note": "Note",
    "method": "Chosen method",
    "feature_count": "Features kept",
    "features": "Their names",
    "not_validated": "Not validated",
    "grouped_by": "Held out together",
    "folds": "Cross-validation folds",
    "accuracy_pct": "Labels right (%)",
    "baseline_accuracy_pct": "Always guessing the commonest (%)",
    "rmse": "Error (RMS)",
    "d50_error_pct": "Median error of the D50 (%)",
    "passing_rmse": "Error of what passes (points RMS)",
    "too_fine_to_report": "Too fine for the pixels to report",
    "baseline_rmse": "Error of always guessing the mean",
    "beats_baseline": "Clearly better than guessing",
    "interval_coverage_pct": "Truths inside their interval (%)",
    "pixel_accuracy_pct": "Product pixels right (%)",
    "gated_pixel_accuracy_pct": "The same, with unknown as wrong (%)",
    "manual_pct": "Samples that would be manual (%)",
    "unfit": "Not fit to grade",
}


def _flat(figures: Figures) -> Figures:
    return figures | (figures.get("validation") or {})


def facts(figures: Figures) -> Facts:
    figures = _flat(figures)
    return [(words, figures[name]) for name, words in WORDS.items() if figures.get(name) not in (None, (), [])]


def tables(figures: Figures) -> Tables:
    figures = _flat(figures)
    confusion = figures.get("confusion", {})
    guesses = list(dict.fromkeys([*confusion, *(guess for row in confusion.values() for guess in row)]))
    found = {
        "Steps left out": [{"step": step, "why": why} for step, why in figures.get("steps_left_out", {}).items()],
        "Columns and rows left out": [{"why": why} for why in figures.get("not_used", ())],
        "Tissues of each product": [
            {"product": product, "tissues": tissues} for product, tissues in figures.get("products", {}).items()
        ],
        "Methods compared, on all samples": figures.get("comparison", []),
        "Features that contribute most": [
            {"feature": name, "weight": value} for name, value in figures.get("contributions", {}).items()
        ],
        SEPARATION: figures.get("separation", []),
        "Samples left out": figures.get("left_out", []),
        "Truth (rows) against best guess": [
            {"": truth} | {guess: row.get(guess, 0) for guess in guesses} for truth, row in confusion.items()
        ],
        "Samples": [
            {
                "sample": Path(sample["source"]).name,
                "truth": sample["truth"],
                "guess": sample["guess"],
                "low": sample["low"],
                "high": sample["high"],
                "pixels right (%)": sample.get("pixel_accuracy_pct"),
                "with unknown (%)": sample.get("gated_pixel_accuracy_pct"),
                "manual": sample["manual"],
            }
            for sample in figures.get("per_sample", ())
        ],
    }
    return {title: _without_empty_columns(rows) for title, rows in found.items() if rows}


def _without_empty_columns(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    used = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    return [{name: row[name] for name in used} for row in rows]


def scatter(figures: Figures) -> Figure | None:
    samples = _flat(figures).get("per_sample", ())
    valued = [one for one in samples if isinstance(one["truth"], float) and isinstance(one["guess"], float)]
    if not valued:
        return None
    names = [Path(one["source"]).name for one in valued]
    name = valued[0].get("measurement") or fitness.estimated(figures)
    quantity = f"{in_words(name)} ({unit_of(name)})".removesuffix(" ()")
    return predicted_against_measured(
        quantity, names, [one["truth"] for one in valued], [one["guess"] for one in valued]
    )


def write_report(path: Path, figures: Figures) -> None:
    found = fitness.findings(figures)
    details = {"facts": facts(figures), "tables": tables(figures), "scatter": scatter(figures)}
    drawn = _flat(figures).get("curves", ())[:MOST_CURVES]
    curves = {one["source"]: against_the_analysis(one) for one in drawn}
    title = Path(figures["model"]).name
    write_page(
        path, "report.html", title=title, verdict=fitness.verdict(found), findings=found, plots=curves, **details
    )
