"""Figures of spectra and of what was learned from them."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inline.reports.figures import BLUE, Figure, axis

Rgb = tuple[int, ...]

# For classes without a colour of their own, after Okabe and Ito.
PALETTE: list[Rgb] = [(0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (230, 159, 0), (86, 180, 233)]
PALEST = 130  # the luma, of 255, at which a line still shows on paper
MOST_MARKERS = 30


def spectra_with_their_spread(
    wavelengths_nm: Sequence[float] | None, by_class: Mapping[str, NDArray[Any]], colors: Mapping[str, Rgb]
) -> Figure:
    """The mean of each class's spectra (n, band), in a band that holds 90 % of them."""
    traces = []
    for place, (name, spectra) in enumerate(by_class.items()):
        bands, order = _band_axis(wavelengths_nm, spectra.shape[1])
        low, high = np.percentile(spectra, [5, 95], axis=0)[:, order].tolist()
        rgb = ", ".join(map(str, _dark_enough(colors.get(name, PALETTE[place % len(PALETTE)]))))
        shared = {"name": html.escape(name, quote=False), "legendgroup": place}
        spread = {"x": bands + bands[::-1], "y": low + high[::-1], "fill": "toself", "fillcolor": f"rgba({rgb}, 0.18)"}
        mean = {"x": bands, "y": spectra.mean(axis=0)[order].tolist(), "line": {"color": f"rgb({rgb})"}}
        traces.append(shared | spread | {"mode": "none", "showlegend": False, "hoverinfo": "skip"})
        traces.append(shared | mean | {"mode": "lines+markers" if len(bands) <= MOST_MARKERS else "lines"})
    layout = {"xaxis": _band_title(wavelengths_nm), "yaxis": axis("Value in the files"), "showlegend": True}
    return {"data": traces, "layout": layout}


def by_thirds(spectra: NDArray[Any], values: NDArray[Any], name: str) -> dict[str, NDArray[Any]]:
    """The spectra of the samples with the lowest, middle and highest values."""
    thirds = [rows for rows in np.array_split(np.argsort(values), 3) if len(rows)]
    return {f"{name} {values[rows[0]]:.3g} to {values[rows[-1]]:.3g}": spectra[rows] for rows in thirds}


def band_weights(wavelengths_nm: Sequence[float] | None, weights: Sequence[float]) -> Figure:
    bands, order = _band_axis(wavelengths_nm, len(weights))
    bars = {"type": "bar", "x": bands, "y": [100 * weights[band] for band in order], "marker": {"color": BLUE}}
    return {"data": [bars], "layout": {"xaxis": _band_title(wavelengths_nm), "yaxis": axis("Share of the weight (%)")}}


def _band_axis(wavelengths_nm: Sequence[float] | None, bands: int) -> tuple[list[float], list[int]]:
    """The places along the axis, rising, and the band at each."""
    places = wavelengths_nm or range(1, bands + 1)
    return sorted(places), np.argsort(places).tolist()


def _band_title(wavelengths_nm: Sequence[float] | None) -> dict[str, Any]:
    return axis("Wavelength (nm)" if wavelengths_nm else "Band")


def _dark_enough(rgb: Rgb) -> Rgb:
    luma = float(np.dot(rgb, (0.3, 0.6, 0.1)))
    return tuple(round(channel * min(1, PALEST / max(luma, 1))) for channel in rgb)
