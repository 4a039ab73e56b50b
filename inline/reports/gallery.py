"""Rows of pictures, for a report or a notebook."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from inline.pictures.small import data_url, shrunk
from models.core.arrays import Image

SIDE_PX = 600
QUALITY = 85


@dataclass(frozen=True)
class Strip:
    """The pictures of one part."""

    caption: str
    pictures: dict[str, str]  # data URLs, by their captions

    @classmethod
    def of(cls, caption: str, pictures: Mapping[str, Image]) -> Self:
        return cls(caption, {name: data_url(shrunk(rgb, SIDE_PX, QUALITY)) for name, rgb in pictures.items()})


@dataclass(frozen=True)
class Gallery:
    strips: list[Strip] = field(default_factory=list)
    legend: list[dict[str, Any]] = field(default_factory=list)  # the name and `rgb` of each colour
    left_out: int = 0  # samples that are not shown
