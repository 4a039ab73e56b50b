"""Masks: pictures whose colours or indices stand for classes."""

import colorsys
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

from inline.domain.names import folded
from inline.errors import UserError
from inline.files.atomic import replacing
from inline.files.images.orientation import UPRIGHT, as_shown, as_stored, is_turned
from inline.files.images.painted import Painted, read_painted
from inline.files.labelme import read_labelme
from inline.files.tables import Table, read_table, write_table
from models.core.model import Model
from models.core.painting import ROLES, Role

UNLABELLED = -1
MAX_COLORS = 255  # One palette entry stays free for unlabelled pixels.

_MAGENTA = 0xFF00FF
_LOUD = (_MAGENTA, 0xFFFF00, 0x00FFFF, 0xFF8000)  # for unlabelled pixels: the first that no class has
_HUE_STEP = 0.618  # the golden section, which keeps successive hues far apart
_LAST_HUE = 0.7  # of the colour circle; short of magenta


@dataclass(frozen=True)
class MaskClass:
    name: str
    color: str | int  # "#rrggbb" in lower case, or an index
    role: Role | None = None  # without one, the recipe decides by the name


def class_names(classes: Sequence[MaskClass]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(entry.name for entry in classes))


def mask_classes(model: Model) -> list[MaskClass]:
    """A model's classes, in the colours of its training masks."""
    return [MaskClass(name, color) for name, color in zip(model.about.classes, model.about.colors, strict=True)]


def read_classes(path: Path) -> tuple[MaskClass, ...]:
    table = read_table(path)
    column = next((name for name in ("color", "colour", "index") if name in table.columns), "color")
    names: dict[str | int, str] = {}
    for row, (typed, text) in enumerate(zip(table.filled("name"), table.filled(column), strict=True)):
        name = folded(typed)
        color = _parse_color(text)
        if color is None:
            raise table.error(row, f"{text!r} is no colour. Write one like #00ff00, or an index from 0 to 255.")
        if names.setdefault(color, name) != name:
            raise table.error(row, f"{text} is both `{names[color]}` and `{name}`. Give each its own colour.")
        first_color = next(iter(names))
        if type(color) is not type(first_color):
            raise table.error(row, f"{text} mixes colours and indices. Use one kind for all classes.")
    if len(names) > MAX_COLORS:
        raise UserError(f"{path} lists {len(names)} colours, and the limit is {MAX_COLORS}. Use fewer.")
    roles = _read_roles(table)
    return tuple(MaskClass(name, color, roles.get(name)) for color, name in names.items())


def _read_roles(table: Table) -> dict[str, Role]:
    """The role of each class that has one. A class with several colours needs its role on one of its rows only."""
    for column in set(table.columns) - {"name", "role"}:
        if "foreign" in map(folded, table.texts(column)):  # or that class might be measured as a tissue
            raise UserError(f"{table.path}: the column `{column}` holds roles. Call it `role`.")
    roles: dict[str, Role] = {}
    typed_roles = table.texts("role") if "role" in table.columns else []
    for row, (name, typed) in enumerate(zip(map(folded, table.filled("name")), typed_roles, strict=False)):
        role = next((role for role in ROLES if role == folded(typed)), None)
        if typed and role is None:
            raise table.error(row, f"{typed!r} is no role. Write product, background or foreign.")
        if role and roles.setdefault(name, role) != role:
            raise table.error(row, f"`{name}` is both {roles[name]} and {role}. Give it one role.")
    return roles


def write_classes(path: Path, classes: Sequence[MaskClass]) -> None:
    write_table(
        path, ("name", "color", "role"), [(entry.name, str(entry.color), entry.role or "") for entry in classes]
    )


