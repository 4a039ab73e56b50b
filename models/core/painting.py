"""What was painted in the masks of a training set, cut down to what training needs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from models.core.arrays import Floats
from models.core.errors import ModelError
from models.core.findings import Findings, measurement_name

Role = Literal["product", "background", "foreign"]
ROLES: tuple[Role, ...] = get_args(Role)

Color = str | int  # "#rrggbb", or an index

PIXELS_PER_CLASS = 3000  # from each example, so that one broad stroke does not outweigh the others
ROUGH_BORDER_PX = 3
LEAST_PAINTED_PIXELS = 10  # fewer are a slip of the brush
MOST_TISSUES = 32
STRAY_SHARE = 0.25  # a tissue painted in no more of a product's masks is a stray piece, and stays foreign to it
FLOOR_SHARE = 0.02  # of the bright end of the data; keeps noise near zero from swamping the logarithm


@dataclass(frozen=True)
class Example:
    label: str | None
    painted: dict[str, Floats]  # spectra (n, band) by class
    overview: Floats  # the cube, thinned out
    overview_mm_per_px: float | None

    @classmethod
    def of(cls, part: Findings, mask: NDArray[np.int16] | None, classes: tuple[str, ...], label: str | None) -> Self:
        """`mask` holds indices into `classes`, and -1 where nothing is painted."""
        cube = part.cube[:, :, :]
        painted = {} if mask is None else _painted_spectra(cube, mask, classes)
        return cls(label, painted, part.overview(cube), part.mm_per_px and part.mm_per_px * part.overview_stride)


@dataclass(frozen=True)
class Painting:
    examples: list[Example]
    colors: dict[str, Color]  # by class, in the order of the masks' indices
    background: tuple[str, ...]  # the classes that lie beside the product
    foreign: tuple[str, ...]  # those that must not lie in it
    tissues: dict[str | None, tuple[str, ...]]  # by product; the one key is None without product names

    @classmethod
    def of(cls, examples: list[Example], colors: Mapping[str, Color], roles: Mapping[str, Role]) -> Self:
        colors = dict(colors)
        if "background" not in colors:  # the view's margin is given this class, so every model needs it
            colors["background"] = _unused_color(colors)
        roles = {**roles, "background": "background"}
        product, background, foreign = (tuple(name for name in colors if roles[name] == role) for role in ROLES)
        _check_tissue_names(product)
        return cls(examples, colors, background, foreign, _tissues_by_product(examples, product))

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.colors)

    @cached_property
    def floor(self) -> float:
        """Added before every logarithm. All steps share it, so they can share the logarithms."""
        tissues = sorted({name for own in self.tissues.values() for name in own})
        values = np.concatenate([self.spectra(name) for name in tissues])
        return FLOOR_SHARE * float(np.percentile(np.abs(values), 99)) or 1.0

    def is_painted(self, name: str) -> bool:
        return any(name in example.painted for example in self.examples)

    def spectra(self, name: str) -> Floats:
        return np.concatenate([example.painted[name] for example in self.examples if name in example.painted])


def _painted_spectra(cube: Floats, mask: NDArray[np.int16], classes: tuple[str, ...]) -> dict[str, Floats]:
    valid = np.isfinite(cube).all(axis=0)
    painted = {}
    for index, name in enumerate(classes):
        places = np.flatnonzero(without_rough_border(mask == index) & valid)
        if len(places) >= LEAST_PAINTED_PIXELS:
            picks = np.random.default_rng(0).choice(places, min(len(places), PIXELS_PER_CLASS), replace=False)
            painted[name] = cube.reshape(len(cube), -1)[:, picks].T.copy()
    return painted


def without_rough_border(painted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The border of broad painting laps onto other things. Fine strokes are taken as they are."""
    square = np.ones((2 * ROUGH_BORDER_PX + 1,) * 2, np.uint8)
    core = cv2.erode(painted.astype(np.uint8), square) > 0
    return core if core.sum() > 0.7 * painted.sum() else painted


def _unused_color(colors: Mapping[str, Color]) -> Color:
    indexed = all(isinstance(color, int) for color in colors.values())
    greys: list[Color] = [level if indexed else "#" + f"{level:02x}" * 3 for level in range(256)]
    return next(grey for grey in greys if grey not in colors.values())


def _check_tissue_names(tissues: Sequence[str]) -> None:
    if len(tissues) > MOST_TISSUES:
        raise ModelError(f"{len(tissues)} classes are more than the {MOST_TISSUES} that a pixel map can hold")
    counts = Counter(measurement_name(name, "pct") for name in ("unknown", *tissues))
    for name in tissues:
        if counts[measurement_name(name, "pct")] > 1:
            raise ModelError(f"class '{name}' would give {measurement_name(name, 'pct')}, which is taken; rename it")


def _tissues_by_product(examples: list[Example], tissues: Sequence[str]) -> dict[str | None, tuple[str, ...]]:
    by_product: dict[str | None, tuple[str, ...]] = {}
    for product in dict.fromkeys(example.label for example in examples):
        own = [example.painted for example in examples if example.label == product]
        masks = [painted for painted in own if painted.keys() & tissues]
        most_for_a_stray = 0 if product is None else STRAY_SHARE * len(masks)
        by_product[product] = tuple(name for name in tissues if sum(name in mask for mask in masks) > most_for_a_stray)
        if not by_product[product]:
            whose = f" of {product!r}" if product else ""
            raise ModelError(
                f"no mask{whose} has any product painted; paint some, and check that classes.csv lists the colours used"
            )
    return by_product
