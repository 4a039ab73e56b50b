"""Step 1 of the meat paper: a Kohonen map sorts pixels into box, product and unknown."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, zip_longest
from typing import Self

import cv2
import numpy as np
from pydantic import Field

from models.core.arrays import Bytes, Floats
from models.core.errors import UnmeasurableError
from models.core.findings import UNKNOWN, Doubt, Findings, OpenBelt, Outline, Pixels, WholeBox
from models.core.painting import Painting
from models.core.step import MaskStep, StepSettings
from models.core.storage import Arrays, encode
from models.core.training_set import TrainingSet
from models.pixels import outlines, regions
from models.pixels.box_scout import BoxScout, ScoutedBox
from models.pixels.lookup import ClassTable
from models.pixels.som import means_by_neuron, nearest, train_map
from models.pixels.spectra import SpectralSpace, fit_space, pure_and_mixed

AXES = 3
SCOUT_STRIDES = 2  # in overview strides
TILE_VALUES = 1_500_000  # with smaller tiles, threads lose more waiting for the interpreter than the cache gains
SPECTRA_PER_CLASS = 6000
TOLERANCE = 0.025  # in log units: by so much a band may differ from one day's product to the next's
LEAST_BACKGROUND_SHARE = 0.02  # of a neuron


class SortSettings(StepSettings):
    side: int = Field(15, ge=2, le=15)
    min_purity: float = Field(0.8, ge=0.5, le=1)
    max_distance: float = Field(4.0, gt=0)
    max_unknown_pct: float = Field(10, ge=0, le=100)
    min_product_pct: float = Field(2, gt=0, le=100)
    report_unknown: bool = True


@dataclass(frozen=True)
class _SortedWindow:
    """A window of the view, sorted in full. It starts at a multiple of `stride`."""

    place: tuple[slice, slice]
    stride: int
    classes: Bytes
    invalid: Bytes
    tiles: list[slice]
    logs: list[Floats]

    def in_full(self, coarse: Bytes) -> Bytes:
        """The window's part of a coarse map of the whole view."""
        rows, columns = (slice(side.start // self.stride, math.ceil(side.stop / self.stride)) for side in self.place)
        return regions.enlarged(coarse[rows, columns], self.stride, self.classes.shape)


@dataclass(frozen=True)
class SortPixels(MaskStep):
    Settings = SortSettings
    gives = ("pixels",)
    if_left_out = "every pixel of an image counts, belt and dish too"

    settings: SortSettings
    space: SpectralSpace
    weights: Floats  # (neuron, feature)
    classes: Bytes  # each neuron's commonest class
    reach: Floats  # how far from each neuron a spectrum is still known; negative for an ambiguous neuron
    places: list[tuple[int, int]]  # each neuron's row and column on the map
    class_groups: Bytes  # by class: the first class that belongs to just the same products
    tissues: list[int]
    background: int
    box: int | None

    @classmethod
    def fit(cls, settings: SortSettings, training: TrainingSet) -> Self:
        painting = training.painting
        names = painting.classes
        painted = [index for index, name in enumerate(names) if painting.is_painted(name)]
        backgrounds = [index for index in painted if names[index] in painting.background]
        foreign = [index for index in painted if names[index] in painting.foreign]
        tissues = [index for index in painted if index not in backgrounds + foreign]
        spectra = [painting.spectra(names[index]) for index in tissues + backgrounds + foreign]
        own, others = spectra[: len(tissues)], spectra[len(tissues) :]
        space = fit_space(own, others, painting.floor, TOLERANCE)

        # Only tissues that meet in some product can share a pixel.
        products = [set(own_tissues) for own_tissues in painting.tissues.values()]
        pairs = [
            (first, second)
            for first, second in combinations(range(len(tissues)), 2)
            if any({names[tissues[first]], names[tissues[second]]} <= product for product in products)
        ]
        mixed = SPECTRA_PER_CLASS * len(tissues) // 2
        samples, shares = pure_and_mixed(spectra, SPECTRA_PER_CLASS, mixed, training.rng, pairs)
        features = _features(space, samples)
        weights = train_map(features, settings.side, training.rng)
        winners, distances = nearest(weights, features)
        held, hits = means_by_neuron(shares, winners, len(weights))

        # Where a contaminant looks like the box or the belt, those must still be found. It is named by a later step.
        is_foreign = np.arange(len(spectra)) >= len(tissues) + len(backgrounds)
        shared = held[:, len(tissues) : len(tissues) + len(backgrounds)].sum(axis=1) > LEAST_BACKGROUND_SHARE
        commonest = np.where(shared[:, None] & is_foreign, 0, held).argmax(axis=1)
        # A background of many colours is spread thinly over its neurons, so they must reach further.
        pure_distances = distances[: len(spectra) * SPECTRA_PER_CLASS].reshape(len(spectra), -1)
        widest = np.percentile(pure_distances, 99.5, axis=1)
        widest[: len(tissues)] = 0  # what lies far out among a tissue's spectra is glints
        reach = np.maximum(settings.max_distance, widest)[commonest]
        product_share = held[:, : len(tissues)].sum(axis=1)
        ambiguous = np.maximum(product_share, 1 - product_share) < settings.min_purity
        used = hits > 0
        return cls(
            settings,
            space,
            weights[used],
            np.array(tissues + backgrounds + foreign, np.uint8)[commonest[used]],
            np.where(ambiguous, -1, reach).astype(np.float32)[used],
            [divmod(neuron, settings.side) for neuron in np.flatnonzero(used).tolist()],
            _class_groups(painting, painted),
            tissues,
            names.index("background"),
            next((index for index in backgrounds if names[index] == "box"), None),
        )

    def measurement_names(self) -> list[str]:
        return ["unknown_pct"] if self.settings.report_unknown else []

    def guess(self, spectra: Floats) -> Bytes:
        return self.classes[nearest(self.weights, _features(self.space, spectra))[0]]

    @cached_property
    def lookup(self) -> ClassTable:
        return ClassTable(self.weights, self.class_groups[self.classes], self.reach)

    def sort(self, logs: Floats) -> Bytes:
        """The class group (y, x) of log spectra (band, y, x), or UNKNOWN."""
        classes, _ = self._classes_and_invalid(logs)
        return classes

    def _classes_and_invalid(self, logs: Floats) -> tuple[Bytes, Bytes]:
        table, axes = self.lookup, min(AXES, len(logs))
        origin = np.zeros(len(logs), np.float32)
        origin[:axes] = table.origin[:axes]
        places = self.space.project_logs(logs, origin, table.cell)
        rest = np.sqrt(np.einsum("ij,ij->j", places[axes:], places[axes:]))
        if len(places) == axes:
            places = np.vstack([places, rest])
        np.subtract(rest, table.origin[axes] / np.float32(table.cell), out=places[axes])
        classes = table.classes(places[: axes + 1])
        invalid = regions.as_mask(np.isnan(places[0]))  # NaN in any band reaches every axis
        return classes.reshape(logs.shape[1:]), invalid.reshape(logs.shape[1:])

    def apply(self, findings: Findings) -> None:
        # A station's models often have the same map, as they learned from the same masks.
        key = (self._fingerprint, findings.mm_per_px, findings.reads_logs)
        sort_part = partial(self._sort_part, findings)
        findings.pixels, findings.outlines = findings.shared.once(findings.source, key, sort_part)
        self._check_amounts(findings, findings.pixels)

    @cached_property
    def _fingerprint(self) -> Hashable:
        """All that a model's file keeps of this step, but for the settings, which `_sort_part` does not read."""
        arrays: Arrays = {}
        fields = encode(replace(self, settings=SortSettings()), arrays)
        return repr(fields), *(array.tobytes() for array in arrays.values())

    def _sort_part(self, findings: Findings) -> tuple[Pixels, list[Outline] | None]:
        """A sparse look finds the box. Only what lies in it is then rectified and sorted in full."""
        stride = SCOUT_STRIDES * findings.overview_stride
        if self.box is None:
            return self._on_the_belt(findings, stride), None
        scout = BoxScout(self.tissues, self.background, self.box)
        logs = self.space.logs(findings.cube[:, ::stride, ::stride])
        classes, invalid = self._classes_and_invalid(logs)
        found_outlines, scouted = scout.scout(logs, classes, invalid, stride * (findings.mm_per_px or 1))
        pixels = self._in_a_box(findings, scout, scouted, stride) if scouted else self._on_the_belt(findings, stride)
        return pixels, found_outlines if findings.mm_per_px else None

    def _in_a_box(self, findings: Findings, scout: BoxScout, scouted: ScoutedBox, stride: int) -> Pixels:
        """The fringes of the rim are neither product nor unknown product."""
        window = self._sort_window(findings, scouted.window(stride, findings.cube.shape[1:]), stride)
        room = scout.room(findings, window.classes, window.in_full(scouted.within_the_rim))
        room |= window.in_full(scouted.inside)
        beside_the_room = ~room & regions.select(window.classes, [*self.tissues, UNKNOWN])
        cv2.copyTo(window.in_full(scouted.surroundings), beside_the_room, window.classes)
        return self._pixels(window, scouted.surroundings, WholeBox(room, scouted.plastic_logs))

    def _on_the_belt(self, findings: Findings, stride: int) -> Pixels:
        """The view's margin and scraps on the belt are not unknown product."""
        _, rows, columns = findings.cube.shape
        window = self._sort_window(findings, np.s_[0:rows, 0:columns], stride)
        # Not from the sparse look, in which each glint spoils all the samples around it.
        coarse_classes, coarse_invalid = window.classes[::stride, ::stride], window.invalid[::stride, ::stride]
        margin = outlines.beyond_the_view(coarse_invalid, regions.select(coarse_classes, self.tissues))
        in_view = ~(window.in_full(margin) & window.invalid)
        scraps = self._scraps(findings, window.classes, in_view)
        belt = np.full_like(margin, self.background)
        cv2.copyTo(np.full_like(in_view, self.background), ~in_view | scraps, window.classes)
        return self._pixels(window, belt, OpenBelt(in_view, scraps))

    def _sort_window(self, findings: Findings, place: tuple[slice, slice], stride: int) -> _SortedWindow:
        cube, (rows, columns) = findings.cube, place
        shape = (rows.stop - rows.start, columns.stop - columns.start)
        classes, invalid = np.empty(shape, np.uint8), np.empty(shape, np.uint8)
        tiles = _tiles(shape, cube.shape[0], stride)
        # Logs that no step reads are let go, so that the next tile finds their memory in the cache.
        logs = _room_for_logs(tiles, cube.shape[0], shape[1]) if findings.reads_logs else []

        def sort_tile(tile_and_logs: tuple[slice, Floats | None]) -> None:
            tile, kept = tile_and_logs
            values = cube[:, rows.start + tile.start : rows.start + tile.stop, columns]
            classes[tile], invalid[tile] = self._classes_and_invalid(self.space.logs(values, kept))

        list(findings.map_tiles(sort_tile, zip_longest(tiles, logs)))
        return _SortedWindow(place, stride, classes, invalid, tiles, logs)

    def _pixels(self, window: _SortedWindow, surroundings: Bytes, container: WholeBox | OpenBelt) -> Pixels:
        return Pixels(
            window=window.place,
            classes=window.classes,
            product=regions.select(window.classes, self.tissues),
            container=container,
            tiles=window.tiles,
            logs=window.logs,
            surroundings=surroundings,
            surroundings_stride=window.stride,
            tissues=self.tissues,
            pixel_map=self,
        )

    def _scraps(self, findings: Findings, classes: Bytes, in_view: Bytes) -> Bytes:
        """The mask of unknown things beside the product that are too small to be of it."""
        product = regions.select(findings.overview(classes), self.tissues)
        unknown = regions.select(classes, [UNKNOWN]) & in_view
        scraps = outlines.scraps_beside(product, findings.overview(unknown))
        return regions.enlarged(scraps, findings.overview_stride, classes.shape) & unknown

    def _check_amounts(self, findings: Findings, pixels: Pixels) -> None:
        product_px = cv2.countNonZero(pixels.product)
        unknown_px = int(np.count_nonzero(pixels.classes == UNKNOWN))
        least_px = self.settings.min_product_pct / 100 * findings.cube.shape[1] * findings.cube.shape[2]
        if product_px + unknown_px < least_px:
            raise UnmeasurableError(f"there is {'too little' if product_px else 'no'} product in view")
        unknown_pct = 100 * unknown_px / (product_px + unknown_px)
        if self.settings.report_unknown:
            findings.measurements["unknown_pct"] = unknown_pct
        if unknown_pct > self.settings.max_unknown_pct or not product_px:
            reason = f"{unknown_pct:.1f} % of the pixels are unknown; {self.settings.max_unknown_pct:g} % is allowed"
            findings.doubts.append(Doubt("too_many_unknown", reason))


def _tiles(shape: tuple[int, int], bands: int, multiple: int) -> list[slice]:
    """An even number of runs of rows, each a multiple of `multiple` long."""
    count = 2 * max(1, round(shape[0] * shape[1] * bands / TILE_VALUES / 2))
    rows = multiple * math.ceil(shape[0] / (count * multiple))
    return [slice(top, min(top + rows, shape[0])) for top in range(0, shape[0], rows)]


def _room_for_logs(tiles: list[slice], bands: int, columns: int) -> list[Floats]:
    """An array (band, y, x) for each tile, cut from one block. The kernel can give that in huge pages, far quicker."""
    block = np.empty((tiles[-1].stop, bands * columns), np.float32)
    return [block[tile].reshape(bands, -1, columns) for tile in tiles]


def _class_groups(painting: Painting, painted: list[int]) -> Bytes:
    """Where meat and fat always come together, the border between them matters only to the third step."""
    groups: list[str | tuple[str | None, ...]] = []
    for index, name in enumerate(painting.classes):
        products = tuple(product for product, own in painting.tissues.items() if name in own)
        is_painted_tissue = index in painted and bool(products)
        groups.append(products if is_painted_tissue else name)
    return np.array([groups.index(group) for group in groups], np.uint8)


def _features(space: SpectralSpace, spectra: Floats) -> Floats:
    """The leading axes, and the length of the rest, which grows for spectra unlike any in training."""
    z = space.project(spectra)
    return np.column_stack([z[:, :AXES], np.linalg.norm(z[:, AXES:], axis=1)])