def read_mask(
    path: Path, classes: Sequence[MaskClass], shape: tuple[int, int], orientation: int = UPRIGHT
) -> np.ndarray:
    """int16 (y, x): each pixel's place in `class_names(classes)`, or -1 if unlisted or transparent.

    `shape` and `orientation` are those of the image's file.
    """
    if path.suffix.lower() == ".json":
        labels, own_orientation = read_labelme(path, class_names(classes), shape), UPRIGHT
    else:
        painted = read_painted(path)
        labels, own_orientation = _labels(path, painted, classes), painted.orientation
    if is_turned(orientation) and not is_turned(own_orientation):
        raise UserError(
            f"The image of {path} has a TIFF Orientation tag, which some programs obey and some do not, so the mask "
            "could lie either way. Save the image without the tag, the way up that the mask is."
        )
    labels = as_stored(as_shown(labels, own_orientation), orientation)
    if labels.shape != tuple(shape):
        raise UserError(
            f"{path} is {labels.shape[1]} x {labels.shape[0]} pixels, but its image is "
            f"{shape[1]} x {shape[0]}. Export the mask at the image's size."
        )
    return np.ascontiguousarray(labels)


def _labels(path: Path, painted: Painted, classes: Sequence[MaskClass]) -> np.ndarray:
    codes = painted.indices if _by_index(classes) else painted.colors
    if codes is None:
        raise UserError(
            f"{path} is in colour, but the classes are indices. "
            "List its colours in classes.csv, or save it as a grey or palette PNG."
        )
    names = class_names(classes)
    labels = np.full(codes.shape, UNLABELLED, np.int16)
    for entry in classes:
        labels[(codes == _code(entry)) & painted.visible] = names.index(entry.name)
    return labels


def write_labels(path: Path, labels: np.ndarray, classes: Sequence[MaskClass]) -> None:
    """The inverse of `read_mask`: a PNG with each class in its first colour, -1 in a loud unlisted one."""
    first_entries = [next(entry for entry in classes if entry.name == name) for name in class_names(classes)]
    codes = [_code(entry) for entry in first_entries]
    spares = range(255, -1, -1) if _by_index(classes) else itertools.chain(_LOUD, range(_MAGENTA, 0, -1))
    listed = {_code(entry) for entry in classes}
    spare = next(code for code in spares if code not in listed)
    codes.append(spare)  # Last, where the label -1 finds it.
    if _by_index(classes):
        picture = PIL.Image.fromarray(np.array(codes, np.uint8)[labels])
        palette = [_MAGENTA.to_bytes(3) if index == spare else _visible(index) for index in range(256)]
        picture.putpalette(b"".join(palette))
    else:
        colors = np.array([list(code.to_bytes(3)) for code in codes], np.uint8)
        picture = PIL.Image.fromarray(colors[labels])
    with replacing(path) as temporary:
        picture.save(temporary, "PNG")


def display_color(entry: MaskClass) -> tuple[int, ...]:
    """Red, green and blue, also for a class that is an index."""
    return tuple(_visible(entry.color) if isinstance(entry.color, int) else _code(entry).to_bytes(3))


def _parse_color(text: str) -> str | int | None:
    text = text.lower()
    if re.fullmatch(r"#?[0-9a-f]{6}|#[0-9a-f]{6}ff", text):
        return "#" + text.removeprefix("#")[:6]
    if re.fullmatch(r"#[0-9a-f]{3}", text):
        return "#" + "".join(2 * digit for digit in text[1:])
    index = re.fullmatch(r"(\d{1,3})(?:[.,]00?)?", text)  # 3, 3.0 or 3,00
    return int(index[1]) if index and int(index[1]) <= 255 else None


def _by_index(classes: Sequence[MaskClass]) -> bool:
    return any(isinstance(entry.color, int) for entry in classes)


def _code(entry: MaskClass) -> int:
    """A class's index, or its colour as 0xRRGGBB."""
    return entry.color if isinstance(entry.color, int) else int(entry.color[1:], 16)


def _visible(index: int) -> bytes:
    """The red, green and blue in which an index is shown. Index 0 is black."""
    hue = (index * _HUE_STEP) % 1 * _LAST_HUE
    brightness = 1 if index > 0 else 0
    return bytes(round(255 * channel) for channel in colorsys.hsv_to_rgb(hue, 0.8, brightness))
