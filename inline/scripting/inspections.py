"""What a model found in one part, as arrays and plain records."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from inline.domain.names import folded, listing
from inline.domain.quantities import without_interval_ends
from inline.domain.result import Outcome
from inline.errors import UserError
from inline.files.images import Image
from inline.pictures.overlay import legend
from inline.reports.page import page_text
from inline.training.class_spectra import mean_spectrum
from inline.training.inspected import Inspected
from models.core.findings import UNKNOWN
from models.estimation.prediction_map import PredictionMap
from models.pixels.class_map import product_mask


@dataclass(frozen=True, repr=False)
class Inspection:
    _inspected: Inspected

    @property
    def source(self) -> str:
        return self._inspected.source

    @property
    def result(self) -> Outcome:
        """The label, the measurements and the verdict, as `inline inspect --json` gives them."""
        return self._inspected.outcome

    @property
    def image(self) -> Image:
        """The cube that was measured, with all of its bands."""
        if (cube := self._inspected.cube) is None:
            raise UserError(f"{self.source} is no image, so it has no cube.")
        return cube.as_image()

    @property
    def features(self) -> dict[str, float]:
        return dict(self._inspected.features)

    @property
    def prediction_map(self) -> PredictionMap | None:
        """Each product pixel's estimate, if the model was trained on a table of spectra."""
        return self._inspected.prediction_map

    @property
    def heights_mm(self) -> NDArray[np.float32] | None:
        """(y, x), if the calibration can find heights."""
        cube = self._inspected.cube
        if cube is None or cube.heights is None:
            return None
        _, rows, columns = cube.planes.shape
        return cube.heights.at_pixels(range(rows), range(columns))

    @property
    def mask_names(self) -> list[str]:
        """All that `mask` takes."""
        inspected = self._inspected
        if voxels := inspected.findings.voxels:
            return list(voxels.colors)
        if inspected.cube is None:
            return []
        of_pixels = [*inspected.model.about.classes, "unknown", "foreign"] if inspected.findings.pixels else []
        of_objects = [*inspected.model.labels(), "objects"] if inspected.model.finds_objects else []
        return list(dict.fromkeys([*of_pixels, *of_objects, "product"]))

    def mask(self, name: str) -> NDArray[np.bool_]:
        """(y, x), or (z, y, x) of a scan: where one of `mask_names` is."""
        inspected, findings = self._inspected, self._inspected.findings
        known = next((own for own in self.mask_names if folded(own) == folded(name)), None)
        if known is None:
            raise UserError(f"There is no mask {name!r}. This inspection has {listing(self.mask_names) or 'none'}.")
        if findings.voxels:
            return np.asarray(findings.voxels.classes == self.mask_names.index(known))
        if known in inspected.model.about.classes:
            return np.asarray(inspected.classes == inspected.model.about.classes.index(known))
        if known == "unknown" and inspected.classes is not None:
            return np.asarray(inspected.classes == UNKNOWN)
        if known == "product":
            return product_mask(findings)
        objects = [found.outline for found in findings.objects or () if known in (found.label, "objects")]
        filled = np.zeros(findings.cube.shape[1:], np.uint8)
        for outline in findings.patches if known == "foreign" else objects:
            cv2.fillPoly(filled, [outline], 1)
        return filled > 0

    def spectrum(self, name: str = "product") -> NDArray[np.float64]:
        """The mean under a mask, for each band of `image`."""
        return mean_spectrum(self.image.data, self.mask(name))

    def __repr__(self) -> str:
        result = self.result
        words = [
            result.label,
            *(f"{name} {value:.4g}" for name, value in without_interval_ends(result.measurements).items()),
        ]
        verdict = result.verdict and f"{result.verdict}: {result.reason}"
        return f"<Inspection: {' - '.join(filter(None, [', '.join(filter(None, words)), verdict]))}>"

    def _repr_html_(self) -> str:
        inspected = self._inspected
        return page_text("notebook.html", title=self.source, part=inspected.shown(), legend=legend(inspected.model))
