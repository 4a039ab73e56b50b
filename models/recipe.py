"""A recipe: TOML that names the steps of a measurement, and their settings."""

import tomllib
from dataclasses import dataclass
from importlib import resources
from typing import Any

from pydantic import ValidationError

from models.describing import Describer
from models.errors import ModelError
from models.estimation.estimator import EstimateSettings
from models.features.bands import BandHistograms, BandStatistics
from models.features.texture import Curvelets, ScaleSpace, Wavelets
from models.step import Step, StepSettings
from models.steps.foreign_patches import ForeignPatches
from models.steps.identify_product import IdentifyProduct
from models.steps.sort_pixels import SortPixels
from models.steps.tissue_shares import TissueShares

STEPS: dict[str, type[Step]] = {
    "sort_pixels": SortPixels,
    "identify_product": IdentifyProduct,
    "tissue_shares": TissueShares,
    "foreign_patches": ForeignPatches,
}
DESCRIBERS: dict[str, type[Describer]] = {
    "band_statistics": BandStatistics,
    "band_histograms": BandHistograms,
    "scale_space": ScaleSpace,
    "wavelets": Wavelets,
    "curvelets": Curvelets,
}


class _Layout(StepSettings):
    name: str
    description: str = ""
    background: tuple[str, ...] = ()
    steps: list[dict[str, Any]] = []
    estimate: EstimateSettings | None = None


@dataclass(frozen=True)
class Recipe:
    text: str
    name: str
    description: str
    background: tuple[str, ...]  # the classes that are not product
    steps: dict[str, StepSettings]
    describers: dict[str, Describer]
    estimate: EstimateSettings | None


def built_in_recipes() -> dict[str, str]:
    """The text of each, by name."""
    files = sorted(resources.files("models").joinpath("recipes").iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".toml"): file.read_text(encoding="utf-8") for file in files}


def parse_recipe(text: str) -> Recipe:
    place = ""
    steps: dict[str, StepSettings] = {}
    describers: dict[str, Describer] = {}
    try:
        layout = _Layout.model_validate(tomllib.loads(text))
        for keys in layout.steps:
            name = str(keys.pop("step", ""))
            if name not in STEPS | DESCRIBERS or name in steps | describers:
                raise ModelError(
                    f"step = '{name}' is unknown or repeated; the steps are {', '.join(STEPS | DESCRIBERS)}"
                )
            place = f"step '{name}', "
            if name in DESCRIBERS:
                describers[name] = DESCRIBERS[name].model_validate(keys)
            elif missing := [earlier for earlier in STEPS[name].after if earlier not in steps]:
                raise ModelError(f"step '{name}' needs '{missing[0]}' before it")
            else:
                steps[name] = STEPS[name].Settings.model_validate(keys)
    except tomllib.TOMLDecodeError as error:
        raise ModelError(f"not valid TOML: {error}") from None
    except ValidationError as error:
        problems = (f"key '{'.'.join(map(str, each['loc']))}': {each['msg']}" for each in error.errors())
        raise ModelError(place + "; ".join(problems)) from None
    if bool(describers) > bool(layout.estimate) or not (steps or layout.estimate):
        raise ModelError("a recipe needs steps, and one with features needs a table [estimate]")
    background = dict.fromkeys(["background", *(name.strip().lower() for name in layout.background)])
    return Recipe(text, layout.name, layout.description, tuple(background), steps, describers, layout.estimate)
