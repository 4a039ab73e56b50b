"""From raw counts to reflectance, pixel by pixel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibration.errors import CalibrationError, UnusableBandsError
from calibration.ranges import check_plates, check_reflectances, clipping_level

Floats = NDArray[np.float32]

WEAK_BESIDE_NEIGHBOURS = 0.6  # a pixel that responds less than this is dead or under dirt
WEAK_IN_BAND = 0.1  # a region this much darker than the band's bright parts is mostly noise
MIN_SPAN_COUNTS = 8
HOT_SHARE_OF_SPAN = 0.1
MOST_BELOW_ZERO = 0.1  # in reflectance: a camera may cut off some of its black
LIGHT_FIELD_SHAPE = (24, 32)


@dataclass(frozen=True)
class References:
    """reflectance = (counts - dark) * gain * light(height)^2, for counts below `saturated_at`."""

    dark: Floats  # (band, y, x)
    gain: Floats  # (band, y, x) at the first height; NaN marks a pixel that cannot be trusted
    saturated_at: float
    heights_mm: tuple[float, ...]
    # Distance from the lights, relative to the first height: (height, band, 24, 32). By the inverse square
    # law it is linear in the height, where the gain is not.
    light: Floats

    @property
    def saturated_counts(self) -> float:
        """As an integer where it is one, which NumPy compares with counts without converting them."""
        is_a_count = self.saturated_at % 1 == 0 and self.saturated_at < 2**32
        return int(self.saturated_at) if is_a_count else self.saturated_at

    def to_parts(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        arrays = {"dark": self.dark, "gain": self.gain, "light": self.light}
        return arrays, {"saturated_at": self.saturated_at, "white_heights_mm": self.heights_mm}

    @classmethod
    def from_parts(cls, arrays: dict[str, NDArray[Any]], facts: dict[str, Any]) -> Self:
        heights_mm = tuple(facts["white_heights_mm"])
        return cls(arrays["dark"], arrays["gain"], facts["saturated_at"], heights_mm, arrays["light"])


def saturation_level(counts: Sequence[NDArray[Any]]) -> float:
    """The top count of a sensor of 8, 10, 12, 14 or 16 bits, also where those sit at the top of the word."""
    if any(capture.dtype.kind == "f" and not np.array_equal(capture, np.rint(capture)) for capture in counts):
        return float(np.finfo(np.float32).max)
    words = [capture.astype(np.uint32, copy=False) for capture in counts]
    used_bits = int(np.bitwise_or.reduce([np.bitwise_or.reduce(capture, axis=None) for capture in words]))
    bits = next((bits for bits in (8, 10, 12, 14, 16) if used_bits < 2**bits), 32)
    lowest_used_bit = used_bits & -used_bits
    step = min(lowest_used_bit or 1, 2 ** (bits - 8))  # between one count and the next
    return float(2**bits - step)


def fit_references(
    whites: dict[float, list[NDArray[Any]]],
    blacks: Sequence[NDArray[Any]],
    white_reflectance: ArrayLike = 1.0,
    black_reflectance: ArrayLike = 0.0,
    saturated_at: float | None = None,
    keep_saturated: bool = False,
) -> References:
    """Average captures (band, y, x) of a bright plate at each height, and of a dark one at the first.

    Reflectances are one number or one a band, so two greys serve as well as white and black. With
    `keep_saturated`, a clipped white is used as it is, and what lies under it then reads too bright.
    """
    first = next(iter(whites.values()))
    check_reflectances(white_reflectance, black_reflectance)
    check_plates(whites, blacks)
    if saturated_at is None:
        saturated_at = saturation_level([*first, *blacks])
    saturated_at = clipping_level([captures[0] for captures in whites.values()], blacks[0], saturated_at)
    bright = np.reshape(white_reflectance, (-1, 1, 1)).astype(np.float32)
    dim = np.reshape(black_reflectance, (-1, 1, 1)).astype(np.float32)
    if np.any(bright <= dim):
        raise CalibrationError("the white reference's reflectance must be above the black one's")
    black = _mean(blacks)
    span = _mean(first) - black
    usable = np.stack([_responds(*pair) for pair in zip(span, black, strict=True)])
    distrusted_from = np.inf if keep_saturated else saturated_at
    usable &= _unsaturated(first, distrusted_from)
    shares = usable.mean(axis=(1, 2))
    if unusable := np.flatnonzero(shares < 0.5).tolist():
        raise UnusableBandsError(
            f"only {shares[unusable[0]]:.0%} of band {unusable[0] + 1} is usable: its white reference is saturated, or "
            "hardly brighter than the black one; set the exposure so that white reaches about 80 % of full scale",
            unusable,
        )
    gain = (bright - dim) / np.where(usable, span, np.nan)
    dark = np.where(usable, black - dim / gain, black)
    if np.nanmedian(dark * gain) < -MOST_BELOW_ZERO:  # no light would then give fewer counts than none
        raise CalibrationError(
            "the black plate is far darker than its stated reflectance; give that from 0 to 1, such as 0.005 for 0.5 %"
        )
    light = [
        _light_field((_mean(captures) - dark) * gain / bright, _unsaturated(captures, distrusted_from), height_mm)
        for height_mm, captures in whites.items()
    ]
    return References(dark, gain, saturated_at, tuple(whites), np.stack(light))


def _mean(captures: Sequence[NDArray[Any]]) -> Floats:
    total = np.zeros(captures[0].shape, np.float32)
    for capture in captures:
        total += capture
    return total / np.float32(len(captures))


def _unsaturated(captures: Sequence[NDArray[Any]], saturated_at: float) -> NDArray[np.bool_]:
    return np.asarray(np.all([capture < saturated_at for capture in captures], axis=0))


def _responds(span: Floats, black: Floats) -> NDArray[np.bool_]:
    """The usable pixels of one band, from its black counts and their span up to white, both (y, x)."""
    local_span = cv2.medianBlur(span, 5)
    floor = max(WEAK_IN_BAND * float(np.percentile(span, 90)), MIN_SPAN_COUNTS)
    hot = black - cv2.medianBlur(black, 5) > HOT_SHARE_OF_SPAN * local_span
    like_its_neighbours = span > WEAK_BESIDE_NEIGHBOURS * local_span
    lit = span >= floor
    return np.asarray(like_its_neighbours & lit & ~hot)


def _coarse(plane: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(plane.astype(np.float32), LIGHT_FIELD_SHAPE[::-1], interpolation=cv2.INTER_AREA)


def _light_field(brightness: Floats, unsaturated: NDArray[np.bool_], height_mm: float) -> Floats:
    """Distance from the lights on a coarse grid, from a white plate's brightness relative to the first one's."""
    valid = unsaturated & np.isfinite(brightness)
    fields = []
    for band, (values, weights) in enumerate(zip(brightness, valid, strict=True), 1):
        total = _coarse(np.where(weights, values, 0))
        weight = _coarse(weights)
        saturated_share = np.mean(np.isfinite(values) & ~weights)
        if saturated_share > 0.02 or not 0.2 < total.sum() / weight.sum() < 5:
            raise CalibrationError(
                f"band {band} of the white reference at {height_mm:g} mm is saturated or unlit; "
                "set the exposure on the highest plate, and keep it for all"
            )
        local = np.where(weight > 0.2, total / np.maximum(weight, 0.2), total.sum() / weight.sum())
        fields.append(np.maximum(local, 0.01) ** -0.5)
    return np.stack(fields).astype(np.float32)
