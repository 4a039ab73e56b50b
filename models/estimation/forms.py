"""The four forms in which a fitted method is stored. Each predicts from standardised columns with numpy alone."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

Array = NDArray[Any]

CELLS_AT_ONCE = 2_000_000
MARGIN_SLOPE = 3  # a sample on a support vector machine's margin gets a confidence of 0.95


def squared_distances(a: Array, b: Array) -> Array:
    """(n, m), between the rows of a (n, columns) and of b (m, columns), as |a|² + |b|² - 2 a.b."""
    return np.asarray(np.maximum((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T, 0))


def nearest_rows(a: Array, b: Array, skip_own: bool = False) -> tuple[Array, Array]:
    """For each row of a, the nearest of b and its squared distance. With `skip_own`, a is b."""
    places, squares = np.empty(len(a), int), np.empty(len(a))
    for rows in chunks(len(a), len(b)):
        distances = squared_distances(a[rows], b)
        if skip_own:
            distances[np.arange(len(rows)), rows] = np.inf
        places[rows], squares[rows] = distances.argmin(1), distances.min(1)
    return places, squares


def chunks(rows: int, columns: int) -> list[Array]:
    """Row numbers, in runs for which a table of so many columns takes little memory."""
    return np.array_split(np.arange(rows), max(1, min(rows, rows * columns // CELLS_AT_ONCE)))


def evenly(order: Array, most: int) -> Array:
    """At most so many of the row numbers, spread evenly over their order."""
    return order if len(order) <= most else np.sort(order[np.linspace(0, len(order) - 1, most).round().astype(int)])


def kernel_matrix(a: Array, b: Array, gamma: float, degree: int | None) -> Array:
    """(n, m): the polynomial kernel (1 + gamma a.b)^degree or, without a degree, exp(-gamma |a - b|²)."""
    if degree:
        return np.asarray((1 + gamma * a @ b.T) ** degree)
    return np.asarray(np.exp(-gamma * squared_distances(a, b)))


@dataclass(frozen=True)
class Linear:
    weights: Array
    intercept: float
    kind: Literal["linear"] = "linear"

    def predict(self, z: Array) -> Array:
        return np.asarray(z @ self.weights + self.intercept)

    def importance(self) -> Array:
        return np.asarray(np.abs(self.weights))


@dataclass(frozen=True)
class KernelExpansion:
    """Predicts a value or, with a column of weights for each pair of classes, a score a class."""

    centres: Array
    weights: Array
    intercept: float
    gamma: float
    degree: int | None  # of a polynomial kernel; None is the radial basis function
    pair_intercepts: Array | None = None
    axes: Array | None = None  # (columns, features): if given, rows are projected onto them, as the centres were
    kind: Literal["kernel"] = "kernel"

    def predict(self, z: Array) -> Array:
        z = z if self.axes is None else z @ self.axes
        sums = kernel_matrix(z, self.centres, self.gamma, self.degree) @ self.weights + self.intercept
        if self.pair_intercepts is None:
            return np.asarray(sums)
        # A class scores by its margin over its closest rival, so it passes one half only by beating them all.
        count = int(np.sqrt(2 * len(self.pair_intercepts))) + 1  # k classes make k (k - 1) / 2 pairs
        a, b = np.triu_indices(count, 1)
        margins = np.full((len(z), count, count), np.inf)
        margins[:, a, b] = sums + self.pair_intercepts
        margins[:, b, a] = -margins[:, a, b]
        return np.asarray(expit(MARGIN_SLOPE * margins.min(2)))

    def importance(self) -> Array:
        """The mean slope along each column at the centres, up to a constant."""
        z = self.centres
        derivative_degree = self.degree - 1 if self.degree else None
        kernel = kernel_matrix(z, z, self.gamma, derivative_degree)
        slopes = []
        for weights in np.atleast_2d(self.weights.T):
            used = weights != 0
            pull = kernel[np.ix_(used, used)] * weights[used]
            slope = pull @ z[used]
            if not self.degree:  # the radial basis function depends on the difference from each centre
                slope = slope - pull.sum(1)[:, None] * z[used]
            if self.axes is not None:
                slope = slope @ self.axes.T
            slopes.append(np.abs(slope))
        return np.asarray(np.vstack(slopes).sum(0))


@dataclass(frozen=True)
class GaussianClasses:
    """Classes that have unit covariance along `axes`, or each its own. Predicts one probability a class."""

    axes: Array
    means: Array
    priors: Array
    whiteners: Array | None = None  # one matrix a class, which gives it unit covariance
    kind: Literal["gaussian"] = "gaussian"

    def predict(self, z: Array) -> Array:
        if self.whiteners is None:
            distances = squared_distances(z @ self.axes, self.means)
        else:
            whitened = (z @ self.axes - self.means[:, None]) @ self.whiteners
            distances = (whitened**2).sum(2).T - 2 * np.linalg.slogdet(self.whiteners)[1]
        return np.asarray(softmax(np.log(self.priors) - distances / 2, axis=1))

    def importance(self) -> Array:
        return np.asarray((self.axes @ self.means.T).std(1))


@dataclass(frozen=True)
class Prototypes:
    """Reference examples in a factor space. Predicts the neighbours' value or, from class numbers, a score a class."""

    median: Array
    spread: Array
    axes: Array
    points: Array
    targets: Array
    neighbours: int
    contributions: Array
    kind: Literal["prototypes"] = "prototypes"

    def predict(self, z: Array) -> Array:
        grades = expit((z - self.median) / self.spread)
        nearness = 1 / (squared_distances(grades @ self.axes, self.points) + 1e-12)
        if is_classes(self.targets):
            scores = np.column_stack([nearness[:, self.targets == label].max(1) for label in np.unique(self.targets)])
            return np.asarray(scores / scores.sum(1, keepdims=True))
        nearest = np.argsort(-nearness, axis=1)[:, : self.neighbours]
        weights = np.sqrt(np.take_along_axis(nearness, nearest, axis=1))
        return np.asarray(np.average(self.targets[nearest], weights=weights, axis=1))

    def importance(self) -> Array:
        return self.contributions


Form = Linear | KernelExpansion | GaussianClasses | Prototypes


class Candidate(NamedTuple):
    """A method, fitted with one setting of its parameters. `parameters` names that setting alike in every fold."""

    parameters: str
    form: Form
    columns: Array | slice = slice(None)
    usual: bool = False  # preferred to other candidates that are about as accurate and need as many features


def is_classes(targets: Array) -> bool:
    """Inside this package, classes are integers and measured values are floats."""
    return bool(targets.dtype.kind == "i")
