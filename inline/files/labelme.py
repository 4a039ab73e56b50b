"""The shapes that the annotation tool labelme saves as JSON, drawn as a mask."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import PIL.Image
import PIL.ImageDraw
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from inline.domain.names import folded, listing
from inline.errors import UserError
from inline.files.reading import reading
from inline.files.toml import read_text

# As labelme itself draws them.
LINE_WIDTH_PX = 10
POINT_RADIUS_PX = 5


class _Shape(BaseModel):
    label: str
    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(min_length=1)
    shape_type: Literal["polygon", "rectangle", "circle", "line", "linestrip", "point", "mask"] | None = None
    mask: str | None = None  # a PNG in base64, whose corner is the first point


class _Annotation(BaseModel):
    shapes: list[_Shape]
    width: int | None = Field(None, alias="imageWidth")
    height: int | None = Field(None, alias="imageHeight")


def read_labelme(path: Path, names: Sequence[str], shape: tuple[int, int]) -> np.ndarray:
    """int16 (y, x): each pixel's place in `names`, or -1 outside all shapes. A later shape covers an earlier one."""
    try:
        annotation = _Annotation.model_validate_json(read_text(path))
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{part}: " for part in first["loc"])
        raise UserError(f"{path} is not as labelme saves it ({where}{first['msg']}). Export the mask as PNG.") from None
    rows, columns = shape
    if (annotation.width or columns, annotation.height or rows) != (columns, rows):
        raise UserError(
            f"{path} was drawn on {annotation.width} x {annotation.height} pixels, but its image is "
            f"{columns} x {rows}. Draw it on a picture of the image's size."
        )
    canvas = PIL.Image.new("L", (columns, rows))  # 0 is outside all shapes
    for drawn in annotation.shapes:
        if (name := folded(drawn.label)) not in names:
            raise UserError(f"{path} has the label {drawn.label!r}, but the classes are {listing(names)}. Add it.")
        with reading(path):
            _draw(PIL.ImageDraw.Draw(canvas), drawn, ink=names.index(name) + 1)
    return np.asarray(canvas).astype(np.int16) - np.int16(1)


def _draw(pen: PIL.ImageDraw.ImageDraw, shape: _Shape, ink: int) -> None:
    points = np.array(shape.points)
    match shape.shape_type:
        case "rectangle":
            pen.rectangle([*points.min(axis=0), *points.max(axis=0)], ink)
        case "circle":
            pen.circle(shape.points[0], float(np.linalg.norm(points[1] - points[0])), ink)
        case "point":
            pen.circle(shape.points[0], POINT_RADIUS_PX, ink)
        case "line" | "linestrip":
            pen.line(shape.points, ink, LINE_WIDTH_PX)
        case "mask":
            with PIL.Image.open(io.BytesIO(base64.b64decode(shape.mask or "")), formats=["PNG"]) as stencil:
                pen.bitmap(points[0].round().tolist(), PIL.Image.fromarray(np.asarray(stencil.convert("L")) > 0), ink)
        case _:
            pen.polygon(shape.points, ink)
