"""Adds up a part's finds against the limit."""

from collections.abc import Callable, Iterator

import numpy as np

from models.core.arrays import Bytes
from models.pixels import regions
from models.pixels.foreign.cells import Cells
from models.pixels.foreign.finds import Candidates, Find
from models.pixels.foreign.place import Place

ENOUGH_FINDS = 20  # of one kind that count, in a part that is over the limit


class Tally:
    """Each patch counts alone, and all specks count together.

    A littered part can have thousands of shapes, and to examine them all would make the parts behind it late. So
    shapes are left `unexamined` once they can change neither the verdict nor the `largest_area`, and there are enough
    finds to describe the part.
    """

    def __init__(self, cells: Cells, place: Place, limit: float) -> None:
        self._place = place
        self._limit = limit
        self._specks: list[Find] = []
        self._counted_patches: list[Find] = []
        self.weight_of_the_specks = 0.0
        self.largest_area = 0.0
        self.unexamined: Bytes = np.zeros(cells.logs.shape[1:], np.uint8)

    def add_specks(self, candidates: Candidates) -> None:
        def has_enough() -> bool:
            return self.weight_of_the_specks > self._limit and len(self._specks) >= ENOUGH_FINDS

        for speck in self._finds(candidates, has_enough, harmless_weight=0):
            self._specks.append(speck)
            self.weight_of_the_specks += speck.weight

    def add_patches(self, candidates: Candidates) -> None:
        def has_enough() -> bool:
            return len(self._counted_patches) >= ENOUGH_FINDS

        for patch in self._finds(candidates, has_enough, harmless_weight=self._limit):
            if patch.weight > self._limit:
                self._counted_patches.append(patch)

    @property
    def weight(self) -> float:
        """That of the worst patch over the limit, or of all specks if that is more."""
        return max([self.weight_of_the_specks, *(patch.weight for patch in self._counted_patches)])

    def counted(self) -> Bytes:
        """The mask of the finds that are over the limit. A glaring patch is also a speck, and here the two are one."""
        specks = self._specks if self.weight_of_the_specks > self._limit else []
        mask = np.zeros_like(self.unexamined)
        for find in self._counted_patches + specks:
            mask[find.shape.window] |= regions.as_mask(find.shape.inside)
        return mask

    def _finds(self, candidates: Candidates, has_enough: Callable[[], bool], harmless_weight: float) -> Iterator[Find]:
        """Examines only the candidates that could matter. A find of up to `harmless_weight` does not count."""
        shapes, skipped = candidates.shapes, []
        bounds = zip(candidates.most_areas.tolist(), candidates.most_weights.tolist(), strict=True)
        for rank, (most_area, most_weight) in enumerate(bounds):
            could_count = most_weight > harmless_weight
            if most_area > self.largest_area or (could_count and not has_enough()):
                find = candidates.examine(rank)
                if find and not self._place.is_container(find):
                    # Glints are left out of the area, or a wet box would pass beside a figure that is above the limit.
                    self.largest_area = max(self.largest_area, min(find.shape.area, find.weight))
                    yield find
            elif could_count:
                skipped.append(shapes.outlines[rank])
        if skipped:
            self.unexamined |= shapes.mask_of(skipped)
