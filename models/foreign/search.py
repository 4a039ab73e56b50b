"""Weighs how strange each cell is with its shape and its place, and gives the finds."""

import numpy as np

from models import regions
from models.foreign.cells import Cells
from models.foreign.finds import Find
from models.foreign.in_a_box import InABox
from models.foreign.known import KnownSpectra
from models.foreign.on_the_belt import OnTheBelt
from models.part import Bytes, Map
from models.regions import as_mask

# Strangeness, where 1 is the recipe's `max_distance`.
ENOUGH_FOR_ANOTHER_CLASS, CERTAIN, GLARING = 0.5, 2.0, 2.5

THINNEST_MM = 5.0  # the fringes along borders are thinner
THINNEST_IN_DOUBT_MM = 7.5  # for what could be a glint, or the fringe along a wall
MIXED_BORDER_MM = 3.0
DARK = 0.7  # of the darkest tissue in a band


def search(
    cells: Cells, tissues: KnownSpectra, max_distance: float, other_class: Bytes, background: Bytes, each: Map
) -> tuple[list[Find], list[Find]]:
    """The solid patches, and the specks and strips that are too glaring to be anything but foreign.

    The masks are of the cells that the pixel map gave to a class that is not of this product, and to a background.
    """
    place = InABox(cells, background, tissues) if cells.pixels.box else OnTheBelt(cells, background)
    distances = np.concatenate(list(each(tissues.distances, np.array_split(cells.logs, 2, axis=1))))
    strangeness = place.strangeness(distances / max_distance)

    invalid, dark = as_mask(np.isnan(strangeness)), _darker_than_any_tissue(cells, tissues)
    misplaced = background | (other_class & as_mask(strangeness > ENOUGH_FOR_ANOTHER_CLASS))
    strange = as_mask(strangeness > 1) | misplaced | invalid
    certain = as_mask(strangeness > CERTAIN) | misplaced | invalid

    thin, thick = cells.across(THINNEST_MM), cells.across(THINNEST_IN_DOUBT_MM)
    no_glint = regions.opened(strange & place.searched & (dark | misplaced), thin)
    no_fringe = ~place.near_the_walls | regions.opened(strange & place.inside, thick)
    solid = (no_glint & no_fringe) | regions.opened(strange & place.searched, thick)

    unmixed = place.searched & ~regions.grown(place.beside, cells.count(MIXED_BORDER_MM))
    glaring = as_mask(strangeness > GLARING) & dark & unmixed
    return place.patches(solid, certain), place.specks(glaring)


def _darker_than_any_tissue(cells: Cells, tissues: KnownSpectra) -> Bytes:
    """In some band. A glint only adds light, so such a cell is none."""
    darkest = np.log(DARK * tissues.means.min(axis=0) + tissues.space.floor)
    return as_mask((cells.logs < darkest[:, None, None]).any(axis=0))
