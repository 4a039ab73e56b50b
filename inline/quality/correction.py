"""Fits a correction to laboratory samples by least squares, and tests whether it is warranted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from inline.domain.correction import Correction
from inline.quality.gauge import SIGNIFICANT, two_sided_p
from inline.quality.lab_pairs import Pair

FEWEST_ANALYSES = 10
OUTLIER_SIGMAS = 4  # of the other samples' scatter


@dataclass(frozen=True)
class Fit:
    correction: Correction
    bias: float  # the station less the laboratory, on average
    bias_p: float
    error_before: float  # root mean square
    change_p: float  # of a line so far from slope 1 and offset 0, if those were right
    follows_p: float  # of a slope so far from 0, if the two had nothing to do with each other
    slope_error: float
    outliers: list[str]

    @property
    def follows(self) -> bool:
        return self.follows_p < SIGNIFICANT

    @property
    def changes(self) -> bool:
        return self.change_p < SIGNIFICANT


def analyses_in(pairs: Sequence[Pair]) -> int:
    """Parts of one group with one value share an analysis, and its error."""
    return len({(pair.group, pair.laboratory) if pair.group else pair.id for pair in pairs})


def fit_line(pairs: Sequence[Pair], source: str, model_id: str) -> Fit | None:
    """The laboratory's values on the station's. None if there is no scatter to go by."""
    raw, laboratory = np.array([(pair.raw, pair.laboratory) for pair in pairs]).T
    if not (np.ptp(raw) and np.ptp(laboratory)):
        return None
    slope, offset = np.polyfit(raw, laboratory, 1).tolist()
    residuals = laboratory - slope * raw - offset
    scatter = math.sqrt(residuals @ residuals / (len(pairs) - 2))
    if min(scatter, abs(slope) * raw.std()) < 1e-9 * laboratory.std():
        return None
    analyses = analyses_in(pairs)
    line = {"slope": slope, "offset": offset, "scatter": scatter}
    line |= {"source_mean": raw.mean(), "source_spread": raw.std(ddof=1)}
    correction = Correction(
        source=source, samples=analyses, model=model_id, **{key: float(f"{value:.6g}") for key, value in line.items()}
    )

    differences = raw - laboratory
    slope_error = scatter / (correction.source_spread * math.sqrt(analyses - 1))
    explained = float(np.mean(differences**2) - np.mean(residuals**2)) * analyses
    bias_error = max(float(differences.std(ddof=1)), scatter) / math.sqrt(analyses)
    return Fit(
        correction,
        bias=float(differences.mean()),
        bias_p=two_sided_p(float(differences.mean()) / bias_error, analyses - 1),
        error_before=math.sqrt(np.mean(differences**2)),
        change_p=float(fdtrc(2, analyses - 2, max(explained, 0) / 2 / scatter**2)),
        follows_p=two_sided_p(slope / slope_error, analyses - 2),
        slope_error=slope_error,
        outliers=[pair.id for pair, is_one in zip(pairs, _are_outliers(raw, residuals), strict=True) if is_one],
    )


def _are_outliers(raw: np.typing.NDArray[np.float64], residuals: np.typing.NDArray[np.float64]) -> list[bool]:
    """Each is held to the line and the scatter of the others, which it cannot have pulled towards itself."""
    leverages = 1 / len(raw) + (raw - raw.mean()) ** 2 / (len(raw) * raw.var())
    own_squares = residuals**2 / np.maximum(1 - leverages, 1e-9)
    variances_without = (residuals @ residuals - own_squares) / (len(raw) - 3)
    return list(own_squares > OUTLIER_SIGMAS**2 * variances_without)
