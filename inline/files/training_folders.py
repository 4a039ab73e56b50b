"""Training folders: a samples.csv with the files that it lists, or one folder for each class."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from inline.domain.names import folded, listing, unify
from inline.domain.quantities import SCALES_MM
from inline.errors import UserError
from inline.files import videos
from inline.files.feature_tables import Truths, read_truths
from inline.files.images import image_files, is_an_image
from inline.files.masks import MaskClass, read_classes
from inline.files.reading import entries, reading
from inline.files.sieve_analyses import read_analyses
from inline.files.tables import Table, read_table
from inline.files.videos import Scene
from models.core.sources import SourceKind
from models.core.training_set import Truth, TruthColumns


@dataclass(frozen=True)
class Sample:
    image: Path  # or scan, or video
    mask: Path | None
    mm_per_px: float | None = None
    scene: Scene | None = None  # of a video, each of whose scenes is a sample
    cells: dict[str, str] = field(default_factory=dict, compare=False)  # what else its row of samples.csv says


@dataclass(frozen=True)
class TrainingFolder:
    samples: tuple[Sample, ...]
    classes: tuple[MaskClass, ...]  # empty without classes.csv
    truths: Truths  # a row a sample


def read_training_folder(
    path: Path,
    *,
    kind: SourceKind = "cube",
    target: str | None = None,
    group: str | None = None,
    numeric: bool = True,
    analyses: bool = False,
) -> TrainingFolder:
    """Read a training folder, or its samples.csv. `target` and `group` name columns of that file.

    With `analyses`, the truths are sieve analyses, and `target` may name several columns with commas between them.
    """
    if kind == "cube" and path.is_file() and is_an_image(path):
        return _unlabelled([path])
    is_one_video = kind == "clip" and path.suffix.lower() in videos.SUFFIXES
    with reading(path):
        index = _find(path, "samples.csv") if path.is_dir() else path
    if index and not is_one_video:
        table = read_table(index)
        truths = _analyses(table, target, group) if analyses else read_truths(table, target, group, numeric)
        folder = _read_listed(table, truths)
    elif target or group:
        raise UserError(f"{path} has no samples.csv, so no column `{target or group}`. Add one, or drop the option.")
    elif kind == "volume":
        folder = _unlabelled([entry for entry in entries(path) if entry.is_dir()] or [path])
    elif kind == "clip":
        folder = _unlabelled([path]) if is_one_video else _read_class_folders(path, videos.video_files, "video")
    else:
        folder = _read_class_folders(path, _images_of_a_class, "TIFF, ENVI, PNG or JPEG")
    return _scene_by_scene(folder) if kind == "clip" else folder


def _scene_by_scene(folder: TrainingFolder) -> TrainingFolder:
    """A video's truth holds for each of its scenes, which validation keeps together."""
    samples, rows = [], []
    for sample, truth in zip(folder.samples, folder.truths.rows, strict=True):
        video = videos.Video.open(sample.image)
        samples += [replace(sample, scene=Scene(video, number + 1)) for number in range(video.scene_count)]
        rows += [replace(truth, group=truth.group or str(sample.image))] * video.scene_count
    return TrainingFolder(tuple(samples), folder.classes, Truths(rows, folder.truths.columns))


def _unlabelled(files: list[Path]) -> TrainingFolder:
    return TrainingFolder(tuple(Sample(file, None) for file in files), (), Truths([Truth()] * len(files)))


def _images_of_a_class(folder: Path) -> list[Path]:
    """A folder among them is one image, with a file for each band."""
    return image_files(folder) + [entry for entry in entries(folder) if entry.is_dir()]


def _analyses(table: Table, target: str | None, group: str | None) -> Truths:
    analyses = read_analyses(table, target)
    others = read_truths(table, None, group)
    rows = [
        Truth(group=truth.group, values=tuple(own.items())) for truth, own in zip(others.rows, analyses, strict=True)
    ]
    names = tuple(dict.fromkeys(name for own in analyses for name in own))
    return Truths(rows, TruthColumns(group=others.columns.group, values=names))


