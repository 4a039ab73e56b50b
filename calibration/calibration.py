"""A whole calibration, and its form as arrays plus JSON."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

from numpy.typing import NDArray

from calibration.alignment import Aligner
from calibration.flat_field import FlatField
from calibration.geometry import Geometry, Grid
from calibration.lens import Lens
from calibration.rectifier import Rectifier
from calibration.references import References

Instrument = list[dict[str, Any]]  # each band's camera and light settings


@dataclass(frozen=True)
class Calibration:
    geometry: Geometry
    references: References | None = None
    wavelengths_nm: tuple[float, ...] | None = None
    sequential: bool = False  # the bands are exposed in turn, so the part moves between them
    instrument: Instrument | None = None

    @cached_property
    def aligner(self) -> Aligner | None:
        return Aligner(self.geometry, self.references, self.sequential) if self.references else None

    @cached_property
    def rectifier(self) -> Rectifier:
        return Rectifier(self.geometry, self.references)

    def to_parts(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        geometry = self.geometry
        arrays: dict[str, NDArray[Any]] = {"homographies": geometry.homographies}
        facts: dict[str, Any] = {
            "frame_shape": geometry.frame_shape,
            "lenses": [asdict(lens) for lens in geometry.lenses],
            "board_heights_mm": geometry.heights_mm,
            "grid": asdict(geometry.grid),
            "wavelengths_nm": self.wavelengths_nm,
            "sequential": self.sequential,
            "instrument": self.instrument,
        }
        their_arrays, their_facts = self.references.to_parts() if self.references else ({}, {})
        return arrays | their_arrays, facts | their_facts

    @classmethod
    def from_parts(cls, arrays: dict[str, NDArray[Any]], facts: dict[str, Any]) -> Self:
        geometry = Geometry(
            tuple(facts["frame_shape"]),
            tuple(Lens(**lens) for lens in facts["lenses"]),
            tuple(facts["board_heights_mm"]),
            arrays["homographies"],
            Grid(**facts["grid"]),
        )
        references = References.from_parts(arrays, facts) if "gain" in arrays else None
        wavelengths_nm = tuple(facts["wavelengths_nm"]) if facts["wavelengths_nm"] else None
        return cls(geometry, references, wavelengths_nm, facts["sequential"], facts["instrument"])


AnyCalibration = Calibration | FlatField  # files can be measured with either; a station needs the geometry
