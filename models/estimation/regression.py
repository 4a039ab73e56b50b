"""Regression methods.

Each takes standardised columns `z` (rows, columns) and values `y` (rows,). It yields one candidate for each setting
of its parameters, using at most `most` columns.
"""

from collections.abc import Iterator

import numpy as np

from models.estimation.forms import Array, Candidate, KernelExpansion, Linear, kernel_matrix

MOST_COMPONENTS = 25
MOST_ACTIVE = 60
MOST_LARS_STEPS = 150
MOST_CENTRES = 600  # a kernel fit takes cubic time in its rows


def forward(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """Least squares, adding the column that lowers the residual most."""
    rest = z.copy()  # what the chosen columns do not explain of each column
    centred = y - y.mean()
    chosen: list[int] = []
    for count in range(1, min(most, MOST_COMPONENTS, max(len(z) // 2, 1)) + 1):
        norms = np.einsum("ij,ij->j", rest, rest)
        free = norms > 1e-10 * len(z)
        if not free.any():
            return
        gains = (centred @ rest) ** 2 / np.where(free, norms, 1)
        best = int(np.where(free, gains, -1).argmax())
        chosen.append(best)
        rest -= np.outer(rest[:, best], rest[:, best] @ rest / norms[best])
        weights = np.linalg.lstsq(z[:, chosen], centred)[0]
        yield Candidate(f"steps {count}", Linear(weights, float(y.mean())), np.array(chosen))


def pcr(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """Principal component regression."""
    axes, singular, scores = np.linalg.svd(z.T, full_matrices=False)
    along = scores @ (y - y.mean())
    rank = int((singular > 1e-7 * singular[0]).sum())
    for count in range(1, min(MOST_COMPONENTS, rank) + 1):
        weights = axes[:, :count] @ (along[:count] / singular[:count])
        yield Candidate(f"components {count}", Linear(weights, float(y.mean())))


def ridge(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """The penalty is per cell of the table, so that one grid suits every size."""
    axes, singular, scores = np.linalg.svd(z.T, full_matrices=False)
    along = scores @ (y - y.mean())
    for penalty in np.geomspace(10, 1e-8, 19):
        weights = axes @ (along * singular / (singular**2 + penalty * z.size))
        yield Candidate(f"penalty {penalty:.2g}", Linear(weights, float(y.mean())))


def pls(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """Partial least squares for one target, deflating the covariance in place of the table."""
    covariance = z.T @ (y - y.mean())
    negligible = 1e-10 * np.linalg.norm(covariance)
    rotations = np.empty((0, z.shape[1]))  # (component, column)
    loadings = np.empty((0, z.shape[1]))
    weights = np.zeros(z.shape[1])
    for count in range(1, min(MOST_COMPONENTS, len(z) - 1, z.shape[1]) + 1):
        if np.linalg.norm(covariance) <= negligible:
            return
        rotation = covariance - (loadings @ covariance) @ rotations
        rotation /= np.linalg.norm(z @ rotation)
        loading = z.T @ (z @ rotation)
        slope = rotation @ covariance
        rotations = np.vstack([rotations, rotation])
        loadings = np.vstack([loadings, loading])
        covariance = covariance - slope * loading
        weights = weights + slope * rotation
        yield Candidate(f"components {count}", Linear(weights, float(y.mean())))


def lasso(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    return lars_en(z, y, most, 1e-9)  # a trace of ridge, so that identical columns can be solved for


def elastic_net(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    for l2 in (0.1, 0.001):
        for candidate in lars_en(z, y, most, l2):
            yield candidate._replace(parameters=f"{candidate.parameters}, L2 {l2}")


def lars_en(z: Array, y: Array, most: int, l2: float) -> Iterator[Candidate]:
    """The exact elastic net path by least angle regression (LARS-EN).

    The L1 penalty falls from the least that keeps no column, and a candidate is yielded at fixed shares of that.
    The weights move in a straight line until a column joins the active ones or leaves them.

    The LARS in scikit-learn has no L2 term, and adding one takes a columns x columns matrix in every fold.
    """
    correlation = z.T @ (y - y.mean()) / len(z)
    largest = l1 = float(np.abs(correlation).max())
    shares = list(np.geomspace(1e-4, 0.9, 28))
    active = np.array([np.abs(correlation).argmax()])
    weights = np.zeros(1)
    for _ in range(MOST_LARS_STEPS):
        if not shares or not largest or len(active) > min(most, MOST_ACTIVE):
            return
        picked = z[:, active]
        gram = picked.T @ picked / len(z) + l2 * np.eye(len(active))
        direction = np.linalg.solve(gram, np.sign(correlation[active]))
        fall = (picked @ direction) @ z / len(z)  # of each correlation, as the penalty falls by 1
        fall[active] += l2 * direction
        # How far the penalty must fall for a correlation to reach +l1 or -l1, and for a weight to reach 0.
        with np.errstate(divide="ignore", invalid="ignore"):
            rising = np.where(fall < 1, (l1 - correlation) / (1 - fall), np.inf)
            sinking = np.where(fall > -1, (l1 + correlation) / (1 + fall), np.inf)
            leaves = np.where(weights * direction < 0, -weights / direction, np.inf)
        joins = np.maximum(np.minimum(rising, sinking), 0)
        joins[active] = np.inf
        step = min(joins.min(), leaves.min(), l1)
        while shares and shares[-1] * largest >= l1 - step:
            share = shares.pop()
            form = Linear(weights + (l1 - share * largest) * direction, float(y.mean()))
            yield Candidate(f"L1 {share:.2g}", form, active)
        weights = weights + step * direction
        correlation = correlation - step * fall
        l1 = l1 - step
        if leaves.min() < joins.min():
            active = np.delete(active, leaves.argmin())
            weights = np.delete(weights, leaves.argmin())
        else:
            active = np.append(active, joins.argmin())
            weights = np.append(weights, 0)


def kernel(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """Kernel ridge regression. Gamma is divided by the number of columns."""
    even_ranks = np.linspace(0, len(y) - 1, min(len(y), MOST_CENTRES)).round().astype(int)
    rows = np.argsort(y)[even_ranks]
    z, y = z[rows], y[rows]
    for degree, gamma in ((2, 0.1), (3, 0.1), (None, 0.003), (None, 0.03), (None, 0.3)):
        eigenvalues, vectors = np.linalg.eigh(kernel_matrix(z, z, gamma / z.shape[1], degree))
        along = vectors.T @ (y - y.mean())
        shape = f"polynomial of degree {degree}" if degree else "RBF"
        for penalty in np.geomspace(1, 1e-7, 8):
            weights = vectors @ (along / (eigenvalues + penalty))
            form = KernelExpansion(z, weights, float(y.mean()), gamma / z.shape[1], degree)
            yield Candidate(f"{shape}, gamma {gamma}, penalty {penalty:.2g}", form)
