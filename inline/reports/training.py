"""The figures of `train` and `evaluate`, laid out for a terminal or as a page."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inline.domain.quantities import in_words, unit_of
from inline.reports import fitness
from inline.reports.curves import against_the_analysis
from inline.reports.figures import Figure, predicted_against_measured, residuals
from inline.reports.gallery import Gallery
from inline.reports.page import Facts, Tables, write_page
from inline.reports.spectra import band_weights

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
    "color": "Colour",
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
    "bias": "Bias (predicted less measured)",
    "r2": "R²",
    "rpd": "RPD (the truths' deviation over the error)",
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


@dataclass(frozen=True)
class Illustrations:
    spectra: Figure | None = None
    gallery: Gallery = field(default_factory=Gallery)
    neurons: list[dict[str, Any]] = field(default_factory=list)  # of the Kohonen map


def _flat(figures: Figures) -> Figures:
    return figures | (figures.get("validation") or {})


def facts(figures: Figures) -> Facts:
    figures = _flat(figures)
    return [(words, figures[name]) for name, words in WORDS.items() if figures.get(name) not in (None, (), [])]


def tables(figures: Figures) -> Tables:
    figures = _flat(figures)
    confusion = _matrix(figures.get("confusion", {}))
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
            {"": truth} | dict(zip(confusion["given"], counts, strict=True))
            for truth, counts in confusion["rows"].items()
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


def _matrix(confusion: dict[str, dict[str, int]]) -> dict[str, Any]:
    """The labels that were given, with the true ones first, and each truth's count of them."""
    given = list(dict.fromkeys([*confusion, *(label for row in confusion.values() for label in row)]))
    return {"given": given, "rows": {truth: [row.get(label, 0) for label in given] for truth, row in confusion.items()}}


def _without_empty_columns(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    used = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    return [{name: row[name] for name in used} for row in rows]


def scatter(figures: Figures, draw: Callable[..., Figure] = predicted_against_measured) -> Figure | None:
    samples = _flat(figures).get("per_sample", ())
    valued = [one for one in samples if isinstance(one["truth"], float) and isinstance(one["guess"], float)]
    if not valued:
        return None
    names = [Path(one["source"]).name for one in valued]
    name = valued[0].get("measurement") or fitness.estimated(figures)
    quantity = f"{in_words(name)} ({unit_of(name)})".removesuffix(" ()")
    return draw(quantity, names, [one["truth"] for one in valued], [one["guess"] for one in valued])


def write_report(path: Path, figures: Figures, illustrations: Illustrations) -> None:
    found, flat = fitness.findings(figures), _flat(figures)
    weights = flat.get("band_weights")
    curves = flat.get("curves", ())[:MOST_CURVES]
    plots = {
        "Predicted against measured": scatter(figures),
        "Residuals": scatter(figures, residuals),
        "The weight of each band": band_weights(flat["wavelengths_nm"], weights) if weights else None,
        "Mean spectra, and where 90 % lie": illustrations.spectra,
        **{f"Grading curve of {one['source']}": against_the_analysis(one) for one in curves},
    }
    confusions = {
        "True labels (rows), and the best guess": flat.get("confusion"),
        "Painted pixels (rows), and what they were called": flat.get("pixel_confusion"),
    }
    write_page(
        path,
        "report.html",
        title=Path(figures["model"]).name,
        verdict=fitness.verdict(found),
        findings=found,
        plots={heading: figure for heading, figure in plots.items() if figure},
        confusions={heading: _matrix(counts) for heading, counts in confusions.items() if counts},
        neurons=illustrations.neurons,
        gallery=illustrations.gallery,
        is_of_training="recipe" in figures,
        facts=facts(figures),
        tables=tables(figures),
    )
