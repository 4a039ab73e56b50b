"""Tables of features, and the choice of bands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import ArrayLike

from inline.domain.names import listing
from inline.files.atomic import write_text
from inline.reports.bands import BandStudy
from inline.reports.page import page_text
from inline.scripting.arguments import File, globs, optional_numbers, page_path, path_of
from inline.scripting.calibrations import Calibration
from inline.scripting.models import Model, options_of
from inline.training.band_study import study_bands
from inline.training.feature_export import Row, feature_rows, model_or_recipe
from models.core.training_set import quietly


@dataclass(frozen=True, repr=False)
class BandChoice:
    _study: BandStudy

    @property
    def bands_nm(self) -> list[float]:
        return self._study.bands_nm

    @property
    def figures(self) -> dict[str, Any]:
        """As `inline bands --json` gives them."""
        return self._study.to_json()

    def write_report(self, path: File) -> None:
        write_text(page_path(path), self._study.assessment().page())

    def __repr__(self) -> str:
        return f"<BandChoice: {listing(self.bands_nm)} nm>"

    def _repr_html_(self) -> str:
        assessment = self._study.assessment()
        return page_text(
            "notebook.html", title=assessment.title, findings=assessment.findings, rows=self._study.counts()
        )


def choose_bands(
    data: File,
    count: int,
    *,
    width_nm: float = 10,
    wavelengths: ArrayLike | None = None,
    between: ArrayLike | None = None,
    target: str | None = None,
    features: str | Sequence[object] | None = None,
    group: str | None = None,
    calibration: Calibration | File | None = None,
    seed: int = 0,
) -> BandChoice:
    """As `inline bands` does."""
    options = replace(
        options_of(wavelengths, None, calibration, seed=seed), target=target, features=globs(features), group=group
    )
    between_nm = optional_numbers("between", between)
    return BandChoice(study_bands(path_of(data), count, width_nm, options, quietly, between_nm))


def features(
    model: Model | File,
    data: File,
    *,
    wavelengths: ArrayLike | None = None,
    bands: ArrayLike | None = None,
    calibration: Calibration | File | None = None,
    pixel_map: Model | File | None = None,
    mm_per_px: float | None = None,
) -> list[Row]:
    """The rows of `inline features`, for a model or a recipe. A number that is missing has no key."""
    describer = model.content if isinstance(model, Model) else model_or_recipe(path_of(model))
    options = options_of(wavelengths, bands, calibration, pixel_map, mm_per_px)
    return feature_rows(describer, path_of(data), options, quietly)
