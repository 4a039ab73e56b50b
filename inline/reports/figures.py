"""Figures for Plotly's script, as plain JSON."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Figure = dict[str, Any]

BLUE, RED, GREY = "#1f5f8b", "#b3261e", "#4d575e"


def control_chart(values: np.ndarray, levels: Mapping[str, float], marked: np.ndarray) -> Figure:
    """Values by row, with a line at each level."""
    rows = np.arange(1, len(values) + 1)
    present = np.isfinite(values)
    hover = {"hovertemplate": "row %{x}: %{y:.5g}<extra></extra>"}
    line = {"x": rows[present].tolist(), "y": values[present].tolist(), "mode": "lines", "line": {"color": BLUE}}
    outside = present & marked
    marks = {"x": rows[outside].tolist(), "y": values[outside].tolist(), "mode": "markers", "marker": {"color": RED}}
    across = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": {"color": GREY, "width": 1, "dash": "dash"}}
    in_the_margin = {"xref": "paper", "x": 1, "xanchor": "left", "showarrow": False}
    layout = {
        "shapes": [across | {"y0": level, "y1": level} for level in levels.values()],
        "annotations": [in_the_margin | {"y": level, "text": f"{name} {level:.4g}"} for name, level in levels.items()],
        "margin": {"t": 16, "r": 130, "b": 48, "l": 64},
        "xaxis": axis("Row"),
    }
    return {"data": [line | hover, marks | hover], "layout": layout}


def predicted_against_measured(
    quantity: str, names: Sequence[str], measured: Sequence[float], predicted: Sequence[float]
) -> Figure:
    ends = [min(*measured, *predicted), max(*measured, *predicted)]
    perfect = {"x": ends, "y": ends, "mode": "lines", "line": {"color": GREY, "width": 1}, "hoverinfo": "skip"}
    samples = _samples(names, measured, predicted, "measured %{x:.4g}, predicted %{y:.4g}")
    axes = {"xaxis": axis(f"Measured {quantity}"), "yaxis": axis(f"Predicted {quantity}")}
    return {"data": [perfect, samples], "layout": axes}


def residuals(quantity: str, names: Sequence[str], measured: Sequence[float], predicted: Sequence[float]) -> Figure:
    samples = _samples(names, measured, np.subtract(predicted, measured).tolist(), "measured %{x:.4g}, off by %{y:.3g}")
    about_zero = axis("Predicted less measured") | {"zeroline": True, "zerolinecolor": GREY}
    return {"data": [samples], "layout": {"xaxis": axis(f"Measured {quantity}"), "yaxis": about_zero}}


def _samples(names: Sequence[str], x: Sequence[float], y: Sequence[float], hover: str) -> dict[str, Any]:
    return {
        "x": x,
        "y": y,
        "text": [html.escape(name, quote=False) for name in names],  # Plotly reads tags and links in its texts
        "mode": "markers",
        "marker": {"color": BLUE, "size": 8, "opacity": 0.7},
        "hovertemplate": f"%{{text}}<br>{hover}<extra></extra>",
    }


def axis(title: str) -> dict[str, Any]:
    return {"title": {"text": title}, "zeroline": False}
