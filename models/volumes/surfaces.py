"""The inner sides of the skin, of the fat under it, and of the body wall.

They divide each column into layers. A tissue costs something in a layer where it does not belong, and so does a
difference in depth between neighbouring columns. All costs are for a millimetre, against 0 in the innermost layer.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.core.errors import UnmeasurableError
from models.volumes.columns import Columns
from models.volumes.min_cut import FORBIDDEN, SINK, SOURCE, SurfaceGraph
from models.volumes.profiles import LEVELS_MM, STEPS_MM, Profiles

Depths = NDArray[np.float64]  # in millimetres, one for each column
Levels = NDArray[np.intp]
Nodes = NDArray[np.int32]


class Layer(NamedTuple):
    air: float
    fat: float
    lean: float
    bone: float
    deepest_mm: float

    def costs(self, profiles: Profiles) -> NDArray[np.floating]:
        shares = (profiles.air, profiles.fat, profiles.lean, profiles.bone)
        return np.tensordot((self.air, self.fat, self.lean, self.bone), shares, axes=1)


# Skin reads as lean. It costs a little, so it pays only where it uncovers fat, and a cut face gets none.
SKIN = Layer(air=0.4, fat=0, lean=0.4, bone=0.4, deepest_mm=6)
FAT = Layer(air=2, fat=-0.5, lean=2, bone=2, deepest_mm=80)
WALL = Layer(air=4, fat=0.8, lean=-0.5, bone=-10, deepest_mm=160)

# Organs read as lean too. So the wall's lean counts against it beyond a usual thickness, unless a big bone is near.
THIN_WALL_MM = 15
THICK_WALL_COST = 0.75
BY_BIG_BONES_COST = -1
ROUGHNESS_COST = 0.5
EDGE_REWARD = 12  # in all, for a wall that ends where fat or gas begins


class Bounds(NamedTuple):
    least_mm: Depths
    most_mm: Depths


def find_surfaces(columns: Columns, profiles: Profiles, bounds: list[Bounds]) -> list[Depths]:
    """One for each of `bounds`: those of the skin, of the fat and, if there are three, of the wall."""
    layers = (SKIN, FAT, WALL)[: len(bounds)]
    in_trunk = profiles.in_trunk[:, None]
    outside_the_trunk = (1 - in_trunk) * (WALL.air * profiles.air + WALL.fat * profiles.fat)
    in_wall = WALL.costs(profiles) - outside_the_trunk + BY_BIG_BONES_COST * profiles.lean_by_big_bones
    costs = [SKIN.costs(profiles), FAT.costs(profiles), in_wall][: len(bounds)]

    graph = SurfaceGraph()
    surfaces: list[Nodes] = []
    for layer, outer, inner, own_bounds in zip(layers, costs, [*costs[1:], np.zeros(1)], bounds, strict=True):
        steps = LEVELS_MM[1:] <= layer.deepest_mm
        of_edges = -EDGE_REWARD * np.diff(_wall_edges(profiles), axis=1) if layer is WALL else 0
        nodes = graph.add_surface(((outer - inner) * STEPS_MM + of_edges)[:, steps])
        one, other = nodes[columns.pairs.T]
        graph.charge(one, other, ROUGHNESS_COST * STEPS_MM[steps])
        graph.charge(other, one, ROUGHNESS_COST * STEPS_MM[steps])
        if surfaces:
            graph.charge(surfaces[-1], nodes[:, : surfaces[-1].shape[1]], FORBIDDEN)
        _hold_within(own_bounds, graph, nodes)
        surfaces.append(nodes)
    if WALL in layers:
        _charge_a_thick_wall(graph, surfaces[1], surfaces[2], profiles.lean * in_trunk)

    is_true = graph.cut()
    levels = [is_true[nodes].sum(axis=1) for nodes in surfaces]
    for own_bounds, own_levels in zip(bounds, levels, strict=True):
        _check(own_bounds, own_levels)
    depths = _between_levels(profiles, *levels)
    return [own.clip(*own_bounds) for own, own_bounds in zip(depths, bounds, strict=True)]


def plainly_walled_share(profiles: Profiles, wall_mm: Depths) -> float:
    """The share of the trunk's columns in which the wall ends at fat or gas, and not in the middle of lean."""
    edges = _wall_edges(profiles)
    levels = _level(wall_mm)[:, None]
    at_the_wall = np.take_along_axis(edges, (levels + np.arange(2)).clip(max=len(STEPS_MM)), axis=1).max(axis=1)
    return float(np.sum(at_the_wall > 1 / 2) / max(profiles.in_trunk.sum(), 1))


def _wall_edges(profiles: Profiles) -> NDArray[np.floating]:
    """(column, level): how plainly lean gives way to fat or gas. It looks back two steps, as one may hold the edge."""
    lean_above = np.pad(profiles.lean + profiles.bone, ((0, 0), (2, 0)))[:, :-1]
    loose_below = np.pad(profiles.fat + profiles.air, ((0, 0), (0, 1)))
    return np.asarray((lean_above + loose_below - 1).clip(0) * profiles.in_trunk[:, None])


def _between_levels(profiles: Profiles, skin: Levels, fat: Levels, wall: Levels | None = None) -> list[Depths]:
    """What the steps beside a level hold tells where within them the surface lies."""

    def beside(levels: Levels, shares: NDArray[np.floating], offset: int) -> Depths:
        return np.asarray(np.pad(shares * STEPS_MM, ((0, 0), (1, 1)))[np.arange(len(levels)), levels + offset])

    fat_below_mm = beside(fat, profiles.fat, 1) * (fat > skin)
    depths = [LEVELS_MM[skin], LEVELS_MM[fat] + fat_below_mm - beside(fat, profiles.lean, 0) * (fat > skin)]
    if wall is not None:
        depths.append(np.maximum(LEVELS_MM[wall] - beside(wall, profiles.fat + profiles.air, 0), depths[1]))
    return depths


def _charge_a_thick_wall(graph: SurfaceGraph, fat: Nodes, wall: Nodes, lean: NDArray[np.floating]) -> None:
    """Each step of the wall is charged if the fat ended over `THIN_WALL_MM` above it."""
    fat_levels = np.searchsorted(LEVELS_MM, LEVELS_MM[1:] - THIN_WALL_MM).clip(max=fat.shape[1])
    deep = fat_levels > 0
    graph.charge(wall[:, deep], fat[:, fat_levels[deep] - 1], (THICK_WALL_COST * STEPS_MM * lean)[:, deep])


def _hold_within(bounds: Bounds, graph: SurfaceGraph, nodes: Nodes) -> None:
    levels = np.arange(1, nodes.shape[1] + 1)
    graph.charge(SOURCE, nodes[levels <= _level(bounds.least_mm)[:, None]], FORBIDDEN)
    graph.charge(nodes[levels > _level(bounds.most_mm)[:, None]], SINK, FORBIDDEN)


def _check(bounds: Bounds, levels: Levels) -> None:
    if (levels < _level(bounds.least_mm)).any() or (levels > _level(bounds.most_mm)).any():
        raise UnmeasurableError("the corrections put a surface too deep, or outside the one around it", "unreadable")


def _level(depths_mm: Depths) -> NDArray[np.intp]:
    """The nearest."""
    return np.searchsorted(LEVELS_MM[:-1] + STEPS_MM / 2, depths_mm)
