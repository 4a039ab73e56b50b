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
from models.core.sources import Volume

MOST_VOXELS = 600_000_000  # over 2,000 slices of 512 x 512, which take 1.2 GB
PIXELS_MM = (0.01, 10)
LEAST_AXIAL = 0.7  # the cosine of the steepest tilt
SAME_MM = 0.01
USUAL_KV = 120
SURELY_AIR_HU = -500


def read_scan(path: Path, map_frames: Map = map) -> Volume:
    """Series of the same slices at several tube voltages are one scan. Its values are those nearest to 120 kV."""
    main, *others = _by_energy(path, _frames_under(path))
    if len(main) * (1 + len(others)) * np.prod(main[0].shape) > MOST_VOXELS:
        raise UserError(f"{path} has over {MOST_VOXELS:,} voxels. Export it with thicker slices.")
    gaps_mm = np.diff(_positions_mm(main))
    _check_spacing(path, main, gaps_mm)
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
        held = [f"{len(own)} with {own[0].path.name}" for own in series]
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
    def neighbours(gap: np.intp) -> str:
        return f"{frames[gap].path.name} and {frames[gap + 1].path.name}"

    for gap in np.flatnonzero(gaps_mm < SAME_MM):
        raise UserError(f"{path}: {neighbours(gap)} lie at the same position, so they are no series. Keep one.")
    for gap in np.flatnonzero(_lacks_slices(frames, gaps_mm)):
        raise UserError(
            f"{path}: slices are missing between {neighbours(gap)}, which lie {gaps_mm[gap]:.3g} mm apart. "
            "Copy the whole series again."
        )


def _lacks_slices(frames: list[Frame], gaps_mm: NDArray[np.float64]) -> NDArray[np.bool_]:
    """By gap. Scanners also space their slices unevenly on purpose, so a wide gap alone is no proof."""
    if len(gaps_mm) < 2:
        return np.zeros(len(gaps_mm), bool)
    mirrored = np.pad(gaps_mm, 1, mode="reflect")
    times_as_wide = gaps_mm / np.maximum(mirrored[:-2], mirrored[2:])
    thickness_mm = np.array([frame.thickness_mm or 0 for frame in frames])
    is_uncovered = gaps_mm > 1.5 * np.maximum(thickness_mm[:-1], thickness_mm[1:])

    is_wide = gaps_mm > 1.5 * gaps_mm.min()
    is_otherwise_even = np.ptp(gaps_mm[~is_wide]) < 10 * SAME_MM and is_wide.mean() <= 1 / 3
    stands_out = is_uncovered & (times_as_wide > (1.5 if is_otherwise_even else 3))

    steps = np.diff([frame.number or 0 for frame in frames])
    is_counted_in_order = (steps > 0).all() or (steps < 0).all()
    skips_a_number = is_counted_in_order & (np.abs(steps) > np.abs(steps).min())
    return np.asarray(stands_out | (is_wide & skips_a_number))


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
    return values
