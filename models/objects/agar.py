"""Tells a clean plate from one that a lawn has covered. Neither shows colonies, but only one shows its agar."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from pydantic import Field

from models.core.arrays import Floats
from models.core.errors import NothingToLearnError, UnmeasurableError
from models.core.findings import Findings
from models.core.step import Step, StepSettings
from models.core.training_set import TrainingSet
from models.objects.dish import find_dish, spread

MIDDLE_SHARE = 0.8  # of the dish's radius
LEAST_AGAR = 0.1  # of that middle; if the colonies leave less, they are taken with it
GRAIN_SHARE = 0.01  # of that radius: the size of a lawn's grain
SMOOTHEST = 0.004  # of the agar's brightness, for images with next to no noise
MANY_COLONIES = 30
AMONG_COLONIES = 3  # times as much change is allowed where so many tint the agar, and show that it can be counted
ROUGHER = 2.5  # times the roughest agar in training


class AgarSettings(StepSettings):
    few_colonies: int = Field(5, ge=0)
    max_change_pct: float = Field(8, gt=0)


@dataclass(frozen=True)
class CheckAgar(Step):
    Settings = AgarSettings
    needs = ("cube", "objects")
    if_left_out = "an even lawn counts as no colonies"

    settings: AgarSettings
    spectra: Floats  # (plate, band)
    roughest: float
    patchiest: float

    @classmethod
    def fit(cls, settings: AgarSettings, training: TrainingSet) -> Self:
        looks = [_look_of_the_agar(findings) for _, findings in training.measured("Looking at the agar")]
        if not looks:
            raise NothingToLearnError("no sample shows a dish")
        spectra, roughnesses, patchinesses = zip(*looks, strict=True)
        return cls(settings, np.array(spectra, np.float32), max(*roughnesses, SMOOTHEST), max(patchinesses))

    def apply(self, findings: Findings) -> None:
        if findings.in_training:
            return
        colonies = len(findings.objects or ())
        is_nearly_bare = colonies <= self.settings.few_colonies
        crowding = min(colonies / MANY_COLONIES, 1)
        allowed_pct = self.settings.max_change_pct * (1 if is_nearly_bare else 1 + crowding * (AMONG_COLONIES - 1))
        spectrum, roughness, patchiness = _look_of_the_agar(findings)
        change_pct = 100 * (np.abs(spectrum - self.spectra).max(axis=1) / self.spectra.mean(axis=1)).min()
        if change_pct > allowed_pct:
            differs = f"differs by {change_pct:.0f} % from that of every training plate"
        elif is_nearly_bare and roughness > ROUGHER * self.roughest:
            differs = "is grainier than that of every training plate"
        elif is_nearly_bare and 100 * (patchiness - self.patchiest) > allowed_pct:
            differs = "is patchier than that of every training plate"
        else:
            return
        raise UnmeasurableError(f"the agar {differs}, so a lawn may cover it", code="overgrown")


def _look_of_the_agar(findings: Findings) -> tuple[Floats, float, float]:
    """The median spectrum between the colonies, and as shares of that, how much its grain and its wide areas vary."""
    cube = findings.cube[:, :, :]
    cube = np.nan_to_num(cube, nan=float(np.nanmax(cube)))
    dish = find_dish(cube)
    middle = replace(dish, radius=MIDDLE_SHARE * dish.radius).mask(cube.shape[1:])
    colonies = np.zeros(middle.shape, np.uint8)
    for colony in findings.objects or ():
        cv2.fillPoly(colonies, [colony.outline], (1,))
    between = middle & (colonies == 0)
    agar = between if between.sum() > LEAST_AGAR * middle.sum() else middle

    spectrum = np.median(cube[:, agar], axis=1)
    brightness = max(float(spectrum.mean()), 1e-9)
    grain_px = GRAIN_SHARE * dish.radius
    fine, coarse = (cv2.GaussianBlur(cube.mean(axis=0), (0, 0), sigma) for sigma in (grain_px / 3, 2 * grain_px))
    darker, brighter = np.percentile(coarse[agar], [25, 75])
    return (
        spectrum,
        spread(np.asarray(fine - coarse, np.float32)[agar]) / brightness,
        float(brighter - darker) / brightness,
    )
