"""Kohonen's self-organising map: trained by MiniSom, applied to many points at once."""

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats

STEPS_PER_NEURON = 15
SETTLING_PASSES = 8
SETTLING_POINTS = 40_000
TILE_POINTS = 1024  # keeps the table of distances in cache
SMALL_MAP_TILE_POINTS = 12_000  # the same, for a map of a few dozen neurons


def train_map(points: Floats, side: int, rng: np.random.Generator) -> Floats:
    """Weights (side * side, features), row by row, for points (n, features)."""
    from minisom import MiniSom

    steps = STEPS_PER_NEURON * side * side
    seed = int(rng.integers(2**31))
    som = MiniSom(side, side, points.shape[1], sigma=max(side / 4, 0.5), random_seed=seed)
    som.random_weights_init(points)
    som.train(points[rng.integers(len(points), size=steps)], steps)
    weights: Floats = som.get_weights().reshape(side * side, -1).astype(np.float32)

    # The neighbourhood leaves neurons in the gaps between clusters; a few passes without it pull them in.
    points = points[rng.permutation(len(points))[:SETTLING_POINTS]]
    for _ in range(SETTLING_PASSES):
        winners, _ = nearest(weights, points)
        means, hits = means_by_neuron(points, winners, len(weights))
        weights[hits > 0] = means[hits > 0]
    return weights


def scores(weights: Floats, points: NDArray[np.floating]) -> NDArray[np.floating]:
    """What orders the neurons (neurons, features) by their distance from each point (n, features): (n, neurons).

    In |p - w|^2 = |p|^2 - 2 p.w + |w|^2 the first term is the same for every neuron. The rest is
    [p, 1] . [-2 w, |w|^2], which is one matrix product for many points.
    """
    return np.asarray(_with_ones(points) @ _scoring(weights))


def nearest(weights: Floats, points: NDArray[np.floating]) -> tuple[NDArray[np.intp], Floats]:
    """The neuron (n,) with the least of the `scores`, and the distance to it (n,)."""
    winners = np.empty(len(points), np.intp)
    scoring, with_ones = _scoring(weights), _with_ones(points)
    for start in range(0, len(points), TILE_POINTS):
        tile = slice(start, start + TILE_POINTS)
        (with_ones[tile] @ scoring).argmin(axis=1, out=winners[tile])
    offsets = points - weights.take(winners, axis=0)
    return winners, np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


def _scoring(weights: Floats) -> Floats:
    return np.vstack([-2 * weights.T, np.square(weights).sum(axis=1)])


def _with_ones(points: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.column_stack([points, np.ones(len(points), points.dtype)])


def distances_to_nearest(weights: Floats, points: Floats) -> Floats:
    """Only the distances (n,), for points (features, n). Without the winners it is several times as quick."""
    scoring = _scoring(weights).T
    with_ones = np.vstack([points, np.ones(points.shape[1], points.dtype)])
    squares = np.einsum("ij,ij->j", points, points)
    for start in range(0, len(squares), SMALL_MAP_TILE_POINTS):
        tile = slice(start, start + SMALL_MAP_TILE_POINTS)
        squares[tile] += (scoring @ with_ones[:, tile]).min(axis=0)
    return np.asarray(np.sqrt(squares.clip(0, None, out=squares), out=squares))


def means_by_neuron(values: Floats, winners: NDArray[np.intp], neurons: int) -> tuple[Floats, NDArray[np.intp]]:
    """The mean (neurons, columns) of the rows of `values` that each neuron won, and how many it won."""
    hits = np.bincount(winners, minlength=neurons)
    sums = np.column_stack([np.bincount(winners, column, neurons) for column in values.T])
    return (sums / np.maximum(hits, 1)[:, None]).astype(np.float32), hits
