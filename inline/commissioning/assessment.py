"""Whether a finished calibration is good, in words for the person who made it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.geometry import Geometry
from calibration.references import References
from inline.domain.finding import Finding
from inline.domain.names import listing

# By the column of the report: what it is, the most that is good, its unit, and what to do.
BOUNDS = {
    "residual_px": ("The corners' miss of the lens model", 0.3, "px", "Flatten the board, and hold it still."),
    "edge_width_px": ("The width of a sharp edge", 4, "px", "Focus that lens."),
    "saturated_pct": ("The saturated share of the white plate", 0.1, "%", "Look for a glint on the plate."),
    "invalid_pct": ("The unusable share of the view", 0.1, "%", "Clean the window, and let the plate fill the view."),
    "noise_pct": ("The noise", 2, "%", "Use more light and less gain."),
}
FARTHEST_CAMERA_MM = 5000
SAME_SCALE = 0.015  # a board 15 mm too high, under cameras a metre away
SAME_WHITE = 0.1  # lights fade a little between calibrations
DARKEST_WHITE_PCT = 75
NEARER_IS_BRIGHTER = 1.005
LEAST_TELLING_RISE_MM = 30


def of_the_bands(bands: Sequence[Mapping[str, Any]]) -> Iterator[Finding]:
    for column, (subject, most, unit, action) in BOUNDS.items():
        if column not in bands[0]:
            continue
        worst = max(band[column] for band in bands)
        words = f"{subject} is up to {round(worst, 2):g} {unit}, and under {most:g} {unit} is good."
        bad = [band["band"] for band in bands if band[column] >= most]
        yield Finding(not bad, f"{words} It is too much in band {listing(bad)}. {action}" if bad else words)


def of_the_heights(geometry: Geometry, white_levels: Mapping[float, float]) -> Iterator[Finding]:
    """What lies higher is nearer the cameras and the lights, so it must look larger and brighter."""
    low_mm, high_mm = min(geometry.heights_mm), max(geometry.heights_mm)
    if high_mm - low_mm < LEAST_TELLING_RISE_MM:
        return
    growth = _mm_per_px(geometry, low_mm) / _mm_per_px(geometry, high_mm) - 1
    if growth < (high_mm - low_mm) / FARTHEST_CAMERA_MM:
        words = f"The board looks no larger at {high_mm:g} mm than at {low_mm:g} mm, so one of the two was misplaced."
        yield Finding(False, f"{words} Lay each at the height that is asked for.")
    brightening = white_levels[max(white_levels)] / white_levels[min(white_levels)] if len(white_levels) > 1 else None
    if brightening is not None and brightening < NEARER_IS_BRIGHTER:
        words = "The white plate looks no brighter high up than low down, so it may have been misplaced."
        yield Finding(False, f"{words} Lay it at each height that is asked for.")


def of_the_scale(geometry: Geometry, earlier: Geometry) -> Iterator[Finding]:
    """A wrong size of square fits the lens model perfectly. Only the calibration before can give it away."""
    heights_mm = [mm for mm in geometry.heights_mm if len(earlier.heights_mm) > 1 or mm in earlier.heights_mm]
    if not heights_mm or geometry.frame_shape != earlier.frame_shape:
        return
    changes = {mm: _mm_per_px(geometry, mm) / _mm_per_px(earlier, mm) - 1 for mm in heights_mm}
    height_mm = max(changes, key=lambda mm: abs(changes[mm]))
    change = changes[height_mm]
    if abs(change) <= SAME_SCALE:
        yield Finding(True, "Lengths come out as they did with the calibration before.")
        return
    words = f"Lengths come out {100 * abs(change):.0f} % {'longer' if change > 0 else 'shorter'} than before"
    if np.ptp(list(changes.values())) <= SAME_SCALE:
        yield Finding(False, f"{words}. Unless the cameras have been moved, measure a square of the board again.")
    else:
        yield Finding(False, f"{words}, at {height_mm:g} mm. Check that the board lay at that height.")


def of_the_white(
    frames: NDArray[Any], height_mm: float, stated: Sequence[float], earlier: References | None
) -> Iterator[Finding]:
    """`frames` show the white plate at the exposures and LED levels of the calibration before."""
    stated_pct = 100 * float(np.median(stated))
    if stated_pct < DARKEST_WHITE_PCT:
        words = f"A white plate of {stated_pct:.0f} % is grey, so anything much brighter will be saturated."
        yield Finding(False, f"{words} Check that figure, or use a whiter plate.")
    if earlier is None or earlier.dark.shape != frames.shape or earlier.heights_mm[0] != height_mm:
        return
    usable = (frames < earlier.saturated_at) & np.isfinite(earlier.gain)
    if usable.mean() > 1 / 2:
        measured_pct = 100 * float(np.median(((frames - earlier.dark) * earlier.gain)[usable]))
        if abs(measured_pct / stated_pct - 1) > SAME_WHITE:
            words = f"The white plate is said to be {stated_pct:.0f} %, and it reads {measured_pct:.0f} %."
            yield Finding(False, f"{words} Unless the lights have changed, check the figure and the plate's height.")


def _mm_per_px(geometry: Geometry, height_mm: float) -> float:
    """In the middle of the first board."""
    origin, right, down = geometry.pixels(np.array([[0.0, 0], [1, 0], [0, 1]]), height_mm).transpose(1, 0, 2)
    areas_px = np.abs(np.linalg.det(np.stack([right - origin, down - origin], axis=1)))
    return float(np.mean(areas_px**-0.5))
