"""One measurement of one product over a lot: its figures against its limits, its histogram and its trend."""

from dataclasses import dataclass, field

import numpy as np

from inline.domain.limits import Range
from inline.quality.capability import capability
from inline.reports.figures import BLUE, RED, Figure

BINS = 30
MOST_POINTS = 300


@dataclass
class Distribution:
    ranges: list[Range] = field(default_factory=list)  # all that held, the latest last
    values: list[float] = field(default_factory=list)
    times: list[str] = field(default_factory=list)  # on the plant's clock

    def add(self, value: float, time: str, allowed: Range) -> None:
        self.values.append(value)
        self.times.append(time)
        if self.ranges[-1:] != [allowed]:
            self.ranges.append(allowed)

    def figures(self) -> dict[str, object]:
        values, latest = np.array(self.values), self.ranges[-1]
        capable = capability(values, latest.min, latest.max)
        return {
            "Limits": ", then ".join(map(range_in_words, self.ranges)),
            "Parts": len(values),
            "Mean": f"{values.mean():.4g}",
            "Standard deviation": f"{values.std(ddof=1):.3g}" if len(values) > 1 else "-",
            "Cpk": f"{capable.cpk:.2f}" if capable else "-",
            "Ppk": f"{capable.ppk:.2f}" if capable else "-",
        }

    def histogram(self) -> Figure:
        counts, edges = np.histogram(self.values, BINS)
        bars = {
            "type": "bar",
            "x": ((edges[1:] + edges[:-1]) / 2).tolist(),
            "y": counts.tolist(),
            "marker": {"color": BLUE},
        }
        upright = [{"yref": "paper", "y0": 0, "y1": 1, "x0": limit, "x1": limit} for limit in self._limits]
        return _figure(bars, upright, "Parts")

    def trend(self) -> Figure:
        """A long one is drawn as the means of runs of parts."""
        runs = np.array_split(np.arange(len(self.values)), min(len(self.values), MOST_POINTS))
        values = np.array(self.values)
        points = {"x": [self.times[run[0]] for run in runs], "y": [float(values[run].mean()) for run in runs]}
        level = [{"xref": "paper", "x0": 0, "x1": 1, "y0": limit, "y1": limit} for limit in self._limits]
        return _figure(points | {"mode": "markers", "marker": {"color": BLUE, "size": 4}}, level, "")

    @property
    def _limits(self) -> list[float]:
        return [limit for limit in (self.ranges[-1].min, self.ranges[-1].max) if limit is not None]


def range_in_words(allowed: Range) -> str:
    if allowed.min is not None and allowed.max is not None:
        return f"{allowed.min:g} to {allowed.max:g}"
    return f"at most {allowed.max:g}" if allowed.min is None else f"at least {allowed.min:g}"


def _figure(trace: Figure, limits: list[Figure], upright_title: str) -> Figure:
    dashed = {"type": "line", "line": {"color": RED, "width": 1.5, "dash": "dash"}}
    layout = {
        "shapes": [dashed | limit for limit in limits],
        "margin": {"t": 8, "r": 12, "b": 40, "l": 48},
        "xaxis": {"zeroline": False, "nticks": 5},
        "yaxis": {"zeroline": False, "title": {"text": upright_title}},
    }
    return {"data": [trace], "layout": layout}
