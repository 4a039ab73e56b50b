"""Classification methods.

Each takes standardised columns `z` (rows, columns) and class numbers `y` (rows,). It yields one candidate for each
setting of its parameters, using at most `most` columns.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit

from models.estimation.forms import (
    Array,
    Candidate,
    GaussianClasses,
    KernelExpansion,
    Linear,
    Prototypes,
    is_classes,
    squared_distances,
)
from models.estimation.regression import lars_en
from models.estimation.scaling import Spread, class_means
from models.estimation.subsets import ClassCovariances, add_two_drop_one, by_trace, by_wilks

FACTORS = (1, 2, 3, 4, 5, 7, 10, 14, 20, 28, 40)  # the numbers of factors that `correspondence` tries
MOST_STEPS = 20  # of a stepwise selection
SVM_GRID = {0.1: (10, 100), 0.3: (3, 30), 1.0: (10,)}  # the costs to try with each gamma
FORMED_FROM = (3, 5, 7, 12)  # the sizes of the subsets that `formed_svm` tries


def _priors(y: Array) -> Array:
    return np.asarray(np.unique(y, return_counts=True)[1] / len(y))


def _discriminant(z: Array, y: Array, spread: Spread, shrinkage: float) -> GaussianClasses:
    means = class_means(z, y)
    # Only the span of the whitened means tells the classes apart.
    span = np.linalg.qr(spread.whiten(means, shrinkage).T).Q
    axes = spread.whiten(span.T, shrinkage).T.copy()
    return GaussianClasses(axes, means @ axes, _priors(y))


def lda(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """Linear discriminant analysis, with the covariance shrunk towards a sphere."""
    spread = Spread.fit(z, y)
    for shrinkage in (0.9, 0.5, 0.2, 0.05, 0.01, 0.001):
        yield Candidate(f"shrinkage {shrinkage}", _discriminant(z, y, spread, shrinkage))


def wilks(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """Linear discriminant analysis after forward selection by Wilks' lambda."""
    freedom = len(y) - len(np.unique(y))
    for columns in by_wilks(z, y, min(most, MOST_STEPS, max(freedom // 2, 1))):
        picked = z[:, columns]
        form = _discriminant(picked, y, Spread.fit(picked, y), shrinkage=0.01)
        yield Candidate(f"steps {len(columns)}", form, columns)


def dummy_net(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """An elastic net for each class's dummy variable. Discriminant analysis of the fits gives the probabilities."""
    dummies = [(y == label).astype(float) for label in np.unique(y)]
    for l2 in (0.3, 0.01):
        paths = [lars_en(z, dummy, most, l2) for dummy in dummies]
        for nets in zip(*paths, strict=False):
            columns = np.unique(np.concatenate([np.asarray(net.columns) for net in nets]))
            if len(columns) > most:
                break
            weights = np.zeros((z.shape[1], len(nets)))
            for index, net in enumerate(nets):
                assert isinstance(net.form, Linear)
                weights[net.columns, index] = net.form.weights
            fits = z[:, columns] @ weights[columns]
            on_fits = _discriminant(fits, y, Spread.fit(fits, y), shrinkage=0.1)
            on_columns = replace(on_fits, axes=weights[columns] @ on_fits.axes)
            yield Candidate(f"{nets[0].parameters}, L2 {l2}", on_columns, columns)


def quadratic(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """The Bayes classifier for classes of unequal covariance, after selection that adds two columns and drops one."""
    covariances = ClassCovariances(z, y)
    means = class_means(z, y)
    priors = _priors(y)
    for columns in add_two_drop_one(z, y, min(most, MOST_STEPS)):
        whiteners = np.linalg.cholesky(np.linalg.inv(covariances.rows(columns)[:, :, columns]))
        form = GaussianClasses(np.eye(len(columns)), means[:, columns], priors, whiteners)
        yield Candidate(f"steps {len(columns)}", form, columns)


def svm(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """A support vector machine with the radial basis function. Gamma is divided by the number of columns."""
    distances = squared_distances(z, z)
    for gamma, costs in SVM_GRID.items():
        kernel = np.exp(-gamma / z.shape[1] * distances)
        for cost in costs:
            yield Candidate(f"gamma {gamma}, cost {cost}", _fit_svm(z, y, kernel, gamma / z.shape[1], cost))


def formed_svm(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """A support vector machine on the features that discriminant analysis forms from a subset, or from all columns."""
    may_use_all = most >= z.shape[1]
    largest = min(most, FORMED_FROM[-1]) if may_use_all else most
    sources = {str(len(subset)): subset for subset in by_trace(z, y, largest) if len(subset) in (*FORMED_FROM, most)}
    if may_use_all:
        sources["all"] = np.arange(z.shape[1])
    for name, columns in sources.items():
        picked = z[:, columns]
        shrinkage = 0.3 if len(columns) > FORMED_FROM[-1] else 0.05
        classes = _discriminant(picked, y, Spread.fit(picked, y), shrinkage)
        # Each formed feature adds its own term to tr(T⁻¹B), so the best of them are the leading ones.
        weighted_means = np.sqrt(classes.priors)[:, None] * classes.means
        leading = np.linalg.svd(weighted_means).Vh[: len(classes.priors) - 1]
        axes = classes.axes @ leading.T
        formed = picked @ axes
        gamma = float(0.5 / formed.var(0).sum())
        kernel = np.exp(-gamma * squared_distances(formed, formed))
        form = _fit_svm(formed, y, kernel, gamma, cost=10)
        yield Candidate(f"formed from {name} features", replace(form, axes=axes), columns)


def _fit_svm(z: Array, y: Array, kernel: Array, gamma: float, cost: float) -> KernelExpansion:
    from sklearn.svm import SVC

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # two examples a class are no mistake here
        fitted = SVC(C=cost, kernel="precomputed").fit(kernel, y)
    classes = len(fitted.classes_)
    sign = -1 if classes == 2 else 1  # with two classes, scikit-learn reverses the signs
    # A support vector has one coefficient for each class but its own. Spread them over the pairs of classes (a, b).
    owner = np.repeat(np.arange(classes), fitted.n_support_)[:, None]
    a, b = np.triu_indices(classes, 1)
    weights = (owner == a) * fitted.dual_coef_[b - 1].T + (owner == b) * fitted.dual_coef_[a].T
    return KernelExpansion(
        centres=z[fitted.support_],
        weights=sign * weights,
        intercept=0.0,
        gamma=gamma,
        degree=None,
        pair_intercepts=sign * fitted.intercept_,
    )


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
    neighbour_counts = (1,) if is_classes(y) else (1, 3, 5)
    for count in FACTORS:
        kept = min(count, rank)
        contributions = vectors[:, :kept] ** 2 @ singular[:kept] ** 2
        axes = metric[:, None] * vectors[:, :kept]
        for neighbours in neighbour_counts:
            form = Prototypes(median, spread, axes, grades @ axes, y, neighbours, contributions)
            # Dropping factors saves no feature, so it has to be clearly better than keeping them.
            keeps_all = count >= min(rank, FACTORS[-1])
            yield Candidate(f"factors {'all' if keeps_all else kept}, neighbours {neighbours}", form, usual=keeps_all)
        if count >= rank:
            return
