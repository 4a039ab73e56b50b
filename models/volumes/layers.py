"""Two ways to tell where the skin, the fat under it and the organs lie: by surfaces, or by fixed distances."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # loads its parts when they are first used, which spares a station time at its start

from models.core.arrays import Bytes, Floats
from models.core.errors import UnmeasurableError
from models.core.findings import Map
from models.core.sources import Volume
from models.core.step import StepSettings
from models.volumes.body import BodySettings
from models.volumes.columns import Columns, coarse_mm, lay_columns, share_of
from models.volumes.profiles import LEVELS_MM, STEPS_MM, Profiles, profiles_of
from models.volumes.surfaces import Bounds, Depths, find_surfaces, plainly_walled_share
from models.volumes.tissues import SURFACES, Tissue

LEAST_GAS_ML = 10  # lungs and guts hold more, and a cut or a limb less
GUT_POCKETS = 3
PLAINLY_WALLED = 0.3
DISTANCES_GRID_MM = 4


class Distances(StepSettings):
    """Bardera, Kongsro and Boada's, for pigs of 120 kg."""

    skin_mm: float = 20
    fat_mm: float = 30
    organs_from_bone_mm: float = 45
    organs_from_outside_mm: float = 100
    organs_grow_mm: float = 42


@dataclass(frozen=True)
class Layers:
    # For one slice, on any grid: how far each pixel lies past the skin, past the fat and, with organs, past the wall.
    past_mm: Callable[[int], list[Floats]]
    backfat_mm: float
    slack_mm: float  # a surface may be so far out, so this near to it a voxel goes by its own value


class LayeredBody:
    def __init__(self, volume: Volume, tissues: Bytes, settings: BodySettings, map_slices: Map) -> None:
        self._volume = volume
        self._tissues = tissues
        self._columns = lay_columns(volume, tissues, map_slices)
        self._profiles = profiles_of(volume, tissues, self._columns, settings, map_slices)

    def by_surfaces(self, with_organs: bool) -> Layers:
        columns = self._columns
        skin_mm, fat_mm, *wall_mm = (with_organs and self._with_a_wall()) or self._find(SURFACES[:2])
        # The coarse grid blurs the outline, which must neither cut into the skin nor give a cut face any.
        surfaces = [np.where(skin_mm > 0, skin_mm + columns.pixel_mm / 2, -columns.pixel_mm), fat_mm, *wall_mm]

        def past_mm(index: int) -> list[Floats]:
            return [np.subtract(columns.sections[index].depth_mm, columns.spread(index, depths)) for depths in surfaces]

        return Layers(past_mm, _backfat_mm(columns, self._profiles, fat_mm), slack_mm=3)

    def by_distances(self, distances: Distances, with_organs: bool) -> Layers:
        past_the_wall_mm = self._past_the_wall_mm(distances) if with_organs else None

        def past_mm(index: int) -> list[Floats]:
            depth_mm = self._columns.sections[index].depth_mm
            of_the_wall = [] if past_the_wall_mm is None else [past_the_wall_mm[index]]
            return [depth_mm - distances.skin_mm, depth_mm - distances.fat_mm, *of_the_wall]

        fat_mm = np.full(len(self._columns), distances.fat_mm)
        return Layers(past_mm, _backfat_mm(self._columns, self._profiles, fat_mm), slack_mm=0)

    def _with_a_wall(self) -> list[Depths] | None:
        """None for a cut or a limb. That may hold a pocket of air too, but neither guts nor a plain wall around it."""
        profiles = self._profiles
        if any(correction.surface == "wall" for correction in self._volume.corrections):
            return self._find(SURFACES)
        if profiles.gas_ml < LEAST_GAS_ML:
            return None
        surfaces = self._find(SURFACES)
        has_guts = profiles.gas_pockets >= GUT_POCKETS and profiles.lean_by_big_bones.any()
        return surfaces if has_guts or plainly_walled_share(profiles, surfaces[2]) >= PLAINLY_WALLED else None

    def _find(self, surfaces: Sequence[str]) -> list[Depths]:
        bounds = [_bounds(surface, self._volume, self._columns) for surface in surfaces]
        return find_surfaces(self._columns, self._profiles, bounds)

    def _past_the_wall_mm(self, distances: Distances) -> Floats:
        """The organs lie around whatever is far from both the bones and the outside."""
        volume = self._volume
        stride = max(round(DISTANCES_GRID_MM / coarse_mm(volume)), 1)
        grid_mm = (volume.voxel_mm[0], stride * coarse_mm(volume), stride * coarse_mm(volume))

        def distance_mm(targets: np.ndarray) -> Floats:
            if not targets.any():
                return np.full(targets.shape, 1000, np.float32)
            return np.asarray(scipy.ndimage.distance_transform_edt(~targets, grid_mm), np.float32)

        bone = np.array([share_of(own == Tissue.bone, volume)[::stride, ::stride] > 1 / 2 for own in self._tissues])
        depth_mm = np.array([section.depth_mm[::stride, ::stride] for section in self._columns.sections])
        core = (distance_mm(bone) > distances.organs_from_bone_mm) & (depth_mm > distances.organs_from_outside_mm)
        return distances.organs_grow_mm - distance_mm(core)


def _bounds(surface: str, volume: Volume, columns: Columns) -> Bounds:
    """A correction fixes the columns around it. From there the surface may slope away by 45 degrees."""
    least_mm, most_mm = np.zeros(len(columns)), np.full(len(columns), np.inf)
    for correction in (own for own in volume.corrections if own.surface == surface):
        section = columns.sections[correction.slice]
        middle = np.array([correction.y, correction.x]) + 0.5
        pixel = tuple((middle * section.inside.shape / volume.values.shape[1:]).astype(int))
        if not section.inside[pixel]:
            raise UnmeasurableError(f"a correction in slice {correction.slice + 1} is outside the body", "unreadable")
        point = section.nearest[pixel]
        away_mm = np.linalg.norm(columns.tops_mm - section.outline_mm[point], axis=1)
        leeway_mm = (away_mm - away_mm[columns.around[correction.slice].columns[point]].max()).clip(0)
        least_mm = np.maximum(least_mm, section.depth_mm[pixel] - leeway_mm)
        most_mm = np.minimum(most_mm, section.depth_mm[pixel] + leeway_mm)
    between_two = least_mm > most_mm  # close corrections that differ
    least_mm[between_two] = most_mm[between_two] = (least_mm + most_mm)[between_two] / 2
    return Bounds(least_mm, most_mm)


def _backfat_mm(columns: Columns, profiles: Profiles, fat_mm: Depths) -> float:
    """The median thickness of the fat over the muscles along the spine, in the middle half of the length."""
    in_the_layer = LEVELS_MM[:-1] <= fat_mm[:, None]
    thickness_mm = (profiles.fat_voxels * in_the_layer) @ STEPS_MM
    covered = (fat_mm > 0) & (thickness_mm > 0)
    positions_mm = columns.tops_mm[:, 0]
    first_mm, last_mm = np.quantile([positions_mm.min(), positions_mm.max()], [1 / 4, 3 / 4])
    over_the_spine = covered * (profiles.lean_by_big_bones @ STEPS_MM)
    in_the_middle = (first_mm <= positions_mm) & (positions_mm <= last_mm)
    for weights in (over_the_spine * in_the_middle, over_the_spine, covered.astype(float)):  # a cut may have no bone
        if weights.any():
            return float(np.quantile(thickness_mm, 1 / 2, weights=weights, method="inverted_cdf"))
    return 0.0
