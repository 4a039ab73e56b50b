"""Step 1 of the meat paper: a Kohonen map sorts pixels into box, product and unknown."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import ClassVar, Self

import cv2
import numpy as np
from pydantic import Field

from models import regions
from models.lesson import Lesson
from models.lookup import ClassTable
from models.part import UNKNOWN, Bytes, Doubt, Part, Pixels
from models.som import Floats, means_by_neuron, nearest, train_map
from models.spectra import SpectralSpace, fit_space, pure_and_mixed
from models.step import StepSettings

AXES = 3
SCOUT_STRIDES = 2  # in overview strides
TILE_VALUES = 750_000  # with smaller tiles, threads lose more waiting for the interpreter than the cache gains
SPECTRA_PER_CLASS = 6000


class SortSettings(StepSettings):
    side: int = Field(15, ge=2, le=15)
    min_purity: float = Field(0.8, ge=0.5, le=1)
    max_distance: float = Field(4.0, gt=0)
    max_unknown_pct: float = Field(10, ge=0, le=100)
    min_product_pct: float = Field(2, gt=0, le=100)
    report_unknown: bool = True


@dataclass(frozen=True)
class SortPixels:
    Settings: ClassVar = SortSettings
    after: ClassVar[tuple[str, ...]] = ()

    settings: SortSettings
    space: SpectralSpace
    weights: Floats  # (neuron, feature)
    classes: Bytes  # each neuron's commonest class
    reach: Floats  # how far from each neuron a spectrum is still known; negative for an ambiguous neuron
    places: list[tuple[int, int]]  # each neuron's row and column on the map
    kin: Bytes  # by class: the first class that belongs to just the same products
    tissues: list[int]
    background: int
    box: int | None

    @classmethod
    def fit(cls, settings: SortSettings, lesson: Lesson) -> Self:
        names = lesson.classes
        painted = [index for index, name in enumerate(names) if any(name in each.painted for each in lesson.examples)]
        tissues = [index for index in painted if names[index] not in lesson.background]
        backgrounds = [index for index in painted if index not in tissues]
        spectra = [lesson.spectra(names[index]) for index in tissues + backgrounds]
        own, others = spectra[: len(tissues)], spectra[len(tissues) :]
        space = fit_space(own, others, lesson.floor)

        # Only tissues that meet in some product can share a pixel.
        pairs = [
            (first, second)
            for first, second in combinations(range(len(tissues)), 2)
            if any({names[tissues[first]], names[tissues[second]]} <= set(each) for each in lesson.tissues.values())
        ]
        mixed = SPECTRA_PER_CLASS * len(tissues) // 2
        samples, shares = pure_and_mixed(spectra, SPECTRA_PER_CLASS, mixed, lesson.rng, pairs)
        features = _features(space, samples)
        weights = train_map(features, settings.side, lesson.rng)
        winners, distances = nearest(weights, features)
        held, hits = means_by_neuron(shares, winners, len(weights))

        commonest = held.argmax(axis=1)
        # A background of many colours is spread thinly over its neurons, so they must reach further.
        pure_distances = distances[: len(spectra) * SPECTRA_PER_CLASS].reshape(len(spectra), -1)
        reach = np.maximum(settings.max_distance, np.percentile(pure_distances, 99.5, axis=1))[commonest]
        product_share = held[:, : len(tissues)].sum(axis=1)
        ambiguous = np.maximum(product_share, 1 - product_share) < settings.min_purity
        used = hits > 0
        return cls(
            settings,
            space,
            weights[used],
            np.array(tissues + backgrounds, np.uint8)[commonest[used]],
            np.where(ambiguous, -1, reach).astype(np.float32)[used],
            [divmod(neuron, settings.side) for neuron in np.flatnonzero(used).tolist()],
            _kin(lesson, painted),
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
        return ClassTable(self.weights, self.kin[self.classes], self.reach)

    def sort(self, logs: Floats) -> Bytes:
        """The kin (y, x) of log spectra (band, y, x), or UNKNOWN."""
        table, axes = self.lookup, min(AXES, len(logs))
        origin = np.zeros(len(logs), np.float32)
        origin[:axes] = table.origin[:axes]
        places = self.space.project_logs(logs, origin, table.cell)
        rest = np.sqrt(np.einsum("ij,ij->j", places[axes:], places[axes:]))
        if len(places) == axes:
            places = np.vstack([places, rest])
        np.subtract(rest, table.origin[axes] / np.float32(table.cell), out=places[axes])
        return table.classes(places[: axes + 1]).reshape(logs.shape[1:])

    def apply(self, part: Part) -> None:
        # A sparse look finds the box. Only what lies in it is then rectified and sorted in full.
        cube, stride = part.cube, SCOUT_STRIDES * part.overview_stride
        surroundings, outside, box_inside = self._scout(part, stride)
        left, top, width, height = cv2.boundingRect(regions.grown(~outside, 2) if not outside.all() else outside)
        coarse = np.s_[top : top + height, left : left + width]
        rows, columns = (
            slice(each.start * stride, min(each.stop * stride, side))
            for each, side in zip(coarse, cube.shape[1:], strict=True)
        )
        shape = (rows.stop - rows.start, columns.stop - columns.start)
        classes = np.empty(shape, np.uint8)

        def sort_tile(tile: slice) -> tuple[slice, Floats]:
            logs = self.space.logs(cube[:, rows.start + tile.start : rows.start + tile.stop, columns])
            classes[tile] = self.sort(logs)
            return tile, logs

        logs = list(part.each(sort_tile, _tiles(shape, cube.shape[0], stride)))
        left_out = regions.enlarged(outside[coarse], stride, shape)
        if box_inside is not None:
            # Foreign matter in a corner lies within the product's rectangle, and the fringes of the rim beyond it.
            solid = regions.without_strips(regions.select(part.overview(classes), self.tissues), 5)
            left_out = ~regions.rectangle_around(solid, part.overview_stride, shape)
            left_out &= ~regions.enlarged(box_inside[coarse], stride, shape)
            box_inside = regions.enlarged(box_inside[coarse], SCOUT_STRIDES, solid.shape)
        stray = left_out & regions.select(classes, [*self.tissues, UNKNOWN])
        cv2.copyTo(regions.enlarged(surroundings[coarse], stride, shape), stray, classes)
        product = regions.select(classes, self.tissues)
        part.pixels = Pixels((rows, columns), classes, product, box_inside, logs)

        def draw_classes(guess: Callable[[Floats], Bytes] = self.guess) -> Bytes:
            drawn = regions.enlarged(surroundings, stride, cube.shape[1:])
            drawn[rows, columns] = classes
            drawn[rows, columns][product > 0] = guess(cube[:, rows, columns][:, product > 0].T)
            return drawn

        part.draw_classes, part.guess_classes = draw_classes, self.guess
        self._count(part, cv2.countNonZero(product), int(np.count_nonzero(classes == UNKNOWN)))

    def _scout(self, part: Part, stride: int) -> tuple[Bytes, Bytes, Bytes | None]:
        """Coarse maps: belt or box; what to leave out (the view's margin, a whole box's rim and belt); its inside."""
        logs = self.space.logs(part.cube[:, ::stride, ::stride])
        classes = self.sort(logs)
        product = regions.select(classes, self.tissues)
        invalid = np.where(np.isnan(logs.sum(axis=0)), np.uint8(255), np.uint8(0))
        margin, surroundings = regions.beyond_the_view(invalid, product), np.full_like(classes, self.background)
        if self.box is None or not part.mm_per_px:
            return surroundings, margin, None
        boxes = regions.find_boxes(~regions.select(classes, [self.background]), margin, stride * part.mm_per_px)
        part.outlines = [outline for outline, _ in boxes]
        if len(boxes) != 1 or part.outlines[0].cut_off:
            return surroundings, margin, None
        whole, inside = (
            regions.filled([boxes[0][1]], classes.shape),
            regions.inside_the_walls(boxes[0][1], classes.shape),
        )
        surroundings[whole > 0] = self.box
        return surroundings, ~(inside | whole & regions.grown(regions.without_strips(product, 3), 1)), inside

    def _count(self, part: Part, product_px: int, unknown_px: int) -> None:
        least_px = self.settings.min_product_pct / 100 * part.cube.shape[1] * part.cube.shape[2]
        if product_px + unknown_px < least_px:
            part.doubts.append(
                Doubt("empty", "there is too little product in view" if product_px else "there is no product in view")
            )
            return
        unknown_pct = part.measurements["unknown_pct"] = 100 * unknown_px / (product_px + unknown_px)
        if unknown_pct > self.settings.max_unknown_pct or not product_px:
            reason = f"{unknown_pct:.1f} % of the pixels are unknown; {self.settings.max_unknown_pct:g} % is allowed"
            part.doubts.append(Doubt("too_many_unknown", reason))


def _tiles(shape: tuple[int, int], bands: int, multiple: int) -> list[slice]:
    """An even number of runs of rows, each a multiple of `multiple` long."""
    count = 2 * max(1, round(shape[0] * shape[1] * bands / TILE_VALUES / 2))
    rows = multiple * -(-shape[0] // (count * multiple))
    return [slice(top, min(top + rows, shape[0])) for top in range(0, shape[0], rows)]


def _kin(lesson: Lesson, painted: list[int]) -> Bytes:
    """Where meat and fat always come together, the border between them matters only to the third step."""
    homes = [
        name
        if name in lesson.background or index not in painted
        else tuple(product for product, own in lesson.tissues.items() if name in own) or name
        for index, name in enumerate(lesson.classes)
    ]
    return np.array([homes.index(home) for home in homes], np.uint8)


def _features(space: SpectralSpace, spectra: Floats) -> Floats:
    """The leading axes, and the length of the rest, which grows for spectra unlike any in training."""
    z = space.project(spectra)
    return np.column_stack([z[:, :AXES], np.linalg.norm(z[:, AXES:], axis=1)])
