"""Weighs how strange each cell is with its shape and its place, and gives the finds."""

import math
import operator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Bytes
from models.core.findings import Map, WholeBox
from models.pixels import regions
from models.pixels.foreign import finds
from models.pixels.foreign.cells import Cells
from models.pixels.foreign.in_a_box import InABox
from models.pixels.foreign.known import KnownSpectra
from models.pixels.foreign.on_the_belt import OnTheBelt
from models.pixels.foreign.place import Place
from models.pixels.foreign.tally import Tally
from models.pixels.regions import as_mask

# Strangeness, where 1 is the recipe's `max_distance`.
ENOUGH_IF_THE_MAP_AGREES = 0.5
CERTAIN = 2.0
GLARING = 2.5

RUN_CELLS = 80_000  # so many stay in the cache

THINNEST_MM = 5.0  # the fringes along borders are thinner
THICKEST_GLINT_MM = 7.5
LONGEST_GLINT_MM = 30.0
LONGEST_FRINGE_MM = 90.0  # along a step in the surface, where the bands see round the edge differently

# The shade in a crevice, in log units below the brightest tissue.
LIGHTEST_CREVICE = 0.7
DARKEST_CREVICE = 1.6

# As a share of the darkest tissue in a band. A glint only adds light, but may lie in a crevice.
DARK = 0.7
BLACK = 0.2


@dataclass(frozen=True)
class Sorted:
    """Masks of the cells that the pixel map did not give to one of this product's tissues."""

    background: Bytes
    contaminant: Bytes
    other_tissue: Bytes
    unknown: Bytes


def search(
    cells: Cells, sorted_as: Sorted, tissues: KnownSpectra, max_distance: float, limit: float, map_tiles: Map
) -> Tally:
    """Tallies the solid patches, and the specks and strips that are too glaring to be anything but foreign."""
    distances = tissues.in_the_light_of(cells.brightness, cells.product).distances
    runs = np.array_split(cells.logs, 2 * math.ceil(cells.brightness.size / RUN_CELLS / 2), axis=1)
    jobs = [partial(_place_of, cells, sorted_as, tissues), *(partial(distances, run) for run in runs)]
    place, *by_run = map_tiles(operator.call, jobs)
    strangeness = np.concatenate(by_run)
    strangeness /= max_distance
    allowance = place.allowance(strangeness)
    strangeness /= allowance

    invalid = as_mask(np.isnan(strangeness))
    odd = strangeness > ENOUGH_IF_THE_MAP_AGREES
    too_far = as_mask(strangeness > 1)
    odd_tissue = sorted_as.other_tissue & as_mask(odd)
    misplaced = sorted_as.background | sorted_as.contaminant | odd_tissue
    strange = too_far | misplaced | invalid
    # A dried edge is unknown too, so there the map's doubt adds nothing.
    is_at_a_dried_edge = np.greater(allowance, 1)
    unknown = sorted_as.unknown & as_mask(odd & ~is_at_a_dried_edge)
    certain = as_mask(strangeness > CERTAIN) | sorted_as.contaminant | invalid
    certain |= misplaced & ~_could_be_a_crevice(cells, tissues)

    # Anything bright could be a glint, and must be thicker than one. The rest need only be thicker than a fringe.
    dark = as_mask(_bands_darker(cells, tissues, DARK) >= 1)
    black = as_mask(_bands_darker(cells, tissues, BLACK) >= 2)  # shaded blue plastic is as dark in one
    suspect = (strange | unknown) & place.searched
    suspect_and_no_glint = strange & place.searched & (dark | misplaced)
    thick = regions.opened(suspect, cells.across(THICKEST_GLINT_MM))
    thin = regions.opened(suspect_and_no_glint, cells.across(THINNEST_MM)) & place.clear_of_fringes(strange)
    thin &= ~place.gaps(thin)
    solid = thick | thin
    if cells.side_px == 1:
        certain &= ~regions.grown(~solid, 1)  # a coarse pixel on a patch's edge is never sure

    unmixed = place.unmixed(too_far)
    dark_and_glaring = dark & as_mask(strangeness > GLARING)
    no_brighter_than_a_tissue = as_mask(cells.brightness < tissues.brightest)
    painted = unmixed & sorted_as.contaminant
    recognised = painted & no_brighter_than_a_tissue  # a glint can look like a white contaminant
    glaring = unmixed & (dark_and_glaring | black | recognised)
    glaring &= ~place.gaps(glaring)
    of_no_tissues_colour = unmixed & no_brighter_than_a_tissue & ~sorted_as.background

    tally = Tally(cells, place, limit)
    tally.add_patches(finds.patches(cells, solid, certain, no_glint=black))
    tally.add_specks(finds.specks(cells, glaring, known_by_colour=recognised | place.loose))
    tally.add_patches(finds.strips(cells, of_no_tissues_colour, LONGEST_FRINGE_MM))
    tally.add_patches(finds.strips(cells, painted, LONGEST_GLINT_MM))
    return tally


def _place_of(cells: Cells, sorted_as: Sorted, tissues: KnownSpectra) -> Place:
    container = cells.pixels.container
    if isinstance(container, WholeBox):
        return InABox(cells, container, sorted_as.background, sorted_as.other_tissue, tissues)
    return OnTheBelt(cells, container, sorted_as.background, sorted_as.contaminant, tissues)


def _could_be_a_crevice(cells: Cells, tissues: KnownSpectra) -> Bytes:
    """The cells that are as dark as a crevice. In such shade, the pixel map takes a pale tissue for the box."""
    darkest, lightest = tissues.brightest - DARKEST_CREVICE, tissues.brightest - LIGHTEST_CREVICE
    return as_mask((cells.brightness > darkest) & (cells.brightness < lightest))


def _bands_darker(cells: Cells, tissues: KnownSpectra, share: float) -> NDArray[np.unsignedinteger]:
    """In how many bands each cell reflects less than `share` times the darkest tissue."""
    limits = np.log(share * tissues.means.min(axis=0) + tissues.space.floor)
    counts = np.zeros(cells.logs.shape[1:], np.min_scalar_type(len(limits)))
    for plane, limit in zip(cells.logs, limits, strict=True):
        counts += (plane < limit).view(np.uint8)
    return counts
