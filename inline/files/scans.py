"""A CT scan: a folder of DICOM files, or one such file. It needs the extra `ct`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inline.domain.names import listing
from inline.errors import UserError
from inline.files.corrections import read_corrections
from inline.files.dicom_frames import Frame, ct_frames, is_dicom
from inline.files.reading import files_under, reading
from models.core.findings import Map
from models.core.sources import OUT_OF_VIEW_HU, Volume

MOST_VOXELS = 600_000_000  # over 2,000 slices of 512 x 512, which take 1.2 GB
PIXELS_MM = (0.01, 10)
LEAST_AXIAL = 0.7  # the cosine of the steepest tilt
SAME_MM, EVEN_MM = 0.01, 0.1
WIDE, WIDE_AMONG_UNEVEN = 1.5, 3  # times another gap
MOST_WIDE_SHARE = 1 / 3  # of the gaps; more are a pattern
LATEST_FIRST_NUMBER = 2  # a localizer may have taken the first
USUAL_KV = 120
SURELY_AIR_HU = -500
SAMPLED_SLICES, RIM_PX = 16, 3


def read_scan(path: Path, map_frames: Map = map, needs_both_ends: bool = False) -> Volume:
    """Series of the same slices at several tube voltages are one scan. Its values are those nearest to 120 kV.

    Unless it `needs_both_ends`, any stretch of a series will do.
    """
    main, *others = _by_energy(path, _frames_under(path))
    if len(main) * (1 + len(others)) * np.prod(main[0].shape) > MOST_VOXELS:
        raise UserError(f"{path} has over {MOST_VOXELS:,} voxels. Export it with thicker slices.")
    gaps_mm = np.diff(_positions_mm(main))
    _check_spacing(path, main, gaps_mm)
    if needs_both_ends:
        _check_ends(path, main)
    slice_mm = float(gaps_mm.mean()) if gaps_mm.size else main[0].thickness_mm
    if not slice_mm:
        raise UserError(f"{path} is one slice with no thickness, so it has no volume. Give the whole series.")
    y_mm, x_mm = main[0].pixel_mm
    volume = Volume(
        _values(path, main, map_frames),
        (slice_mm, y_mm, x_mm),
        tuple(gaps_mm.tolist()),
        main[0].tube_kv,
        {frames[0].tube_kv or 0: _values(path, frames, map_frames) for frames in others},
    )
    return replace(volume, corrections=read_corrections(path, volume.values.shape)) if path.is_dir() else volume


def _frames_under(path: Path) -> list[Frame]:
    with reading(path):
        files = [file for file in files_under(path) if is_dicom(file)]
    if not files:
        raise UserError(f"{path} holds no DICOM file. Give the folder of one CT scan.")
    frames = [frame for file in files for frame in ct_frames(file)]
    if not frames:
        raise UserError(f"{path} holds only a localizer or reports, and no CT slices. Give the series of slices.")
    return frames


def _by_energy(path: Path, frames: list[Frame]) -> list[list[Frame]]:
    groups: defaultdict[tuple[str, float | None], list[Frame]] = defaultdict(list)
    for frame in frames:
        groups[frame.series, frame.tube_kv].append(frame)
    series = sorted(groups.values(), key=lambda own: (abs((own[0].tube_kv or 0) - USUAL_KV), -(own[0].tube_kv or 0)))
    main, *others = series = [_in_order(path, own) for own in series]
    energies = {own[0].tube_kv for own in series} - {None}
    if others and (len(energies) < len(series) or not all(_are_the_same_voxels(main, own) for own in others)):
        held = [f"{len(own)} with {own[0].path.relative_to(path)}" for own in series]
        raise UserError(f"{path} mixes {len(series)} series of slices ({listing(held, 4)}). Give one at a time.")
    return series


def _in_order(path: Path, frames: list[Frame]) -> list[Frame]:
    first = frames[0]
    for frame in frames:
        if not _has_the_same_grid(frame, first):
            raise UserError(
                f"{path} mixes series: {frame.path.name} and {first.path.name} differ in size, pixels or direction. "
                "Give one series at a time."
            )
    if not all(PIXELS_MM[0] <= mm <= PIXELS_MM[1] for mm in first.pixel_mm):
        raise UserError(f"{first.path} has pixels of {listing(first.pixel_mm)} mm, as no scanner has. Export it again.")
    if not _normal(first)[2] >= LEAST_AXIAL:
        raise UserError(f"{path} is cut along the body, and not across it. Give the axial series.")
    return [frames[index] for index in np.argsort(_positions_mm(frames), kind="stable")]


def _has_the_same_grid(one: Frame, other: Frame) -> bool:
    return one.shape == other.shape and np.allclose(one.pixel_mm + one.axes, other.pixel_mm + other.axes, atol=1e-3)


def _are_the_same_voxels(one: list[Frame], other: list[Frame]) -> bool:
    corners, other_corners = ([frame.corner_mm for frame in frames] for frames in (one, other))
    return (
        len(one) == len(other)
        and _has_the_same_grid(one[0], other[0])
        and np.allclose(corners, other_corners, atol=0.5)
    )


def _normal(frame: Frame) -> NDArray[np.float64]:
    """It points to the head, however the picture is flipped."""
    normal = np.cross(frame.axes[:3], frame.axes[3:])
    return np.asarray(normal * np.sign(normal[2]))


def _positions_mm(frames: Sequence[Frame]) -> NDArray[np.float64]:
    """Of the planes. Under a tilted gantry they lie closer together than the table's steps."""
    return np.asarray(np.array([frame.corner_mm for frame in frames]) @ _normal(frames[0]))


