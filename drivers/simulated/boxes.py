"""Boxes of meat on the belt, with the truth about each."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from drivers.simulated import contents, crate, spectra
from drivers.simulated.contents import MATERIALS, Contents
from drivers.simulated.crate import HEIGHT_MM, INSIDE_MM, LENGTH_MM, WIDTH_MM, Crate
from drivers.simulated.foreign import BOX_COLOURED, Foreign, any_foreign
from drivers.simulated.optics import CAMERA_HEIGHT_MM, Floats, Optics, Pose, Rays, irradiance
from drivers.simulated.products import PRODUCTS, STRANGERS
from drivers.simulated.relief import Relief
from drivers.simulated.surface import Surface, sample

USUAL_FILL_MM = 80.0
PAINT_CLASSES = (*MATERIALS, "box", "background")

SURROUNDINGS_MM = 9.0  # what stands higher within about this distance takes light from a place
HALF_LIGHT_DEPTH_MM = 12.0  # a crevice this far below its surroundings gets half the light
WALL_LIGHT = 0.75  # the light only grazes a wall
WALL_SHADOW = 0.25  # the share of the light that the floor loses at a wall
WALL_SHADOW_MM = 40.0  # how far that shadow reaches

Flaw = Literal["cut off", "touching", "empty", "plastic", "bone"]


@dataclass(frozen=True)
class _Sight:
    """What some rays meet in and around a box. Shares are (y, x), from 0 to 1."""

    places_mm: tuple[Floats, Floats]  # on the contents, if nothing stood in the way
    heights_mm: Floats  # of the contents, the floor, a wall or the rim
    contents: Floats
    floor: Floats
    wall: Floats
    rim: Floats


@dataclass(frozen=True)
class Box:
    crate: Crate
    pose: Pose
    contents: Contents | None

    @cached_property
    def _surface(self) -> Surface:
        return Surface(self.contents.heights_mm if self.contents else np.zeros((2, 2), np.float32), contents.TEXEL_MM)

    @cached_property
    def _surroundings_mm(self) -> Floats:
        return np.asarray(cv2.GaussianBlur(self._surface.heights_mm, (0, 0), SURROUNDINGS_MM / contents.TEXEL_MM))

    @cached_property
    def _bare_floor(self) -> Floats:
        return self.contents.bare_floor.astype(np.float32) if self.contents else np.ones((2, 2), np.float32)

    @cached_property
    def room(self) -> Floats:
        """The share of each of the contents' texels that the liner leaves free."""
        y, x = np.indices(self._surface.heights_mm.shape, dtype=np.float32) * contents.TEXEL_MM
        return sample(self.crate.room, crate.TEXEL_MM, (x - x.mean(), y - y.mean()))

    def window(self, optics: Optics) -> tuple[slice, slice] | None:
        return optics.window(self.pose, (LENGTH_MM, WIDTH_MM), HEIGHT_MM)

    def belt(self, optics: Optics) -> Floats:
        """The share of the belt's light that the box and its shadow leave to each pixel."""
        _, _, belt = crate.top_view()
        return optics.project(belt, crate.TEXEL_MM, self.pose, HEIGHT_MM)

    def sight(self, rays: Rays) -> _Sight:
        hit_mm = self._surface.hit_by(rays)
        places_mm = rays.at(hit_mm)
        highest_mm = np.maximum(hit_mm, HEIGHT_MM)
        on_top_mm = rays.at(highest_mm)
        rim, opening = (sample(weights, crate.TEXEL_MM, on_top_mm) for weights in crate.top_view()[:2])
        inside = opening * sample(self.crate.room, crate.TEXEL_MM, places_mm)
        floor = inside * sample(self._bare_floor, contents.TEXEL_MM, places_mm)
        in_the_box_mm = np.clip(_leaves_the_box_at_mm(rays), hit_mm, highest_mm)
        heights_mm = np.where(opening > 0.5, in_the_box_mm, highest_mm)
        return _Sight(places_mm, heights_mm, contents=inside - floor, floor=floor, wall=opening - inside, rim=rim)

    def radiance(self, rays: Rays, wavelength_nm: float) -> Floats:
        seen = self.sight(rays)
        plastic = sample(self.crate.reflectance(wavelength_nm), crate.TEXEL_MM, rays.at(seen.heights_mm))
        inside = plastic * (seen.floor + WALL_LIGHT * seen.wall)
        if self.contents:
            reflectance = sample(self.contents.reflectance(wavelength_nm), contents.TEXEL_MM, seen.places_mm)
            inside += seen.contents * reflectance
        return np.asarray((inside * self._shade(seen) + seen.rim * plastic) * irradiance(seen.heights_mm))

    def _shade(self, seen: _Sight) -> Floats:
        """The share of the light that crevices and walls let through."""
        depth_mm = (sample(self._surroundings_mm, contents.TEXEL_MM, seen.places_mm) - seen.heights_mm).clip(0)
        x_mm, y_mm = seen.places_mm
        from_wall_mm = np.minimum(INSIDE_MM[0] / 2 - np.abs(x_mm), INSIDE_MM[1] / 2 - np.abs(y_mm))
        below_rim = (1 - seen.heights_mm / HEIGHT_MM).clip(0)
        beside_wall = 1 - WALL_SHADOW * below_rim * (1 - from_wall_mm / WALL_SHADOW_MM).clip(0, 1)
        return np.asarray(beside_wall / (1 + depth_mm / HALF_LIGHT_DEPTH_MM))


