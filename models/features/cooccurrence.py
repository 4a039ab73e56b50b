"""Texture as the statistics of neighbouring grey levels."""

import math
from collections.abc import Collection
from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy.special import entr
from skimage.feature import graycomatrix

from models.core.describer import Describer
from models.core.findings import Region


class Cooccurrence(Describer):
    """19 features of one symmetric matrix, pooled over four directions. The levels divide the values 0 to 1."""

    needs_scale: ClassVar[bool] = True

    levels: int = Field(16, ge=2, le=128)
    distance_px: int = Field(1, ge=1, le=100)

    def describe(self, region: Region, wanted: Collection[str] | None) -> dict[str, float]:
        levels = self.levels
        grey = (region.planes.mean(axis=0) * levels).clip(0, levels - 1)
        grey = np.where(region.mask, grey, levels).astype(np.uint8)  # an extra level for the outside, dropped below
        pairs = graycomatrix(grey, [self.distance_px], np.arange(4) * np.pi / 4, levels + 1, symmetric=True)
        counts = pairs[:levels, :levels].sum(axis=(2, 3))
        if not counts.any():  # lone pixels are their own neighbours
            counts = np.diag(np.bincount(grey[region.mask], minlength=levels))
        p = counts / counts.sum()  # p[i, j]: the share of pairs of neighbours that have the levels i and j
        i, j = np.indices(p.shape)
        mean = (p * i).sum()
        variance = (p * (i - mean) ** 2).sum()
        apart = np.abs(i - j)
        together = i + j - 2 * mean
        entropy = entr(p).sum()
        marginal_entropy = entr(p.sum(axis=0)).sum()
        mean_apart = (p * apart).sum()
        inertia = (p * apart**2).sum()
        diagonal = np.sqrt(apart * p / 2)
        features = {
            "energy": (p**2).sum(),
            "entropy": entropy,
            "inverse_difference_moment": (p / (1 + apart**2)).sum(),
            "correlation": 1 - inertia / (2 * variance) if variance else 1,
            "inertia": inertia,
            "cluster_shade": (p * together**3).sum(),
            "cluster_prominence": (p * together**4).sum(),
            "variance": variance,
            "sum_entropy": entr(np.bincount((i + j).ravel(), p.ravel())).sum(),
            "sum_average": 2 * mean,
            "sum_variance": (p * together**2).sum(),
            "difference_entropy": entr(np.bincount(apart.ravel(), p.ravel())).sum(),
            "difference_average": mean_apart,
            "difference_variance": inertia - mean_apart**2,
            "information_correlation": entropy / marginal_entropy - 2 if marginal_entropy else 0,
            "coefficient_of_variation": math.sqrt(variance) / mean if mean else 0,
            "diagonal_moment": diagonal.sum(),
            "second_moment": mean_apart / 2,
            "diagonal_variance": np.diag(p).var(),
        }
        return {f"cooccurrence_{name}": float(value) for name, value in features.items()}
