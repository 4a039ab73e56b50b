"""Holds the counts of captures against each other, since no file says what its camera's full scale was."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibration.errors import CalibrationError

HIGHEST_REFLECTANCE = 1.1  # a certified plate can be a little above 1
ALIKE = 1.5  # captures of one plate differ by less than this factor, and bit depths by 4 or more

PILE_SHARE = 0.001  # of a band's pixels
PILE_HEIGHT = 5  # times as many pixels as at each of the next lower counts
NEAR_THE_TOP = 0.98
NOISY_COUNTS = 0.5  # below this, equal counts come from rounding and not from clipping

BLOCK_PX = 16  # its mean is nearly free of noise
LEAST_BLOCKS = 8  # along each side
PLATEAU_SHARE = 0.1  # of the blocks
PLATEAU_FLATNESS = 0.002  # of its level
SLOPE_DEPTHS = (0.01, 0.03, 0.05)  # of that level: two steps of the slope below it, clear of noise
SLOPE_SHARE = 0.01  # of the blocks, on each step; the edge of an evenly lit plate has fewer on one
PLATEAU_HEIGHT = 20  # times as many blocks as lie just below it

JUDGED_COLUMNS = 80  # a capture is judged by about so many, for speed
DARK_SLACK_COUNTS = 2
# Noise puts half of the black below its mean, but not this far: by a share of that mean, the most pixels below it.
MOST_PIXELS_BELOW = {0.9: 1 / 2, 0.5: 1 / 4}

# Fewer bits that are shifted to the top of a word leave its lowest bits unused.
SHIFTED_TOP_COUNTS = {2**16 - step: step for step in (4, 16, 64, 256)}
HIGHEST_UNSHIFTED = 2**14 - 1
LEAST_LEVELS = 8  # a picture with fewer is too plain to show which bits it uses


def check_reflectances(*plates: ArrayLike) -> None:
    for value in np.concatenate([np.ravel(plate) for plate in plates]):
        if not 0 <= value <= HIGHEST_REFLECTANCE:
            raise CalibrationError(
                f"a plate's reflectance of {value:g} cannot be; give it from 0 to 1, such as 0.99 for 99 %"
            )


def check_plates(whites: dict[float, list[NDArray[Any]]], blacks: Sequence[NDArray[Any]]) -> None:
    """All must have been taken with one bit depth and exposure."""
    captures = [*blacks, *(capture for of_a_height in whites.values() for capture in of_a_height)]
    if len({capture.dtype == np.uint8 for capture in captures}) > 1:
        raise CalibrationError("some of the plates' captures have 8 bits and some more; take all in one pixel format")
    if len({_step(capture) for capture in captures} - {None}) > 1:
        raise CalibrationError("the plates' captures count in different steps; take all in one pixel format")
    for plate, of_the_plate in (("black", blacks), *(("white", of_a_height) for of_a_height in whites.values())):
        levels = [float(np.mean(capture)) for capture in of_the_plate]
        if max(levels) > ALIKE * min(levels) + DARK_SLACK_COUNTS:
            raise CalibrationError(
                f"the captures of the {plate} plate average from {min(levels):.0f} to {max(levels):.0f} counts; "
                "take all with one pixel format and exposure"
            )


def clipping_level(whites: Sequence[NDArray[Any]], black: NDArray[Any], top_count: float) -> float:
    """The count from which pixels are saturated. Many cameras clip below the top count of their bits.

    Noise thins a plate's counts out towards the highest, unless they are clipped, and pile up there.
    """
    level = top_count
    for white in whites:
        for bright, dark in zip(white, black, strict=True):
            is_near_the_top = bright >= NEAR_THE_TOP * top_count
            pile = _pile(bright)
            if pile and (_is_noisy(dark) or _is_noisy(bright) or pile >= NEAR_THE_TOP * top_count):
                level = min(level, pile)
            elif is_near_the_top.mean() > 1 / 2:  # a camera that corrects each pixel blurs the pile
                level = min(level, float(np.floor(NEAR_THE_TOP * top_count)))
            elif plateau := _plateau(bright):
                level = min(level, float(np.floor(NEAR_THE_TOP * plateau)))
    return level


def check_capture(frames: NDArray[Any], dark: NDArray[np.float32], saturated_at: float) -> None:
    """Refuse a capture (band, y, x) whose counts cannot have come from the camera that took the references."""
    mend = "capture with the pixel format and black level of the calibration, and save the raw counts"
    has_more_than_8_bits = np.iinfo(np.uint8).max < saturated_at <= np.iinfo(np.uint16).max
    if frames.dtype == np.uint8 and has_more_than_8_bits:
        raise CalibrationError(f"it has 8 bits, but the references count up to {saturated_at:g}; {mend}")
    stride = max(frames.shape[2] // JUDGED_COLUMNS, 1) | 1  # odd, so that it sees every colour of a mosaic
    counts, dark = (np.ascontiguousarray(planes[:, ::stride, ::stride]) for planes in (frames, dark))
    if np.mean(counts > saturated_at / NEAR_THE_TOP) > 1 / 2:
        raise CalibrationError(f"most of it is above the references' top count of {saturated_at:g}; {mend}")
    if any(np.mean(counts < level * dark - DARK_SLACK_COUNTS) > share for level, share in MOST_PIXELS_BELOW.items()):
        raise CalibrationError(f"much of it is darker than the black reference; {mend}")
    own_step = _step(counts)
    uses_the_lowest_bit = saturated_at <= HIGHEST_UNSHIFTED and saturated_at % 2 == 1
    step = 1 if uses_the_lowest_bit else SHIFTED_TOP_COUNTS.get(int(saturated_at))
    if own_step and step and own_step != step:
        raise CalibrationError(f"it counts in steps of {own_step}, and the references in steps of {step}; {mend}")
    is_scaled_to_one = counts.dtype.kind == "f" and 0 < np.nanmax(counts) <= HIGHEST_REFLECTANCE
    if is_scaled_to_one and saturated_at <= np.iinfo(np.uint16).max:
        raise CalibrationError(f"its values run from 0 to 1, but the references count up to {saturated_at:g}; {mend}")


def _step(capture: NDArray[Any]) -> int | None:
    """The largest power of two that divides all its counts but the highest, which may be clipped. None if unclear."""
    if capture.dtype.kind not in "iu" or capture.dtype.itemsize == 1:
        return None
    levels = np.unique(capture)[:-1]
    if len(levels) < LEAST_LEVELS:
        return None
    used_bits = int(np.bitwise_or.reduce(levels))
    return used_bits & -used_bits


def _pile(plane: NDArray[Any]) -> float | None:
    """The count at which the brightest pixels pile up, if they do. A few hot ones may lie above it."""
    levels, pixels = np.unique(plane, return_counts=True)
    least = max(PILE_SHARE * plane.size, 2 * PILE_HEIGHT)
    top = np.flatnonzero(np.cumsum(pixels[::-1])[::-1] >= min(least, plane.size))[-1]
    next_lower = pixels[max(top - 3, 0) : top].max(initial=0)
    return float(levels[top]) if pixels[top] >= max(least, PILE_HEIGHT * next_lower + 1) else None


def _plateau(plane: NDArray[Any]) -> float | None:
    """The level at which the plate's light is cut off flat, if it is. Left alone, it rounds off towards its peak.

    This shows clipping also where the camera has blurred the pile. Light that is even all over has no slope below it.
    """
    if min(plane.shape) < LEAST_BLOCKS * BLOCK_PX:
        return None
    without_dead_pixels = cv2.medianBlur(plane.astype(np.float32), 3)
    blocks = cv2.resize(without_dead_pixels, None, fx=1 / BLOCK_PX, fy=1 / BLOCK_PX, interpolation=cv2.INTER_AREA)
    near_the_peak = blocks >= (1 - PLATEAU_FLATNESS) * np.quantile(blocks, 1 - PLATEAU_SHARE / 2)
    level = float(np.median(blocks[near_the_peak]))
    depths = 1 - blocks / max(level, 1e-9)
    on_it = np.mean(np.abs(depths) <= PLATEAU_FLATNESS / 2)
    just_below = np.mean((depths > PLATEAU_FLATNESS) & (depths <= 2 * PLATEAU_FLATNESS))
    on_the_slope = np.histogram(depths, SLOPE_DEPTHS)[0].min() / depths.size
    is_cut_off = on_it > max(PLATEAU_SHARE, PLATEAU_HEIGHT * just_below) and on_the_slope > SLOPE_SHARE
    return level if is_cut_off else None


def _is_noisy(plane: NDArray[Any]) -> bool:
    values = plane.astype(np.float32)
    below_the_top = values < values.max()
    roughness = np.abs(values - cv2.blur(values, (3, 3)))
    return bool(below_the_top.any() and np.median(roughness[below_the_top]) > NOISY_COUNTS)