def _check_spacing(path: Path, frames: list[Frame], gaps_mm: NDArray[np.float64]) -> None:
    def around_the_first(marked: NDArray[np.bool_]) -> str:
        return " and ".join(frame.path.name for frame in frames[int(marked.argmax()) :][:2])

    if (coincide := gaps_mm < SAME_MM).any():
        raise UserError(
            f"{path}: {around_the_first(coincide)} lie at the same position, so they are no series. Keep one."
        )
    if (lacking := _lacks_slices(frames, gaps_mm)).any():
        raise UserError(
            f"{path}: slices are missing between {around_the_first(lacking)}, "
            f"which lie {gaps_mm[lacking][0]:.3g} mm apart. Copy the whole series again."
        )


def _lacks_slices(frames: list[Frame], gaps_mm: NDArray[np.float64]) -> NDArray[np.bool_]:
    """By gap. Scanners also space their slices unevenly on purpose, so a wide gap alone is no proof."""
    thickness_mm = np.array([frame.thickness_mm or 0 for frame in frames])
    is_uncovered = gaps_mm > WIDE * np.maximum(thickness_mm[:-1], thickness_mm[1:])
    steps = np.diff([frame.number or 0 for frame in frames])
    if len(gaps_mm) < 2:
        return np.asarray(is_uncovered & (np.abs(steps) > 1))

    is_wide = gaps_mm > WIDE * gaps_mm.min()
    is_counted_in_order = (steps > 0).all() or (steps < 0).all()
    skips_a_number = is_counted_in_order & (np.abs(steps) > np.abs(steps).min())

    mirrored = np.pad(gaps_mm, 1, mode="reflect")
    times_its_neighbours = gaps_mm / np.maximum(mirrored[:-2], mirrored[2:])
    is_otherwise_even = np.ptp(gaps_mm[~is_wide]) < EVEN_MM and is_wide.mean() <= MOST_WIDE_SHARE
    stands_out = times_its_neighbours > (WIDE if is_otherwise_even else WIDE_AMONG_UNEVEN)
    return np.asarray((is_wide & skips_a_number) | (is_uncovered & stands_out))


def _check_ends(path: Path, frames: list[Frame]) -> None:
    """As far as the headers tell."""
    first = min(frame.number or 0 for frame in frames)
    promised = max(frame.promised or 0 for frame in frames)
    if first > LATEST_FIRST_NUMBER:
        raise UserError(f"{path} begins at slice {first}. Copy the whole series, or see `watch.check_ends`.")
    if len(frames) < promised:
        raise UserError(f"{path} has {len(frames)} of {promised} slices. Copy them all, or see `watch.check_ends`.")


def _values(path: Path, frames: list[Frame], map_frames: Map) -> NDArray[np.int16]:
    values = np.empty((len(frames), *frames[0].shape), np.int16)

    def read(index: int) -> None:
        values[index] = frames[index].hounsfield()

    list(map_frames(read, range(len(frames))))
    if (lowest := values.min()) > SURELY_AIR_HU:
        raise UserError(
            f"{path} holds no Hounsfield units: its lowest value is {lowest}, and air would be -1000. "
            "Export the original slices, with their RescaleIntercept."
        )
    if (padding := _padding(values, is_stated=frames[0].padding is not None)) is not None:
        values[:, padding] = np.minimum(values[:, padding], OUT_OF_VIEW_HU)
    return values


def _padding(values: NDArray[np.int16], is_stated: bool) -> NDArray[np.bool_] | None:
    """(y, x): what lies around a round view. Many scanners fill it with the value of air, and do not say so."""
    some = values[:: len(values) // SAMPLED_SLICES + 1]
    is_seen = (some != some[0, 0, 0]).any(axis=0)
    y, x = np.indices(is_seen.shape)
    radius_px = np.hypot(y - y.mean(), x - x.mean())
    in_view = radius_px <= radius_px[is_seen].max(initial=0)
    at_the_rim = in_view & (radius_px > radius_px[in_view].max(initial=0) - RIM_PX)
    if in_view.all() or not in_view.any() or is_seen[at_the_rim].mean() < 1 / 2:
        return None
    # A drawn cylinder in flawless air is round too. But it neither spans the picture, nor has air inside its rim.
    spans_the_picture = in_view[:RIM_PX].any()
    inside_the_rim = in_view & ~at_the_rim & (radius_px > radius_px[in_view].max() - 2 * RIM_PX)
    holds_air = (some[:, inside_the_rim] < SURELY_AIR_HU).any()
    ends_in_matter = (some[:, at_the_rim] > SURELY_AIR_HU).any()
    return ~in_view if ends_in_matter and (is_stated or spans_the_picture or holds_air) else None
