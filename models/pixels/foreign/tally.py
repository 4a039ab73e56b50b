"""Adds up a part's finds against the limit."""

from collections.abc import Callable, Iterator

import numpy as np

from models.core.arrays import Bytes
from models.pixels import regions
from models.pixels.foreign.cells import Cells
from models.pixels.foreign.finds import Find
from models.pixels.foreign.place import Place
from models.pixels.foreign.shapes import Shape, Shapes

ENOUGH_FINDS = 20  # of one kind, in a part that is over the limit already

Examine = Callable[[Shape], Find | None]


class Tally:
    """Each patch counts alone, and all specks count together.

    A littered part can have thousands of shapes, and to examine them all would make the parts behind it late. So once
    the verdict is sure and there are enough finds to describe it, the smaller shapes are marked without a look.
    """

    def __init__(self, cells: Cells, place: Place, limit: float) -> None:
        self._place = place
        self._limit = limit
        self._patches: list[Find] = []
        self._specks: list[Find] = []
        self._unexamined = np.zeros(cells.logs.shape[1:], np.uint8)
        self.worst_patch = 0.0  # these two are weights
        self.all_specks = 0.0

    def add_patches(self, shapes: Shapes, examine: Examine) -> None:
        for patch in self._finds_in(shapes, examine):
            self._patches.append(patch)
            self.worst_patch = max(self.worst_patch, patch.weight)

    def add_specks(self, shapes: Shapes, examine: Examine) -> None:
        for speck in self._finds_in(shapes, examine):
            self._specks.append(speck)
            self.all_specks += speck.weight

    @property
    def weight(self) -> float:
        return max(self.worst_patch, self.all_specks)

    @property
    def is_over_the_limit(self) -> bool:
        return self.weight > self._limit

    @property
    def is_complete(self) -> bool:
        return not self._unexamined.any()

    @property
    def largest_area(self) -> float:
        """Glints are left out, or a wet box would pass beside a figure that is above the limit."""
        return max((min(find.shape.area, find.weight) for find in self._patches + self._specks), default=0.0)

    def marked(self) -> Bytes:
        """The mask of all that counts. A glaring patch is also found as a speck, and here the two are one."""
        counted = [patch for patch in self._patches if patch.weight > self._limit]
        if self.all_specks > self._limit:
            counted += self._specks
        mask = self._unexamined.copy()
        for find in counted:
            mask[find.shape.window] |= regions.as_mask(find.shape.inside)
        return mask

    def _finds_in(self, shapes: Shapes, examine: Examine) -> Iterator[Find]:
        found = 0
        for rank, shape in enumerate(shapes):
            if found >= ENOUGH_FINDS and self.is_over_the_limit:
                self._unexamined |= shapes.mask_from(rank)
                return
            find = examine(shape)
            if find and not self._place.is_container(find):
                found += 1
                yield find
