"""How far apart each pair of classes lies."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.special import fdtrc

from models.estimation.examples import Examples
from models.estimation.scaling import Standardiser, class_means, within_classes


def separation(examples: Examples, features: list[str]) -> list[dict[str, Any]]:
    """Mahalanobis distance and Hotelling's test, with the covariance pooled over all classes."""
    labels, y, counts = np.unique(examples.targets, return_inverse=True, return_counts=True)
    columns = np.flatnonzero(np.isin(examples.names, features))
    z = orth(Standardiser.fit(examples.values, columns)(examples.values), rcond=1e-8)  # a repeated feature counts once
    freedom = len(y) - len(labels)
    width = z.shape[1]
    _, singular, axes = np.linalg.svd(within_classes(z, y), full_matrices=False)
    if singular.min() < 1e-7:
        return [{"not defined": f"the {len(features)} features vary in too few directions within the classes"}]
    means = class_means(z, y) @ axes.T / singular * np.sqrt(freedom)  # whitened, so distances are Mahalanobis
    rows = []
    for a, b in combinations(range(len(labels)), 2):
        distance = float(np.linalg.norm(means[a] - means[b]))
        t2 = float(distance**2 * counts[a] * counts[b] / (counts[a] + counts[b]))
        f_freedom = freedom - width + 1
        f_statistic = t2 * f_freedom / (freedom * width)
        p = float(fdtrc(width, f_freedom, f_statistic))
        rows.append({"class": str(labels[a]), "against": str(labels[b]), "mahalanobis": distance, "t2": t2, "p": p})
    return rows
