"""Step 1 of the meat paper: a Kohonen map sorts pixels into box, product and unknown."""

from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from models import regions
from models.lesson import Lesson
from models.part import UNKNOWN, Bytes, Doubt, Part, Pixels
from models.som import Floats, means_by_neuron, nearest, train_map
from models.spectra import SpectralSpace, fit_space, noise_floor, pure_and_mixed
from models.step import StepSettings

AXES = 3
SPECTRA_PER_CLASS = 6000


class SortSettings(StepSettings):
    side: int = Field(15, ge=2, le=15)
    min_purity: float = Field(0.8, ge=0.5, le=1)
    max_distance: float = Field(4.0, gt=0)
    max_unknown_pct: float = Field(10, ge=0, le=100)
    min_product_pct: float = Field(2, gt=0, le=100)


@dataclass(frozen=True)
class SortPixels:
    Settings: ClassVar = SortSettings
    after: ClassVar[tuple[str, ...]] = ()

    settings: SortSettings
    space: SpectralSpace
    weights: Floats  # (neuron, feature)
    classes: Bytes  # each neuron's commonest class
    reach: Floats  # how far from each neuron a spectrum is still known; negative for an ambiguous neuron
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
        space = fit_space(own, others, noise_floor(own))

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
            tissues,
            names.index("background"),
            next((index for index in backgrounds if names[index] == "box"), None),
        )

    def measurement_names(self) -> list[str]:
        return ["unknown_pct"]

    def guess(self, spectra: Floats) -> Bytes:
        return self.classes[nearest(self.weights, _features(self.space, spectra))[0]]

    def sort(self, spectra: Floats) -> Bytes:
        """The class of each spectrum (n, band), or UNKNOWN. NaN fails the comparison, so it is unknown too."""
        winners, distances = nearest(self.weights, _features(self.space, spectra))
        return np.where(distances <= self.reach[winners], self.classes[winners], np.uint8(UNKNOWN))

    def apply(self, part: Part) -> None:
        classes = self.sort(part.cube.reshape(len(part.cube), -1).T).reshape(part.cube.shape[1:])
        invalid = np.where(np.isfinite(part.cube).all(axis=0), np.uint8(0), np.uint8(255))
        product = regions.select(classes, self.tissues)
        margin = regions.beyond_the_view(invalid, product)
        classes[margin > 0] = self.background

        box_inside = None
        if self.box is not None and part.mm_per_px:
            standing = ~regions.select(classes, [self.background])
            boxes = regions.find_boxes(standing, margin, part.mm_per_px)
            part.outlines = [outline for outline, _ in boxes]
            if len(boxes) == 1 and not part.outlines[0].cut_off:
                whole, box_inside = (
                    regions.filled([boxes[0][1]], classes.shape),
                    regions.inside_the_walls(boxes[0][1], classes.shape),
                )
                near_product = regions.grown(regions.thick_parts(product, 9), 4)
                classes[((box_inside | near_product) == 0) & ((product > 0) | (classes == UNKNOWN))] = self.box
                classes[whole == 0] = self.background
                product = regions.select(classes, self.tissues)

        part.pixels = Pixels(classes, product, box_inside)
        part.draw_classes, part.guess_classes = classes.copy, self.guess
        self._count(part, int(np.count_nonzero(product)), int(np.count_nonzero(classes == UNKNOWN)))

    def _count(self, part: Part, product_px: int, unknown_px: int) -> None:
        least_px = self.settings.min_product_pct / 100 * part.cube[0].size
        if product_px + unknown_px < least_px:
            part.doubts.append(Doubt("empty", "there is no product in view"))
            return
        unknown_pct = part.measurements["unknown_pct"] = 100 * unknown_px / (product_px + unknown_px)
        if unknown_pct > self.settings.max_unknown_pct or not product_px:
            reason = f"{unknown_pct:.1f} % of the pixels are unknown; {self.settings.max_unknown_pct:g} % is allowed"
            part.doubts.append(Doubt("too_many_unknown", reason))


def _features(space: SpectralSpace, spectra: Floats) -> Floats:
    """The leading axes, and the length of the rest, which grows for spectra unlike any in training."""
    z = space.project(spectra)
    return np.column_stack([z[:, :AXES], np.linalg.norm(z[:, AXES:], axis=1)])
