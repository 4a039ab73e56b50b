"""The simulated parts that an operator lays down for a daily check or a gauge study."""

import re
from dataclasses import replace

import numpy as np

from drivers.simulated import sand
from drivers.simulated.boxes import BoxScene, box_scene
from drivers.simulated.foreign import PLASTICS, Foreign
from drivers.simulated.optics import Pose, Scene
from drivers.simulated.products import PRODUCTS
from inline.commissioning.operator import StudyBox
from inline.config.hardware import SimulationConfig

USUAL_PIECE = Foreign("blue plastic", size_mm=20)
PIECE_SIZES_MM = (1, 100)
ASKEW_MM, ASKEW_DEG = 15, 2  # at most, for what is laid by hand


class LaidParts:
    def __init__(self, config: SimulationConfig) -> None:
        self._config = config
        self._fill_mm = float(np.mean(config.fill_mm))
        self._rng = np.random.default_rng(config.seed)

    def for_a_check(self, test_piece: str | None) -> Scene:
        """Always the same part."""
        rng = np.random.default_rng(0)
        if self._config.line == "sand":
            return sand.sand_scene(rng, sand.bucket(rng, curve=self._config.product))
        foreign = _piece_called(test_piece) if test_piece else None
        return box_scene(rng, self._config.product or "lean trim", fill_mm=self._fill_mm, foreign=foreign)

    def for_a_study(self, box: StudyBox) -> Scene:
        """A box's number decides what it holds, and which of that lies on top until it is remixed."""
        own = np.random.default_rng(box.number)
        on_top = self._rng if box.way == "remixed" else own
        x_mm, y_mm = self._rng.uniform(-ASKEW_MM, ASKEW_MM, 2)
        pose = Pose(x_mm, y_mm, 180 * (box.way == "turned") + self._rng.uniform(-ASKEW_DEG, ASKEW_DEG))
        if self._config.line == "sand":
            bucket = sand.bucket(own, curve=box.product if box.product in sand.GRAIN_CURVES else None)
            return replace(sand.sand_scene(on_top, bucket), pose=pose)
        product = box.product if box.product in PRODUCTS else "lean trim"
        fatness = own.uniform(*PRODUCTS[product].fatness)
        [filled] = box_scene(on_top, product, fill_mm=self._fill_mm, fatness=(fatness, fatness)).boxes
        return BoxScene(product, None, (replace(filled, pose=pose),))


def _piece_called(name: str) -> Foreign:
    """Such as "black plastic, 15 mm". What its name does not say is as usual."""
    material = next((plastic for plastic in PLASTICS if plastic in name.lower()), USUAL_PIECE.material)
    size = re.search(r"(\d+(?:\.\d+)?) *mm", name)
    return Foreign(material, size_mm=float(np.clip(float(size[1]), *PIECE_SIZES_MM)) if size else USUAL_PIECE.size_mm)
