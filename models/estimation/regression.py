"""Regression methods. Each takes standardised columns and yields its whole path, using at most `most` columns."""

from collections.abc import Iterator

import numpy as np

from models.estimation.forms import Array, Candidate, KernelExpansion, Linear, kernel_matrix

MOST_COMPONENTS = 25
MOST_ACTIVE = 60
MOST_LARS_STEPS = 150
MOST_CENTRES = 600  # a kernel fit takes cubic time in its rows


def forward(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """Least squares, adding the column that lowers the residual most."""
    rest, centred = z.copy(), y - y.mean()
    chosen: list[int] = []
    for count in range(1, min(most, MOST_COMPONENTS, max(len(z) // 2, 1)) + 1):
        norms = np.einsum("ij,ij->j", rest, rest)
        free = norms > 1e-10 * len(z)
        if not free.any():
            return
        best = int(np.where(free, (centred @ rest) ** 2 / np.where(free, norms, 1), -1).argmax())
        chosen.append(best)
        rest -= np.outer(rest[:, best], rest[:, best] @ rest / norms[best])
        weights = np.linalg.lstsq(z[:, chosen], centred)[0]
        yield Candidate(f"steps {count}", Linear(weights, float(y.mean())), np.array(chosen))


def pcr(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    axes, singular, scores = np.linalg.svd(z.T, full_matrices=False)
    along = scores @ (y - y.mean())
    for count in range(1, min(MOST_COMPONENTS, int((singular > 1e-7 * singular[0]).sum())) + 1):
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
    rotations, loadings, weights = np.empty((0, z.shape[1])), np.empty((0, z.shape[1])), np.zeros(z.shape[1])
    for count in range(1, min(MOST_COMPONENTS, len(z) - 1, z.shape[1]) + 1):
        if np.linalg.norm(covariance) <= negligible:
            return
        rotation = covariance - (loadings @ covariance) @ rotations
        rotation /= np.linalg.norm(z @ rotation)
        loading, slope = z.T @ (z @ rotation), rotation @ covariance
        rotations, loadings = np.vstack([rotations, rotation]), np.vstack([loadings, loading])
        covariance, weights = covariance - slope * loading, weights + slope * rotation
        yield Candidate(f"components {count}", Linear(weights, float(y.mean())))


def lasso(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    return lars_en(z, y, most, 1e-9)  # a trace of ridge, so that identical columns can be solved for


def elastic_net(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    for l2 in (0.1, 0.001):
        for each in lars_en(z, y, most, l2):
            yield each._replace(parameters=f"{each.parameters}, L2 {l2}")


def lars_en(z: Array, y: Array, most: int, l2: float) -> Iterator[Candidate]:
    """The exact elastic net path, read at fixed shares of the L1 penalty that keeps no column.

    The LARS in scikit-learn has no L2 term, and adding one takes a columns x columns matrix in every fold.
    """
    correlation = z.T @ (y - y.mean()) / len(z)
    largest = l1 = float(np.abs(correlation).max())
    shares = list(np.geomspace(1e-4, 0.9, 28))
    active, weights = np.array([np.abs(correlation).argmax()]), np.zeros(1)
    for _ in range(MOST_LARS_STEPS):
        if not shares or not largest or len(active) > min(most, MOST_ACTIVE):
            return
        picked = z[:, active]
        gram = picked.T @ picked / len(z) + l2 * np.eye(len(active))
        direction = np.linalg.solve(gram, np.sign(correlation[active]))
        fall = (picked @ direction) @ z / len(z)
        fall[active] += l2 * direction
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
        weights, correlation, l1 = weights + step * direction, correlation - step * fall, l1 - step
        if leaves.min() < joins.min():
            active, weights = np.delete(active, leaves.argmin()), np.delete(weights, leaves.argmin())
        else:
            active, weights = np.append(active, joins.argmin()), np.append(weights, 0)


def kernel(z: Array, y: Array, most: int) -> Iterator[Candidate]:
    """Kernel ridge regression. Gamma is per column."""
    rows = np.argsort(y)[np.linspace(0, len(y) - 1, min(len(y), MOST_CENTRES)).round().astype(int)]
    z, y = z[rows], y[rows]
    for degree, gamma in ((2, 0.1), (3, 0.1), (None, 0.003), (None, 0.03), (None, 0.3)):
        strengths, vectors = np.linalg.eigh(kernel_matrix(z, z, gamma / z.shape[1], degree))
        along = vectors.T @ (y - y.mean())
        shape = f"polynomial of degree {degree}" if degree else "RBF"
        for penalty in np.geomspace(1, 1e-7, 8):
            weights = vectors @ (along / (strengths + penalty))
            form = KernelExpansion(z, weights, float(y.mean()), gamma / z.shape[1], degree)
            yield Candidate(f"{shape}, gamma {gamma}, penalty {penalty:.2g}", form)
