"""Kohonen's self-organising map: trained by MiniSom, applied to many points at once."""

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats

STEPS_PER_NEURON = 15
SETTLING_PASSES = 8
SETTLING_POINTS = 40_000
TILE_POINTS = 1024  # keeps the table of distances in cache


def train_map(points: Floats, side: int, rng: np.random.Generator) -> Floats:
    """Weights (side * side, features), row by row, for points (n, features)."""
    from minisom import MiniSom

    steps = STEPS_PER_NEURON * side * side
    som = MiniSom(side, side, points.shape[1], sigma=max(side / 4, 0.5), random_seed=int(rng.integers(2**31)))
    som.random_weights_init(points)
    som.train(points[rng.integers(len(points), size=steps)], steps)
    weights: Floats = som.get_weights().reshape(side * side, -1).astype(np.float32)

    # The neighbourhood leaves neurons in the gaps between clusters; a few passes without it pull them in.
    points = points[rng.permutation(len(points))[:SETTLING_POINTS]]
    for _ in range(SETTLING_PASSES):
        means, hits = means_by_neuron(points, nearest(weights, points)[0], len(weights))
        weights[hits > 0] = means[hits > 0]
    return weights


def nearest(weights: Floats, points: NDArray[np.floating]) -> tuple[NDArray[np.intp], Floats]:
    """Each point's nearest neuron and its distance from it, by |p - w|^2 = |p|^2 - 2 p.w + |w|^2."""
    winners = np.empty(len(points), np.intp)
    scoring = np.vstack([-2 * weights.T, np.square(weights).sum(axis=1)])
    with_ones = np.column_stack([points, np.ones(len(points), points.dtype)])
    for start in range(0, len(points), TILE_POINTS):
        tile = slice(start, start + TILE_POINTS)
        (with_ones[tile] @ scoring).argmin(axis=1, out=winners[tile])
    offsets = points - weights[winners]
    return winners, np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


def means_by_neuron(values: Floats, winners: NDArray[np.intp], neurons: int) -> tuple[Floats, NDArray[np.intp]]:
    """The mean (neurons, columns) of the rows of `values` that each neuron won, and how many it won."""
    hits = np.bincount(winners, minlength=neurons)
    sums = np.column_stack([np.bincount(winners, column, neurons) for column in values.T])
    return (sums / np.maximum(hits, 1)[:, None]).astype(np.float32), hits
