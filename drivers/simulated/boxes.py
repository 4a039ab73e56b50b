"""Boxes of meat on the belt, with the truth about each."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from drivers.simulated import spectra
from drivers.simulated.contents import MATERIALS, PRODUCTS, STRANGERS, TEXEL_MM, Contents
from drivers.simulated.optics import Floats, Optics, Pose, irradiance

LENGTH_MM, WIDTH_MM, HEIGHT_MM, RIM_MM = 700.0, 400.0, 150.0, 20.0
INSIDE_MM = (LENGTH_MM - 2 * RIM_MM, WIDTH_MM - 2 * RIM_MM)
USUAL_FILL_MM = 80.0
PAINT_CLASSES = (*MATERIALS, "box", "background")

Flaw = Literal["cut off", "touching", "empty", "glove", "bone"]


@cache
def _top_view() -> Floats:
    """Weights (y, x, 3) of rim, opening and belt at the height of the rim, one texel a millimetre."""
    margin_mm, corner_mm = 60, 25
    y, x = np.indices((int(WIDTH_MM) + 2 * margin_mm, int(LENGTH_MM) + 2 * margin_mm), dtype=np.float32)
    x, y = np.abs(x - x.mean()), np.abs(y - y.mean())
    beyond = np.hypot((x - LENGTH_MM / 2 + corner_mm).clip(0), (y - WIDTH_MM / 2 + corner_mm).clip(0))
    outside_mm = beyond - corner_mm
    belt = (outside_mm + 0.5).clip(0, 1)
    opening = (0.5 - np.maximum(x - INSIDE_MM[0] / 2, y - INSIDE_MM[1] / 2)).clip(0, 1)
    rounded = 1 - 0.15 * np.square((2 * outside_mm / RIM_MM + 1).clip(-1, 1))
    shadow = 1 - 0.45 * np.square((1 - outside_mm / 50).clip(0, 1))
    return np.dstack([(1 - belt - opening) * rounded, opening, belt * shadow]).astype(np.float32)


@dataclass(frozen=True)
class Box:
    plastic: str
    pose: Pose
    fill_mm: float
    contents: Contents | None

    def inside(self, wavelength_nm: float) -> Floats:
        """Reflectance at the fill height; the walls lie around it."""
        plastic = spectra.reflectance(self.plastic, wavelength_nm)
        if self.contents is None:
            return np.full((2, 2), 0.85 * plastic, np.float32)
        return np.pad(self.contents.reflectance(wavelength_nm), 2, constant_values=0.75 * plastic)


@dataclass(frozen=True)
class BoxScene:
    """What the cameras see at one trigger. The first box is the one that broke the beam."""

    product: str
    flaw: Flaw | None
    boxes: tuple[Box, ...]

    def radiance(self, optics: Optics, wavelength_nm: float) -> Floats:
        seen = np.full(optics.shape, spectra.reflectance("belt", wavelength_nm), np.float32)
        for box in self.boxes:
            rim, opening, beside = cv2.split(optics.project(_top_view(), 1.0, box.pose, HEIGHT_MM))
            inside = optics.project(box.inside(wavelength_nm), TEXEL_MM, box.pose, box.fill_mm)
            seen *= beside
            seen += rim * (spectra.reflectance(box.plastic, wavelength_nm) * irradiance(HEIGHT_MM))
            seen += opening * inside * irradiance(box.fill_mm)
        return seen

    def true_shares_pct(self) -> dict[str, float]:
        contents = self.boxes[0].contents
        return contents.true_shares_pct() if contents else {}

    def painted(self, optics: Optics) -> NDArray[np.int16]:
        """Training strokes on one camera's frame: an index into `PAINT_CLASSES`, or -1 near any border."""
        box = self.boxes[0]
        assert box.contents is not None
        texture = np.pad(box.contents.clear_material(), 2, constant_values=PAINT_CLASSES.index("box"))
        rim, opening, _ = cv2.split(optics.project(_top_view(), 1.0, box.pose, HEIGHT_MM))
        classes = optics.project(texture.astype(np.float32), TEXEL_MM, box.pose, box.fill_mm)
        classes[opening < 0.5] = PAINT_CLASSES.index("background")
        classes[rim > 0.4] = PAINT_CLASSES.index("box")
        near_border = cv2.morphologyEx(classes, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 1e-3
        # The rim stands above the product, so the bands see its edges in different places.
        fringe = cv2.morphologyEx((rim > 0.4).astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((9, 9))) > 0
        return np.where(near_border | fringe, -1, np.rint(classes)).astype(np.int16)


def box_scene(
    rng: np.random.Generator,
    product: str,
    flaw: Flaw | None = None,
    fill_mm: float = USUAL_FILL_MM,
    fatness: tuple[float, float] | None = None,
) -> BoxScene:
    """A box of one of `PRODUCTS` or `STRANGERS`, a little askew, as a photo-eye would catch it."""
    plastic = str(rng.choice(["white box", "blue box"]))
    usual = (PRODUCTS | STRANGERS)[product]
    contents = None if flaw == "empty" else Contents(INSIDE_MM, replace(usual, fatness=fatness or usual.fatness), rng)
    if contents and flaw in ("glove", "bone"):
        x_mm, y_mm = rng.uniform(-1, 1, 2) * (np.array(INSIDE_MM) / 2 - 12)
        contents.drop("glove" if flaw == "glove" else "white bone", 20, x_mm, y_mm)

    x_mm = rng.uniform(-15, 15)
    if flaw == "cut off":
        x_mm = rng.choice([-1, 1]) * rng.uniform(110, 400)
    pose = Pose(x_mm, rng.uniform(-25, 25), rng.uniform(-2, 2))
    boxes = [Box(plastic, pose, 3.0 if contents is None else fill_mm, contents)]
    if flaw == "touching":
        beside = Pose(x_mm + rng.choice([-1, 1]) * LENGTH_MM, pose.y_mm + rng.uniform(-30, 30), pose.angle_deg)
        boxes.append(Box(str(rng.choice(["white box", "blue box"])), beside, fill_mm, contents))
    return BoxScene(product, flaw, tuple(boxes))


def passing_box(rng: np.random.Generator, flawed_share: float, fill_mm: tuple[float, float]) -> BoxScene:
    """The next box of an ordinary day: a trained product, or now and then something that must not pass."""
    product, fill = str(rng.choice(list(PRODUCTS))), rng.uniform(min(fill_mm), max(fill_mm))
    if rng.random() >= flawed_share:
        return box_scene(rng, product, None, fill)
    flaws: list[Flaw | None] = [*get_args(Flaw), None]
    flaw = flaws[rng.integers(len(flaws))]
    if flaw is None:
        return box_scene(rng, str(rng.choice(list(STRANGERS))), None, fill)
    return box_scene(rng, "lean trim" if flaw == "bone" else product, flaw, fill)
