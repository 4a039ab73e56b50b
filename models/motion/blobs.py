"""Finds the animals in a scene, as blobs that are warmer than the floor. One that stands is found as well."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from models.core.arrays import Bytes, Floats, Image
from models.core.sources import Clip
from models.core.step import StepSettings

WORKING_PIXELS = 320 * 240
LETTERS_PX = 5  # the strokes of a camera's readouts are thinner
FLOOR_PERCENTILE = 20  # so that animals may cover most of the view
WARM_SHARE = 0.4  # of the way from the floor to the warmest spot, which is warmer than most of an animal
RIM_PX = 9
GREY, VIVID = 20, 100  # between a pixel's channels
SINGLE_QUANTILE = 0.2
SMALLEST = 1 / 3  # of an animal's width; a narrower patch is far away, or no animal


class BlobSettings(StepSettings):
    animals: Literal["bright", "dark"] = "bright"  # against the floor; a thermal camera shows them bright
    min_width_pct: float = Field(4, gt=0, le=50)  # of the view's mean side
    min_contrast: float = Field(25, gt=0, le=255)  # in grey levels, across an animal's outline

    def min_width_px(self, frame: Bytes) -> float:
        return float(np.sqrt(frame.size)) * self.min_width_pct / 100


@dataclass(frozen=True)
class Blobs:
    warmth: Bytes  # (frame, y, x)
    masks: Bytes  # (frame, y, x): 1 on an animal
    width_px: float  # of one animal; 0 if none is seen in the whole video


class _Patches(NamedTuple):
    numbers: NDArray[np.int32]  # (y, x)
    widths_px: Floats  # by number; 0 for one that can be no animal
    areas_px: NDArray[np.intp]

    def joined(self, others: "_Patches") -> "_Patches":
        numbers = np.where(others.widths_px[others.numbers] > 0, others.numbers + len(self.widths_px), self.numbers)
        return _Patches(numbers, np.append(self.widths_px, others.widths_px), np.append(self.areas_px, others.areas_px))


def find_blobs(clip: Clip, fixtures: Bytes | None, settings: BlobSettings) -> Blobs:
    """`fixtures` masks what is warm and no animal, in a view of its shape."""
    frames = _shrunk(clip.frames())
    stills = _shrunk(clip.stills, size=frames[0].shape[1::-1])
    is_isothermal = _shows_warmth_as_color(stills or frames, settings)
    if fixtures is not None and fixtures.shape != frames[0].shape[:2]:
        fixtures = None

    def patches_in(pictures: list[Image]) -> list[_Patches]:
        warmth = [_vividness(own) if is_isothermal else _brightness(own, settings) for own in pictures]
        return _patches(warmth, fixtures, settings) if pictures else []

    by_frame = patches_in(frames)
    width_px = _width_of_an_animal(by_frame[:: len(by_frame) // 4 + 1] + patches_in(stills))
    masks = np.array([(own.widths_px > SMALLEST * width_px).view(np.uint8)[own.numbers] for own in by_frame])
    return Blobs(np.array([_brightness(frame, settings) for frame in frames]), masks, width_px)


def _shrunk(frames: Iterable[Image], size: tuple[int, ...] | None = None) -> list[Image]:
    shrunk = []
    for frame in frames:
        scale = min(np.sqrt(WORKING_PIXELS / (frame.shape[0] * frame.shape[1])), 1)
        size = size or (round(scale * frame.shape[1]), round(scale * frame.shape[0]))
        shrunk.append(cv2.resize(frame, size, interpolation=cv2.INTER_AREA))
    return shrunk


def _brightness(frame: Image, settings: BlobSettings) -> Image:
    """In false colour, whatever is warm is bright in at least one channel."""
    brightest: Image = np.maximum.reduce(cv2.split(frame))
    return brightest if settings.animals == "bright" else 255 - brightest


def _vividness(frame: Image) -> Image:
    """Without the gaps that white letters leave."""
    return cv2.morphologyEx(np.ptp(cv2.split(frame), axis=0), cv2.MORPH_CLOSE, _disc(RIM_PX))


def _shows_warmth_as_color(frames: list[Image], settings: BlobSettings) -> bool:
    """Some cameras colour what is as warm as an animal, and leave the rest grey."""
    vividness = [_vividness(frame) for frame in frames]
    has_a_body = any(opened(own, 2 * settings.min_width_px(own)).max() > VIVID for own in vividness)
    return has_a_body and bool(np.median(vividness) < GREY)


def opened(image: Image, width_px: float) -> Bytes:
    """Without whatever is thinner."""
    return np.asarray(cv2.morphologyEx(image, cv2.MORPH_OPEN, _disc(width_px)))


def _patches(warmth: list[Image], fixtures: Bytes | None, settings: BlobSettings) -> list[_Patches]:
    """In two rounds, or a hot spot or the warmer animals would hide the cooler ones."""
    smooth = np.array([opened(cv2.blur(frame, (3, 3)), LETTERS_PX) for frame in warmth])
    floor = np.percentile(smooth[:, ::4, ::4], FLOOR_PERCENTILE)
    if fixtures is not None:
        smooth[:, fixtures > 0] = floor
    hot = (smooth > floor + WARM_SHARE * (smooth.max() - floor)).view(np.uint8)
    near_hot = np.array([cv2.dilate(own, _disc(RIM_PX)) for own in hot])
    warmest_beside = smooth[near_hot == 0].max(initial=0)
    cooler = (smooth > floor + max(WARM_SHARE * (warmest_beside - floor), settings.min_contrast)).view(np.uint8)

    by_frame = []
    for index, frame in enumerate(smooth):
        patches = _patches_in(frame, hot[index], hot[index], settings)
        if (further := cooler[index] > near_hot[index]).any():
            patches = patches.joined(_patches_in(frame, further.view(np.uint8), cooler[index], settings))
        by_frame.append(patches)
    return by_frame


def _patches_in(warmth: Bytes, warm: Bytes, within: Bytes, settings: BlobSettings) -> _Patches:
    """An animal has an outline, at the edge of `within`. A floor that is warmer at one end has none."""
    count, labels = cv2.connectedComponents(warm)
    numbers = np.asarray(labels, np.int32)
    on_the_rim = warm > cv2.erode(within, _disc(3))
    steps = cv2.morphologyEx(warmth, cv2.MORPH_GRADIENT, _disc(RIM_PX))[on_the_rim]
    rim_px = np.bincount(numbers[on_the_rim], minlength=count)
    contrast = np.bincount(numbers[on_the_rim], steps, count) / np.maximum(rim_px, 1)

    depth_px = cv2.distanceTransform(np.pad(warm, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    widths_px = np.zeros(count, np.float32)
    np.maximum.at(widths_px, numbers[warm > 0], 2 * depth_px[warm > 0] - 1)
    may_be_an_animal = (contrast >= settings.min_contrast) & (widths_px >= settings.min_width_px(warm))
    return _Patches(numbers, widths_px * may_be_an_animal, np.bincount(numbers.ravel()) * may_be_an_animal)


def _width_of_an_animal(by_frame: list[_Patches]) -> float:
    """Animals that touch make a wider patch, and specks have little area. So it is a low quantile, by area."""
    widths_px = np.concatenate([own.widths_px for own in by_frame])
    areas_px = np.concatenate([own.areas_px for own in by_frame])
    if not areas_px.any():
        return 0.0
    return float(np.quantile(widths_px, SINGLE_QUANTILE, weights=areas_px, method="inverted_cdf"))


def _disc(width_px: float) -> Bytes:
    size = 2 * int(width_px / 2) + 1
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size)))