def _leaves_the_box_at_mm(rays: Rays) -> Floats:
    """The height at which each ray meets the wall that it is heading for."""
    with np.errstate(divide="ignore"):
        depths_mm = [
            (np.copysign(np.float32(side_mm / 2), slopes) - camera_mm) / slopes
            for side_mm, slopes, camera_mm in zip(INSIDE_MM, (rays.along, rays.across), rays.camera_mm, strict=True)
        ]
    return np.asarray(CAMERA_HEIGHT_MM - np.minimum(*depths_mm))


@dataclass(frozen=True)
class BoxScene:
    """What the cameras see at one trigger. The first box is the one that broke the beam."""

    product: str
    flaw: Flaw | None
    boxes: tuple[Box, ...]

    def radiance(self, optics: Optics, wavelength_nm: float) -> Floats:
        seen = np.full(optics.shape, spectra.reflectance("belt", wavelength_nm), np.float32)
        for box in self.boxes:
            seen *= box.belt(optics)
            if window := box.window(optics):
                seen[window] += box.radiance(optics.rays(box.pose, window), wavelength_nm)
        return seen

    def true_shares_pct(self) -> dict[str, float]:
        box = self.boxes[0]
        return box.contents.true_shares_pct(box.room) if box.contents else {}

    def true_volume_l(self) -> float:
        box = self.boxes[0]
        return float((box.contents.heights_mm * box.room).sum()) * contents.TEXEL_MM**2 / 1e6 if box.contents else 0.0

    def true_heights_mm(self, optics: Optics) -> Floats:
        """The height of the contents that each pixel of a camera's frame shows, or NaN where it shows none."""
        seen = self.boxes[0].sight(optics.rays(self.boxes[0].pose))
        return np.where(seen.contents > 0.5, seen.heights_mm, np.float32(np.nan))

    def painted(self, optics: Optics) -> NDArray[np.int16]:
        """Training strokes on one camera's frame: an index into `PAINT_CLASSES`, or -1 near any border."""
        box = self.boxes[0]
        assert box.contents is not None
        seen = box.sight(optics.rays(box.pose))
        texture = box.contents.clear_material().astype(np.float32)
        classes = sample(texture, contents.TEXEL_MM, seen.places_mm, cv2.INTER_NEAREST)
        classes[seen.contents < 0.5] = PAINT_CLASSES.index("box")
        classes[box.belt(optics) > 0.25] = PAINT_CLASSES.index("background")
        near_border = cv2.morphologyEx(classes, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0
        # The rim stands above the product, so the bands see its edges in different places.
        fringe = cv2.morphologyEx((seen.rim > 0.4).astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((9, 9))) > 0
        return np.where(near_border | fringe, -1, classes).astype(np.int16)


def box_scene(
    rng: np.random.Generator,
    product: str,
    flaw: Flaw | None = None,
    fill_mm: float = USUAL_FILL_MM,
    fatness: tuple[float, float] | None = None,
    relief: Relief | None = None,
    foreign: Foreign | None = None,
) -> BoxScene:
    """A box of one of `PRODUCTS` or `STRANGERS`, a little askew, as a photo-eye would catch it.

    Without a `relief`, one is drawn at random. `fill_mm` is the mean height of its contents.
    """
    first_crate = Crate(rng)
    usual = (PRODUCTS | STRANGERS)[product]
    reliefs = get_args(Relief)
    relief = relief or reliefs[rng.integers(len(reliefs))]
    packed = replace(usual, fatness=fatness or usual.fatness)
    filling = None if flaw == "empty" else Contents(INSIDE_MM, packed, fill_mm, relief, rng)
    if flaw in ("plastic", "bone"):
        foreign = any_foreign(rng) if flaw == "plastic" else Foreign("white bone")

    x_mm = rng.uniform(-15, 15)
    if flaw == "cut off":
        x_mm = rng.choice([-1, 1]) * rng.uniform(110, 400)
    pose = Pose(x_mm, rng.uniform(-25, 25), rng.uniform(-2, 2))
    boxes = [Box(first_crate, pose, filling)]
    if filling and foreign:
        material = first_crate.plastic if foreign.material == BOX_COLOURED else foreign.material
        filling.drop(replace(foreign, material=material), boxes[0].room)
    if flaw == "touching":
        beside = Pose(x_mm + rng.choice([-1, 1]) * LENGTH_MM, pose.y_mm + rng.uniform(-30, 30), pose.angle_deg)
        boxes.append(Box(Crate(rng), beside, filling))
    return BoxScene(product, flaw, tuple(boxes))


def passing_box(
    rng: np.random.Generator, flawed_share: float, fill_mm: tuple[float, float], product: str | None = None
) -> BoxScene:
    """The next box of an ordinary day: a trained product, or now and then something that must not pass."""
    product = product or str(rng.choice(list(PRODUCTS)))
    fill = rng.uniform(min(fill_mm), max(fill_mm))
    if rng.random() >= flawed_share:
        return box_scene(rng, product, None, fill)
    flaws: list[Flaw | None] = [*get_args(Flaw), None]
    flaw = flaws[rng.integers(len(flaws))]
    if flaw is None:
        return box_scene(rng, str(rng.choice(list(STRANGERS))), None, fill)
    return box_scene(rng, "lean trim" if flaw == "bone" else product, flaw, fill)
