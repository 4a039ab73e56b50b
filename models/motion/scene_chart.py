"""A control chart of whole scenes, by multiway PCA (Gronskyte, Kulahci and Clemmensen).

A scene's histograms, frame after frame, are unfolded into one row. T² is its distance within the main components of
normal traffic, and Q is what those leave unexplained.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray

from models.charts import textbook

FEWEST_SCENES = 20
FOLDS = 5
LEAST_VARIANCE = 1e-6

Rows = NDArray[np.floating]


@dataclass(frozen=True)
class SceneChart:
    mean: np.ndarray
    axes: np.ndarray  # (bin of every frame, component)
    variances: np.ndarray
    t2_limit: float
    q_limit: float

    @classmethod
    def fit(cls, scenes: Rows, components: int, rate: float) -> Self:
        """`rate` is the share of normal scenes that may exceed each limit."""
        residuals = []  # of scenes that were held out, since the components always fit their own too well
        for fold in np.array_split(np.arange(len(scenes)), FOLDS):
            mean, axes, _ = _components(np.delete(scenes, fold, axis=0), components)
            residuals += textbook.q(scenes[fold] - mean, axes).tolist()
        q_mean, q_variance = np.mean(residuals) + LEAST_VARIANCE, np.var(residuals) + LEAST_VARIANCE**2
        q_limit = q_variance / (2 * q_mean) * scipy.stats.chi2.isf(rate, 2 * q_mean**2 / q_variance)  # after Box
        return cls(*_components(scenes, components), textbook.t2_limit(len(scenes), components, rate), float(q_limit))

    def scores(self, scene: Rows) -> tuple[float, float]:
        """T² and Q, each as a share of its limit."""
        deviations = scene - self.mean
        t2, q = textbook.t2(deviations, self.variances, self.axes), textbook.q(deviations, self.axes)
        return float(t2 / self.t2_limit), float(q / self.q_limit)


def _components(scenes: Rows, count: int) -> tuple[Rows, Rows, Rows]:
    mean = scenes.mean(axis=0)
    variances, axes = textbook.principal_axes(scenes - mean)
    return mean, np.ascontiguousarray(axes[:, :count]), np.maximum(variances[:count], LEAST_VARIANCE)
