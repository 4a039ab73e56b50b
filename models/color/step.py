"""The step `color`: CIELAB of the product and of each of its tissues."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field

from models.color.colorimeter import Colorimeter, colorimeter
from models.core.arrays import Floats
from models.core.errors import ModelError, NothingToLearnError, UnmeasurableError
from models.core.findings import Findings, measurement_name
from models.core.step import Step, StepSettings
from models.core.training_set import TrainingSet

AXES = ("l_star", "a_star", "b_star")
LEAST_PIXELS = 30


class ColorSettings(StepSettings):
    max_delta_e: float = Field(3.0, gt=0)  # the most error that the bands may be expected to give
    white: float | None = Field(None, gt=0)  # the value that stands for 100 %; by default 1, of reflectance
    optional: bool = False


@dataclass(frozen=True)
class Color(Step):
    Settings = ColorSettings
    uses = ("pixels",)
    works_untrained = True
    runs_in_doubt = True

    settings: ColorSettings
    tissues: dict[str, int]  # each one's index among the model's classes
    delta_e: float | None  # expected of the bands that it was trained on

    @classmethod
    def is_optional(cls, settings: ColorSettings) -> bool:
        return settings.optional

    @classmethod
    def fit(cls, settings: ColorSettings, training: TrainingSet) -> Self:
        if training.inputs is None:
            return cls(settings, {}, None)
        try:
            meter = _colorimeter_for(settings, training.inputs.wavelengths_nm, training.inputs.values == "counts")
            if training.samples:  # floats need not be reflectance
                _lab(meter, settings, _spectra(training.samples[0].read()))
        except ModelError as error:
            raise NothingToLearnError(str(error)) from None
        return cls(settings, dict(training.tissues) if training.has("pixels") else {}, meter.delta_e)

    def measurement_names(self) -> list[str]:
        return [measurement_name(subject, axis) for subject in ("", *self.tissues) for axis in AXES]

    def training_notes(self) -> dict[str, str]:
        return {"color": f"expect a mean ΔE of {self.delta_e:.1f} from these bands"} if self.delta_e else {}

    def apply(self, findings: Findings) -> None:
        spectra = _spectra(findings)
        by_subject = {"": spectra}
        if pixels := findings.pixels:
            classes = (pixels.tissue_map or pixels.pixel_map).guess(spectra)
            of_tissues = {name: spectra[classes == index] for name, index in self.tissues.items()}
            by_subject |= {name: own for name, own in of_tissues.items() if len(own) >= LEAST_PIXELS}
        try:
            meter = _colorimeter_for(self.settings, findings.wavelengths_nm, findings.holds_counts)
            colors = {subject: _lab(meter, self.settings, own) for subject, own in by_subject.items()}
        except ModelError as error:
            raise UnmeasurableError(str(error), "missing_measurement") from None
        findings.doubt_a_mean_of_the_valid_pixels()

        for subject, values in colors.items():
            for axis, value, half_width in zip(AXES, values, meter.half_widths.tolist(), strict=True):
                name = measurement_name(subject, axis)
                ends = {f"{name}_low": value - half_width, f"{name}_high": value + half_width}
                findings.measurements |= {name: value} | ends


def _colorimeter_for(
    settings: ColorSettings, wavelengths_nm: tuple[float, ...] | None, holds_counts: bool
) -> Colorimeter:
    if wavelengths_nm is None:
        raise ModelError("colour needs the bands' wavelengths, which --wavelengths gives")
    meter = colorimeter(wavelengths_nm)
    if meter.delta_e > settings.max_delta_e:
        raise ModelError(
            f"these bands would give colour with a mean ΔE of {meter.delta_e:.1f}, "
            f"and `max_delta_e` is {settings.max_delta_e:g}"
        )
    if holds_counts and settings.white is None:
        raise ModelError("colour needs reflectance, and the images hold counts; calibrate them, or set `white`")
    return meter


def _spectra(findings: Findings) -> Floats:
    """(n, band): enough of the product's pixels for a mean."""
    stride = findings.overview_stride
    rows, columns = findings.pixels.window if findings.pixels else np.s_[:, :]
    planes = findings.cube[:, rows.start : rows.stop : stride, columns.start : columns.stop : stride]
    counted = np.isfinite(planes).all(axis=0)
    if findings.pixels:
        counted &= findings.overview(findings.pixels.product) > 0
    return planes[:, counted].T


def _lab(meter: Colorimeter, settings: ColorSettings, spectra: Floats) -> list[float]:
    """A colorimeter averages the light over its aperture, and not the colours."""
    if not len(spectra):
        raise ModelError("no pixel of the product is valid")
    mean = spectra.mean(axis=0, dtype=np.float64) / (settings.white or 1)
    return [round(value, 3) + 0.0 for value in meter.lab(mean).tolist()]  # so that a grey reads 0, and never -0
