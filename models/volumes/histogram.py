"""The step `hounsfield_histogram`: the volume at each density, from which PLS predicts a dissection."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from models.core.errors import UnmeasurableError
from models.core.findings import Findings
from models.core.step import Step, StepSettings
from models.core.training_set import TrainingSet
from models.volumes.tissues import Tissue


class HistogramSettings(StepSettings):
    low_hu: int = Field(-120, ge=-1024)
    high_hu: int = Field(100, le=3072)
    bin_hu: int = Field(5, ge=1)
    tissues: tuple[str, ...] = Field(("lean", "fat_under_skin", "other_fat", "bone", "skin"), min_length=1)
    from_pct: float = Field(0, ge=0)  # of the body's length, from the first slice
    to_pct: float = Field(100, le=100)
    relative: bool = False  # shares in place of millilitres, to learn a content such as intramuscular fat

    @field_validator("tissues")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [name for name in names if name not in Tissue.__members__]:
            raise ValueError(f"'{unknown[0]}' is not one of {', '.join(Tissue.__members__)}")
        return names

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.low_hu + self.bin_hu > self.high_hu or self.from_pct >= self.to_pct:
            raise ValueError("`low_hu` must be a bin below `high_hu`, and `from_pct` below `to_pct`")
        return self


@dataclass(frozen=True)
class HounsfieldHistogram(Step):
    """One histogram for each tube voltage. A tissue reads differently at each, so the features are named by it."""

    Settings = HistogramSettings
    needs = ("volume", "voxels")
    gives = ("features",)
    works_untrained = True

    settings: HistogramSettings

    @classmethod
    def fit(cls, settings: HistogramSettings, training: TrainingSet) -> Self:
        return cls(settings)

    def apply(self, findings: Findings) -> None:
        volume, settings = findings.volume, self.settings
        assert findings.voxels
        classes = findings.voxels.classes
        is_wanted = np.array([tissue.name in settings.tissues for tissue in Tissue])
        edges_hu = np.arange(settings.low_hu, settings.high_hu + 1, settings.bin_hu)
        slices = self._slices_in_the_region(classes, volume.slice_mm)

        features: dict[str, float] = {}
        for tube_kv, values in [(volume.tube_kv, volume.values), *volume.other_energies.items()]:
            counts = [np.histogram(values[index][is_wanted[classes[index]]], edges_hu - 0.5)[0] for index in slices]
            volumes_ml = volume.voxel_ml[slices] @ np.reshape(counts, (len(slices), len(edges_hu) - 1))
            if not volumes_ml.any():
                raise UnmeasurableError("no voxel of the histogram's region lies in its range")
            amounts = volumes_ml / volumes_ml.sum() if settings.relative else volumes_ml
            stem = f"at_{tube_kv:g}kv" if tube_kv else "at"
            features |= {f"{stem}_{hu}hu": float(amount) for hu, amount in zip(edges_hu, amounts, strict=False)}

        wanted = {name for name in findings.wanted_features or () if name.startswith("at_") and name.endswith("hu")}
        if wanted - features.keys():
            raise UnmeasurableError("the scan lacks a tube voltage that the model was trained at", "unlike_training")
        findings.features |= features

    def _slices_in_the_region(self, classes: NDArray[np.uint8], slice_mm: NDArray[np.float64]) -> NDArray[np.intp]:
        of_the_body_mm = slice_mm * classes.any(axis=(1, 2))
        middles_pct = 100 * (np.cumsum(of_the_body_mm) - of_the_body_mm / 2) / of_the_body_mm.sum()
        return np.flatnonzero((self.settings.from_pct <= middles_pct) & (middles_pct <= self.settings.to_pct))