def _scales(table: Table) -> list[float | None]:
    scales = table.numbers("mm_per_px") if table.optional(None, "mm_per_px") else np.full(len(table), np.nan)
    for row in np.flatnonzero((scales < SCALES_MM[0]) | (scales > SCALES_MM[1])).tolist():
        raise table.error(row, f"{scales[row]:g} mm per pixel is no scale. Divide the view's width by its pixels.")
    return [None if np.isnan(scale) else float(scale) for scale in scales]


def _read_listed(table: Table, truths: Truths) -> TrainingFolder:
    table.filled("image")  # Raises if a row names no image.
    mask_column = table.optional(None, "mask")
    images = _files(table, "image")
    masks = _files(table, mask_column) if mask_column else {}

    first_rows: dict[Path, int] = {}
    for row, image in images.items():
        first = first_rows.setdefault(image.resolve(), row)
        if first != row:
            raise table.error(row, f"{image.name} is already listed on line {table.lines[first]}. Keep one row.")
    classes = _find(table.path.parent, "classes.csv")
    if mask_column and not classes:
        raise UserError(f"{table.path} lists masks, but no classes.csv is beside it. Add one with `name,color`.")
    scales = _scales(table)
    others = [name for name in table.columns if name not in ("image", "mask", "mm_per_px")]
    cells = [{name: table.cells[name][row] for name in others} for row in range(len(table))]
    samples = tuple(Sample(images[row], masks.get(row), scales[row], cells=cells[row]) for row in images)
    return TrainingFolder(samples, read_classes(classes) if classes else (), truths)


def _read_class_folders(path: Path, files_in: Callable[[Path], list[Path]], formats: str) -> TrainingFolder:
    folders = [entry for entry in entries(path) if entry.is_dir()]
    if not folders:
        images = files_in(path)
        if not images:
            raise UserError(f"{path} has neither a samples.csv nor class folders. Add one or the other.")
        return _unlabelled(images)
    samples: list[Sample] = []
    rows: list[Truth] = []
    for folder, label in zip(folders, unify([folder.name for folder in folders]), strict=True):
        images = files_in(folder)
        if not images:
            raise UserError(f"The class folder {folder} holds no {formats}. Add some, or remove it.")
        samples += [Sample(image, None) for image in images]
        rows += [Truth(label)] * len(images)
    return TrainingFolder(tuple(samples), (), Truths(rows, TruthColumns(label="label")))


def _files(table: Table, column: str) -> dict[int, Path]:
    """The file of each row that names one. All that are missing are reported at once."""
    contents = cache(_contents)
    texts = table.texts(column)
    found = {row: _find(table.path.parent, text, contents) for row, text in enumerate(texts) if text}
    if missing := [f"{texts[row]} (line {table.lines[row]})" for row, path in found.items() if not path]:
        raise UserError(
            f"{table.path}: the {column} {listing(missing, 5)} does not exist. "
            "Give paths relative to the folder of this file."
        )
    return {row: path for row, path in found.items() if path}


def _contents(folder: Path) -> dict[str, list[Path]]:
    """A folder's entries by their folded names."""
    if not folder.is_dir():
        return {}
    contents: dict[str, list[Path]] = {}
    for entry in entries(folder):
        contents.setdefault(folded(entry.name), []).append(entry)
    return contents


def _find(folder: Path, typed: str, contents: Callable[[Path], dict[str, list[Path]]] = _contents) -> Path | None:
    """Follow a path as Windows or macOS would: either slash, any letter case, either encoding of accents."""
    is_quoted = len(typed) > 2 and typed[0] == typed[-1] and typed[0] in "\"'"
    if is_quoted:
        typed = typed[1:-1]
    path = folder
    try:
        for part in Path(typed.replace("\\", "/")).parts:
            matches = [path / part] if (path / part).exists() else contents(path).get(folded(part), [])
            if len(matches) > 1:
                raise UserError(f"{folder}: {typed} could be {listing([match.name for match in matches])}. Rename one.")
            if not matches:
                return None
            path = matches[0]
    except OSError as error:
        raise UserError(f"{folder / typed} cannot be opened: {error.strerror}. Check the path.") from error
    return path
