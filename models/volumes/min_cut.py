"""Several surfaces through the same columns, found together as one minimum cut (Li, Wu, Chen and Sonka, 2006).

A node stands for "this surface lies at this level of this column, or deeper". The source's side of the cut holds the
statements that are true, and an edge charges its capacity when its tail is true and its head is false.
"""

import numpy as np
import scipy  # loads its parts when they are first used, which spares a station time at its start
from numpy.typing import ArrayLike, NDArray

SOURCE, SINK = 0, 1
UNITS = 2  # of capacity, which must be whole, for a cost of 1
FORBIDDEN = 1e6  # as a cost


class SurfaceGraph:
    def __init__(self) -> None:
        self._count = 2
        self._edges: list[list[NDArray[np.int32]]] = []  # tails, heads and capacities

    def add_surface(self, steps: NDArray[np.floating]) -> NDArray[np.int32]:
        """`steps` is (column, step): the cost of going one level deeper. Returns the node at the end of each step."""
        nodes = self._count + np.arange(steps.size, dtype=np.int32).reshape(steps.shape)
        self._count += steps.size
        self.charge(nodes, SINK, steps)
        self.charge(SOURCE, nodes, -steps)
        self.charge(nodes[:, 1:], nodes[:, :-1], FORBIDDEN)
        return nodes

    def charge(self, if_true: ArrayLike, and_false: ArrayLike, cost: ArrayLike) -> None:
        """The arguments broadcast. A cost of 0 or less adds nothing."""
        capacity = np.rint(np.multiply(cost, UNITS)).astype(np.int32)
        edges = np.broadcast_arrays(np.asarray(if_true, np.int32), np.asarray(and_false, np.int32), capacity)
        self._edges.append([values[edges[2] > 0] for values in edges])

    def cut(self) -> NDArray[np.bool_]:
        """Whether each node is true in the cheapest choice of all surfaces."""
        tails, heads, capacities = (np.concatenate(values) for values in zip(*self._edges, strict=True))
        graph = scipy.sparse.csr_array((capacities, (tails, heads)), shape=(self._count, self._count))
        room = graph - scipy.sparse.csgraph.maximum_flow(graph, SOURCE, SINK).flow
        is_true = np.zeros(self._count, bool)
        is_true[scipy.sparse.csgraph.breadth_first_order(room > 0, SOURCE, return_predecessors=False)] = True
        return is_true
