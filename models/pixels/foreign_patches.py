"""Finds what does not belong in the product: never-seen matter, painted contaminants, and other products' tissues."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field

from models.core.arrays import Bytes
from models.core.findings import UNKNOWN, Doubt, Findings
from models.core.step import MaskStep, StepSettings
from models.core.training_set import TrainingSet
from models.pixels import regions
from models.pixels.foreign.cells import Cells
from models.pixels.foreign.known import KnownSpectra
from models.pixels.foreign.search import Sorted, search
from models.pixels.foreign.shapes import Shape, Shapes
from models.pixels.identify_product import of_the_product

PURE_PERCENTILE = 25  # of a find's cells; a crumb's others are mixed with the product
MOST_TISSUE = 1 / 3  # even a crumb's purest cells lie some of the way from its matter to the product


class PatchSettings(StepSettings):
    max_distance: float = Field(4.0, gt=0)
    max_patch_mm2: float = Field(100, gt=0, le=10_000)
    max_patch_px: float = Field(100, gt=0, le=10_000)


@dataclass(frozen=True)
class Allowed:
    product: str | None
    tissues: list[int]
    spectra: KnownSpectra


@dataclass(frozen=True)
class ForeignPatches(MaskStep):
    """A patch counts by its area. What no tissue, shadow or glint could look like counts more, however thin."""

    Settings = PatchSettings
    needs = ("pixels",)
    uses = ("product",)
    gives = ("foreign matter",)
    reads_logs = True

    settings: PatchSettings
    classes: list[str]
    background: list[int]
    allowed: list[Allowed]
    contaminants: dict[str, KnownSpectra]  # those that were painted
    unit: str

    @classmethod
    def fit(cls, settings: PatchSettings, training: TrainingSet) -> Self:
        painting = training.painting

        def known(*names: str) -> KnownSpectra:
            return KnownSpectra.fit([painting.spectra(name) for name in names], painting.floor, training.rng)

        names = list(painting.classes)
        return cls(
            settings,
            names,
            [names.index(name) for name in painting.background],
            [Allowed(product, [*map(names.index, own)], known(*own)) for product, own in painting.tissues.items()],
            {name: known(name) for name in painting.foreign if painting.is_painted(name)},
            training.area_unit,
        )

    def measurement_names(self) -> list[str]:
        return [f"foreign_{self.unit}"]

    def apply(self, findings: Findings) -> None:
        own = of_the_product({allowed.product: allowed for allowed in self.allowed}, findings)
        if own is None:
            return
        mm_per_px, limit, unit = 1.0, self.settings.max_patch_px, "pixels"
        if self.unit == "mm2" and findings.mm_per_px:
            mm_per_px, limit, unit = findings.mm_per_px, self.settings.max_patch_mm2, "mm²"
        cells = Cells.of(findings, mm_per_px)
        sorted_as = self._sorted(cells, own)
        tally = search(cells, sorted_as, own.spectra, self.settings.max_distance, limit, findings.map_tiles)
        findings.measurements[f"foreign_{self.unit}"] = tally.largest_area
        if tally.weight <= limit:
            return

        counted = Shapes.of(cells, tally.counted())
        findings.patches += cells.in_pixels(regions.contours(counted.mask | tally.unexamined))
        is_one_of_several = len(counted.outlines) > 1 and tally.weight > tally.weight_of_the_specks
        what = "the worst" if is_one_of_several else "that"
        reason = f"{self._describe(counted, own, unit)}; {what} counts as {tally.weight:.0f}, and {limit:g} is allowed"
        if others := _apart_from(counted.mask, tally.unexamined):
            reason += f"; {others} more {'is' if others == 1 else 'are'} outlined without being examined"
        findings.doubts.append(Doubt("foreign_matter", reason))

    def _sorted(self, cells: Cells, own: Allowed) -> Sorted:
        contaminants = [self.classes.index(name) for name in self.contaminants]
        other_tissues = sorted(set(range(len(self.classes))) - {*own.tissues, *self.background, *contaminants})
        groups = (self.background, contaminants, other_tissues, [UNKNOWN])
        return Sorted(*(cells.mostly(regions.select(cells.pixel_classes, group)) for group in groups))

    def _describe(self, shapes: Shapes, own: Allowed, unit: str) -> str:
        *others, last = dict.fromkeys(self._name(shape, own) for shape in shapes)
        names = f"{', '.join(others)} and {last}" if others else last
        area = shapes.cells.area(shapes.mask)
        if len(shapes.outlines) == 1:
            return f"a patch of {area:.0f} {unit} is {names}"
        return f"{len(shapes.outlines)} patches, {area:.0f} {unit} in all, are {names}"

    def _name(self, shape: Shape, own: Allowed) -> str:
        cells = shape.cells
        logs = shape.spectra_in(shape.inside)
        valid = np.isfinite(logs).all(axis=0)
        if valid.mean() < 0.5:
            return "saturated or invalid"
        # The pixel map cannot name a contaminant that has the colour of the box or the belt.
        distances = {
            name: float(np.percentile(known.distances(logs[:, valid]), PURE_PERCENTILE))
            for name, known in self.contaminants.items()
        }
        if distances:
            from_the_tissues = float(np.percentile(own.spectra.distances(logs[:, valid]), 100 - PURE_PERCENTILE))
            if min(distances.values()) < max(self.settings.max_distance / 2, MOST_TISSUE * from_the_tissues):
                return min(distances, key=distances.__getitem__)
        classes = cells.pixel_classes[:: cells.side_px, :: cells.side_px][shape.window][shape.inside]
        commonest = int(np.bincount(classes).argmax())
        if commonest == UNKNOWN or commonest in own.tissues:
            return "unknown matter"
        return f"{self.classes[commonest]}-coloured" if commonest in self.background else self.classes[commonest]


def _apart_from(counted: Bytes, unexamined: Bytes) -> int:
    """How many unexamined shapes overlap nothing that was counted."""
    return len(regions.contours(unexamined & ~regions.touching(unexamined, counted)))
