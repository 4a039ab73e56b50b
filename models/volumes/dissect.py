"""The step `dissect`: sorts a CT scan's voxels into tissues, and adds up their volumes."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from models.core.arrays import Bytes
from models.core.errors import UnmeasurableError
from models.core.findings import Doubt, Findings, Map, Rgb, Voxels
from models.core.sources import Volume
from models.core.step import Step
from models.core.training_set import TrainingSet
from models.volumes.body import BodySettings, find_body
from models.volumes.layers import Distances, LayeredBody, Layers
from models.volumes.slices import draw_slices
from models.volumes.tissues import COLORS, Tissue

LEAST_BODY_MM2 = 400  # in its largest slice
MIXED_HU = 50  # a voxel of fat that is this near to lean is partly muscle or skin

VOLUMES = {
    "lean": (Tissue.lean,),
    "fat": (Tissue.fat_under_skin, Tissue.other_fat),
    "bone": (Tissue.bone,),
    "skin": (Tissue.skin,),
    "fat_under_skin": (Tissue.fat_under_skin,),
    "other_fat": (Tissue.other_fat,),
    "organs": (Tissue.organs,),
    "air": (Tissue.air,),
}
CARCASS = ("lean", "fat", "bone", "skin")  # these make up 100 %


class DissectSettings(BodySettings):
    method: Literal["surfaces", "distances", "thresholds"] = "surfaces"
    distances: Distances = Distances()
    remove_organs: bool = True
    head_pct: float = Field(0, ge=0, le=50)  # of the body's length
    head_is: Literal["last", "first"] = "last"  # last where the scanner was told how the animal lay
    max_cut_off_pct: float = Field(10, ge=0, le=100)  # of the outline, at the edge of the view

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if not self.fat_from_hu < self.lean_from_hu < self.bone_above_hu:
            raise ValueError("`fat_from_hu`, `lean_from_hu` and `bone_above_hu` must rise in that order")
        return self


@dataclass(frozen=True)
class Dissect(Step):
    Settings = DissectSettings
    needs = ("volume",)
    gives = ("voxels",)
    works_untrained = True

    settings: DissectSettings

    @classmethod
    def fit(cls, settings: DissectSettings, training: TrainingSet) -> Self:
        return cls(settings)

    def measurement_names(self) -> list[str]:
        shares = [f"{name}_pct" for name in CARCASS]
        backfat = [] if self.settings.method == "thresholds" else ["backfat_mm"]
        return [*shares, *backfat, *(f"{name}_ml" for name in VOLUMES), "length_mm"]

    def legend(self) -> dict[str, Rgb]:
        return {tissue.name.replace("_", " "): rgb for tissue, rgb in COLORS.items() if tissue}

    def apply(self, findings: Findings) -> None:
        volume, settings = findings.volume, self.settings
        body = find_body(volume, settings, findings.map_tiles)
        tissues = body.tissues
        self._remove_the_head(volume, tissues)
        if max(map(np.count_nonzero, tissues)) * volume.voxel_mm[1] * volume.voxel_mm[2] < LEAST_BODY_MM2:
            findings.draw = partial(draw_slices, volume, tissues)
            raise UnmeasurableError("the scan holds no body")
        measured = {}
        if settings.method != "thresholds":
            measured["backfat_mm"] = self._sort_by_layer(volume, tissues, findings.map_tiles)
        measured |= _amounts(volume, tissues)
        findings.measurements |= {name: measured[name] for name in self.measurement_names()}
        findings.voxels = Voxels(tissues, {tissue.name: rgb for tissue, rgb in COLORS.items()})
        findings.draw = partial(draw_slices, volume, tissues)
        if body.touches_a_table:
            findings.doubts.append(Doubt("cut_off", "the body cannot be told from a table or cradle that it touches"))
        if body.cut_off_pct > settings.max_cut_off_pct:
            words = f"{body.cut_off_pct:.0f} % of the body's outline is cut off by the edge of the view"
            findings.doubts.append(Doubt("cut_off", words))

    def _remove_the_head(self, volume: Volume, tissues: Bytes) -> None:
        slice_mm = volume.slice_mm * tissues.any(axis=(1, 2))
        up_to_mm = np.cumsum(slice_mm) - slice_mm / 2
        from_the_head_mm = up_to_mm if self.settings.head_is == "first" else slice_mm.sum() - up_to_mm
        tissues[from_the_head_mm < slice_mm.sum() * self.settings.head_pct / 100] = Tissue.outside

    def _sort_by_layer(self, volume: Volume, tissues: Bytes, map_slices: Map) -> float:
        """Returns the thickness of the backfat."""
        settings = self.settings
        body = LayeredBody(volume, tissues, settings, map_slices)
        if settings.method == "surfaces":
            layers = body.by_surfaces(settings.remove_organs)
        else:
            layers = body.by_distances(settings.distances, settings.remove_organs)
        list(map_slices(partial(self._sort_slice, volume, tissues, layers), range(len(tissues))))
        return layers.backfat_mm

    def _sort_slice(self, volume: Volume, all_tissues: Bytes, layers: Layers, index: int) -> None:
        tissues = all_tissues[index]
        past_skin, past_fat, *past_wall = (cv2.resize(mm, tissues.shape[::-1]) for mm in layers.past_mm(index))
        lean, fat = tissues == Tissue.lean, tissues == Tissue.other_fat
        mixed = fat & (volume.values[index] >= self.settings.lean_from_hu - MIXED_HU) & (layers.slack_mm > 0)
        pure_fat = fat & ~mixed
        skin = (lean | mixed) & (past_skin < 0)
        under_skin = ((mixed & (past_fat < 0)) | (pure_fat & (past_fat < layers.slack_mm))) & ~skin
        tissues[skin], tissues[under_skin] = Tissue.skin, Tissue.fat_under_skin
        if past_wall:
            inside_the_wall = ((lean | mixed) & (past_wall[0] > 0)) | (pure_fat & (past_wall[0] > -layers.slack_mm))
            tissues[inside_the_wall & ~(skin | under_skin)] = Tissue.organs


def _amounts(volume: Volume, tissues: Bytes) -> dict[str, float]:
    counts: NDArray[np.float32] = np.array([cv2.calcHist([own], [0], None, [8], [0, 8]).ravel() for own in tissues])
    by_tissue_ml = volume.voxel_ml @ counts
    volumes_ml = {name: float(by_tissue_ml[list(own)].sum()) for name, own in VOLUMES.items()}
    carcass_ml = sum(volumes_ml[name] for name in CARCASS)
    return {
        **{f"{name}_ml": ml for name, ml in volumes_ml.items()},
        **{f"{name}_pct": 100 * volumes_ml[name] / carcass_ml for name in CARCASS},
        "length_mm": float(volume.slice_mm @ counts[:, 1:].any(axis=1)),
    }
