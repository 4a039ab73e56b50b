"""Classification methods. Each takes standardised columns and class numbers, and yields its whole path."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from models.estimation.forms import Array, Candidate, GaussianClasses, Prototypes, is_classes
from models.estimation.scaling import Spread, class_means

FACTORS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 28, 40)


def lda(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """Linear discriminant analysis, with the covariance shrunk towards a sphere."""
    spread, means = Spread.fit(z, y), class_means(z, y)
    priors = np.unique(y, return_counts=True)[1] / len(y)
    for shrinkage in (0.9, 0.5, 0.2, 0.05, 0.01, 0.001):
        # Only the span of the whitened means tells the classes apart.
        span = np.linalg.qr(spread.whiten(means, shrinkage).T)[0]
        axes = spread.whiten(span.T, shrinkage).T.copy()
        yield Candidate(f"shrinkage {shrinkage}", GaussianClasses(axes, means @ axes, priors))


def correspondence(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """Correspondence analysis, then nearest neighbours. It also serves regression.

    The analysis needs non-negative input, so each column becomes a grade g between 0 and 1 and is doubled into
    g and 1 - g. All rows then weigh the same, and the chi-squared distance between two of them sums the squared
    differences in g over mean(g) (1 - mean(g)): the doubled table need not be formed.
    """
    low, median, high = np.percentile(z, [25, 50, 75], axis=0)
    spread = np.maximum(high - low, 0.1)
    grades = expit((z - median) / spread)
    mass = grades.mean(0)
    metric = (z.shape[1] * mass * (1 - mass)) ** -0.5
    vectors, singular, _ = np.linalg.svd(((grades - mass) * metric).T / np.sqrt(len(z)), full_matrices=False)
    rank = int((singular > 1e-6 * singular[0]).sum())
    for count in FACTORS:
        kept = min(count, rank)
        contributions = vectors[:, :kept] ** 2 @ singular[:kept] ** 2
        axes = metric[:, None] * vectors[:, :kept]
        for neighbours in (1,) if is_classes(y) else (1, 3, 5):
            form = Prototypes(median, spread, axes, grades @ axes, y, neighbours, contributions)
            # Dropping factors saves no feature, so it has to be clearly better than keeping them.
            whole = count >= min(rank, FACTORS[-1])
            yield Candidate(f"factors {'all' if whole else kept}, neighbours {neighbours}", form, usual=whole)
        if count >= rank:
            return
