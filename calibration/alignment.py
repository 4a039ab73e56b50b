"""Measures how the bands of one capture lie against each other.

Cameras side by side agree at one height only, so their disparity gives the height of each place. One camera with
LEDs in turn sees a part that moves, so the shifts give the belt's travel, which looks longer where the part is higher.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration.corners import Points
from calibration.geometry import Geometry
from calibration.height_map import HeightMap
from calibration.parallax import CELL_PX, Displacement, Map, Parallax, Search, Window, aligned, find_parallax
from calibration.patterns import (
    FarMatch,
    FarMatcher,
    Match,
    PatternReader,
    bands_with_contrast,
    match,
    match_by_quarters,
)
from calibration.references import Floats, References

LEAST_CORRELATION = 0.2
MOST_LEFTOVER_PX = 1.0
LEFTOVER_REACH_PX = 6  # of the patterns' coarse pixels
HEIGHT_MARGIN = 0.25  # of the calibrated span, beyond either end
MOST_OUT_OF_RANGE = 0.1  # the share of the middle of the view that may stand higher than that
SEARCHED_HEIGHTS = 50
FOR_HEIGHTS = Search(by_correlation=False, refinements=2)  # by correlation, more thin strips in a box are missed
FOR_TRAVEL = Search(by_correlation=True, refinements=1)  # a second refinement brings the bands hardly closer
TRAVEL_SHARE = 0.22  # of the grid's columns: how far the part may move either side of the middle band
SHAKE_PX = 0.5  # of the patterns' coarse pixels, from one band to the next
RELIEF_SHARE = 0.12  # of the camera's distance: how far a moving part may stand above or below its middle

Matched = TypeVar("Matched")


@dataclass(frozen=True)
class Alignment:
    heights: HeightMap | None = None  # None where they are not known, and the first board's plane stands in
    travel_mm: Points | None = None  # (band, y, x, 2), at the grid's nodes
    leftover_px: float | None = None
    problem: str | None = None


class _MismatchError(Exception):
    """The bands cannot be laid over each other. The message says why."""


class _NoPatternError(Exception):
    """Too few bands show anything to lay over each other."""


class Aligner:
    def __init__(self, geometry: Geometry, references: References, sequential: bool) -> None:
        self._geometry = geometry
        self._sequential = sequential
        calibrated_mm = geometry.heights_mm
        self.finds_height = len(calibrated_mm) > 1 and len(geometry.lenses) > 1 and not sequential
        if self.finds_height:
            low_mm, high_mm = min(calibrated_mm), max(calibrated_mm)
        else:
            low_mm = high_mm = calibrated_mm[0]
        margin_mm = HEIGHT_MARGIN * (high_mm - low_mm)
        self._plane_mm = (low_mm + high_mm) / 2
        self._reader = PatternReader(geometry, references, self._plane_mm)
        # Only the middle is checked afterwards. This is the window that holds it with its reach, and its place in that.
        self._around_the_middle, self._middle = _with_a_margin(self._reader.middle, self._reader.shape)
        self._heights_mm = np.linspace(low_mm - margin_mm, high_mm + margin_mm, SEARCHED_HEIGHTS)
        if self.finds_height:
            self._directions, self._parallaxes = self._parallax_by_height()

    @property
    def parallax_mm_per_mm(self) -> float:
        """How far the bands move apart for each millimetre of height. Only if it `finds_height`."""
        return float(np.ptp(self._parallaxes) * self._reader.mm_per_px / np.ptp(self._heights_mm))

    def align(self, frames: Sequence[NDArray[Any]] | NDArray[Any], map_tiles: Map = map) -> Alignment:
        """Align raw frames (band, y, x). A band without contrast is not matched, and is placed by the others."""
        if len(frames) < 2:
            return Alignment()
        patterns = list(map_tiles(lambda band: self._reader.read(frames[band], band), range(len(frames))))
        edges = {band: patterns[band].edges for band in bands_with_contrast(patterns)}
        try:
            if len(edges) < 2:
                raise _NoPatternError
            if self._sequential:
                found = self._follow_the_belt(edges, len(frames), map_tiles)
            elif self.finds_height:
                found = self._find_heights(edges, map_tiles)
            else:
                middles = {band: own[self._around_the_middle] for band, own in edges.items()}
                found = Alignment(leftover_px=self._apart_px(self._leftovers(middles, map_tiles)))
        except _MismatchError as error:
            return Alignment(problem=str(error))
        except _NoPatternError:
            needed = self.finds_height or self._sequential
            return Alignment(problem="the part shows no pattern by which to align the bands" if needed else None)
        if (found.leftover_px or 0) > MOST_LEFTOVER_PX:
            return replace(found, problem=f"the bands lie {found.leftover_px:.1f} px apart")
        return found

    def _find_heights(self, edges: dict[int, Floats], map_tiles: Map) -> Alignment:
        directions = self._directions[list(edges)]
        least, most = self._parallaxes[[0, -1]].tolist()
        displacement = Displacement(np.zeros_like(directions), directions, least, most)
        parallax, middles = self._align_locally(edges, displacement, FOR_HEIGHTS, map_tiles)
        leftover_px = self._apart_px(self._leftovers(middles, map_tiles))

        heights_mm = np.interp(parallax.cells, self._parallaxes, self._heights_mm).astype(np.float32)
        rows, columns = (slice(side.start // CELL_PX, math.ceil(side.stop / CELL_PX)) for side in self._reader.middle)
        middle_mm, highest_mm = np.quantile(
            heights_mm[rows, columns],
            [0.5, 1 - MOST_OUT_OF_RANGE],
            weights=parallax.weights[rows, columns].clip(1e-12),
            method="inverted_cdf",
        ).tolist()
        if middle_mm <= self._heights_mm[1] or highest_mm >= self._heights_mm[-2]:
            raise _MismatchError("the product's height is outside the calibrated range")

        nodes_mm = self._geometry.nodes_mm
        sightlines = self._geometry.sightlines(nodes_mm, middle_mm)
        at_nodes = self._at(heights_mm, nodes_mm + sightlines * (self._plane_mm - middle_mm))
        heights = HeightMap(at_nodes, self._geometry.node_step_px, middle_mm, nodes_mm, sightlines)
        return Alignment(heights, leftover_px=leftover_px)

    def _follow_the_belt(self, edges: dict[int, Floats], bands: int, map_tiles: Map) -> Alignment:
        travel_px = self._travel_px(edges, bands, map_tiles)
        longest_px = max(float(np.linalg.norm(travel_px, axis=1).max()), 1e-6)
        shown = list(edges)  # the bands with contrast
        most = RELIEF_SHARE * longest_px
        displacement = Displacement(travel_px[shown], travel_px[shown] / longest_px, -most, most)
        parallax, middles = self._align_locally(edges, displacement, FOR_TRAVEL, map_tiles)

        # On a heap each band's first match may have settled on another height.
        leftovers_px = np.zeros_like(travel_px)
        leftovers_px[shown], twist_px = self._leftovers_and_twist(middles, map_tiles)
        stretch = 1 + self._at(parallax.cells, self._geometry.nodes_mm) / longest_px
        # With x and y as planes, which NumPy is far quicker at than many pairs.
        local_px = np.moveaxis(travel_px[..., None, None] * stretch + leftovers_px[..., None, None], 1, -1)
        return Alignment(travel_mm=local_px * self._reader.mm_per_px, leftover_px=twist_px)

    def _travel_px(self, edges: dict[int, Floats], bands: int, map_tiles: Map) -> Points:
        """(band, 2): how far the middle of the part lies from where the middle band saw it."""
        middle = self._reader.middle
        reach_px = int(TRAVEL_SHARE * self._geometry.grid.columns / self._reader.stride)
        # If the middle band matches nothing, it may be the odd one itself.
        middle_bands_first = sorted(edges, key=lambda band: abs(band - bands // 2))
        for base in middle_bands_first[:2]:
            matches = _matches_to(base, edges, FarMatcher(edges[base], middle, reach_px), map_tiles)
            if sum(found.correlation >= LEAST_CORRELATION for found in matches) > 1:
                break
        _require_one_scene(list(edges), [found.correlation for found in matches])
        if any(found.is_tied for found in matches):
            raise _MismatchError("a repeating pattern leaves open how far the belt has moved between the bands")

        shifts = np.array([found.shift for found in matches])
        _require_one_way(shifts)
        # The belt moves smoothly, which tells where the bands without contrast saw it.
        motion = np.polyfit(list(edges), shifts, deg=min(2, len(edges) - 1))
        travel_px = np.polyval(motion, np.arange(bands)[:, None])
        travel_px[list(edges)] = shifts
        return np.asarray(travel_px - travel_px[bands // 2])

    def _align_locally(
        self, edges: dict[int, Floats], displacement: Displacement, search: Search, map_tiles: Map
    ) -> tuple[Parallax, dict[int, Floats]]:
        """The parallax, and each band's pattern around the middle once that has been undone."""
        patterns = list(edges.values())
        parallax = find_parallax(patterns, displacement, search, map_tiles)
        middles = aligned(patterns, displacement, parallax.cells, self._around_the_middle, map_tiles)
        return parallax, dict(zip(edges, middles, strict=True))

    def _leftovers(self, middles: dict[int, Floats], map_tiles: Map) -> Points:
        """(band, 2): how far each band still lies from the others, in the middle of the view."""
        return _gaps(list(middles), self._each_to_the_others(match, middles, map_tiles))

    def _leftovers_and_twist(self, middles: dict[int, Floats], map_tiles: Map) -> tuple[Points, float]:
        """Also how far, in pixels, a quarter of the middle strays from its band's leftover, as when the part turns."""
        wholes, quarters_by_band = zip(*self._each_to_the_others(match_by_quarters, middles, map_tiles), strict=True)
        leftovers = _gaps(list(middles), wholes)
        strays = [
            shift - leftover
            for quarters, leftover in zip(quarters_by_band, leftovers, strict=True)
            for shift, correlation in quarters
            if correlation > 1.5 * LEAST_CORRELATION  # a bare quarter says nothing
        ]
        return leftovers, self._apart_px(np.array([np.zeros(2), *strays]))

    def _each_to_the_others(
        self, matcher: Callable[[Floats, Floats, Window, int], Matched], middles: dict[int, Floats], map_tiles: Map
    ) -> list[Matched]:
        total = sum(middles.values())
        return list(map_tiles(lambda own: matcher(own, total - own, self._middle, LEFTOVER_REACH_PX), middles.values()))

    def _apart_px(self, leftovers: Points) -> float:
        return self._reader.stride * float(np.linalg.norm(leftovers, axis=1).max())

    def _parallax_by_height(self) -> tuple[Points, Points]:
        """Each band's direction (band, 2), and the parallax at each of the heights that are searched."""
        geometry = self._geometry
        nodes_mm = geometry.nodes_mm
        middle_mm = nodes_mm[len(nodes_mm) // 2, nodes_mm.shape[1] // 2]
        steps_mm = middle_mm + np.array([[0, 0], [1, 0], [0, 1]]) * self._reader.mm_per_px
        origin, right, down = geometry.pixels(steps_mm, self._plane_mm).transpose(1, 0, 2)
        to_patterns = np.linalg.inv(np.stack([right - origin, down - origin], axis=-1))

        above_plane_mm = self._heights_mm[:, None] - self._plane_mm
        places_mm = middle_mm + geometry.sightlines(middle_mm, self._plane_mm) * above_plane_mm
        seen = geometry.pixels(places_mm, self._heights_mm)
        shifts = np.einsum("bij,bhj->hbi", to_patterns, seen - origin[:, None])  # (height, band, 2)
        directions = shifts[-1] - shifts[0]
        directions /= max(float(np.linalg.norm(directions, axis=1).max()), 1e-9)
        parallaxes = np.einsum("hbi,bi->h", shifts, directions) / max(np.square(directions).sum(), 1e-9)
        return directions, parallaxes

    def _at(self, cells: Floats, places_mm: Points) -> Floats:
        """Values that are given for the parallax's cells, interpolated at places (y, x, 2) on the grid."""
        grid = self._geometry.grid
        places_px = (places_mm - (grid.left_mm, grid.top_mm)) / self._reader.mm_per_px
        places = ((places_px + 0.5) / CELL_PX - 0.5).astype(np.float32)
        return np.asarray(cv2.remap(cells, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def _with_a_margin(window: Window, shape: tuple[int, int]) -> tuple[Window, Window]:
    """A window grown by the reach of the check, and where the window lies in that."""
    rows, columns = (
        slice(max(side.start - LEFTOVER_REACH_PX, 0), min(side.stop + LEFTOVER_REACH_PX, length))
        for side, length in zip(window, shape, strict=True)
    )
    own_rows, own_columns = (
        slice(side.start - grown.start, side.stop - grown.start)
        for side, grown in zip(window, (rows, columns), strict=True)
    )
    return (rows, columns), (own_rows, own_columns)


def _matches_to(base: int, edges: dict[int, Floats], matcher: FarMatcher, map_tiles: Map) -> list[FarMatch]:
    def of_band(band: int) -> FarMatch:
        return FarMatch(np.zeros(2), 1.0, is_tied=False) if band == base else matcher.match(edges[band])

    return list(map_tiles(of_band, edges))


def _gaps(bands: list[int], matches: Sequence[Match]) -> Points:
    """(band, 2): how far each band must move to meet the others, from its match to their sum."""
    _require_one_scene(bands, [correlation for _, correlation in matches])
    shifts = np.array([shift for shift, _ in matches])
    # Each of two bands sees the whole gap between them, and must close only half.
    return np.asarray(shifts / 2 if len(shifts) == 2 else shifts - np.median(shifts, axis=0))


def _require_one_way(shifts: Points) -> None:
    """A belt runs straight on, at any speed. Shifts (band, 2) that wander have matched the wrong period of a mesh."""
    path_px = np.linalg.norm(np.diff(shifts, axis=0), axis=1).sum()
    straight_px = np.linalg.norm(shifts[-1] - shifts[0])
    if path_px > (1 + RELIEF_SHARE) * straight_px + SHAKE_PX * len(shifts):
        raise _MismatchError("the bands do not follow the belt in one direction; a repeating pattern may mislead them")


def _require_one_scene(bands: list[int], correlations: list[float]) -> None:
    unmatched = [band for band, correlation in zip(bands, correlations, strict=True) if correlation < LEAST_CORRELATION]
    if len(unmatched) >= len(bands) - 1:
        raise _NoPatternError
    if unmatched:
        raise _MismatchError(f"band {unmatched[0] + 1} does not show what the others show")
