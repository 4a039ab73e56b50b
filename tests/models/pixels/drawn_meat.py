"""Plain, drawn cubes of meat: no shading, no parallax, and nothing of the simulator."""

import cv2
import numpy as np

from inline.files.recipes import read_recipe
from models.core.findings import Findings
from models.core.painting import Example, Painting
from models.core.roles import roles_of
from models.core.sources import Inputs
from models.core.training import train
from models.core.training_set import TrainingSet

SPECTRA = {
    "background": (0.08, 0.08, 0.08, 0.08, 0.09),
    "box": (0.36, 0.16, 0.07, 0.52, 0.55),
    "meat": (0.13, 0.17, 0.46, 0.63, 0.40),
    "fat": (0.42, 0.45, 0.64, 0.75, 0.58),
    "glove": (0.42, 0.22, 0.09, 0.60, 0.62),
    "card": (0.20, 0.28, 0.42, 0.50, 0.52),
}
CLASSES = ("background", "box", "meat", "fat")
PRODUCT = np.s_[70:250, 80:400]


def drawn(seed=0, boxed=True, **things):
    """A cube at a millimetre a pixel, and its classes. `things` gives the places of other materials."""
    rng, names = np.random.default_rng(seed), list(SPECTRA)
    classes = np.zeros((320, 480), np.int16)
    classes[40:280, 50:430] = names.index("box") if boxed else 0
    fatty = cv2.GaussianBlur(rng.normal(size=classes.shape), (0, 0), 4) > 0.05
    classes[PRODUCT] = np.where(fatty, names.index("fat"), names.index("meat"))[PRODUCT]
    for name, places in things.items():
        for place in places:
            classes[place] = names.index(name)
    cube = np.array(
        [cv2.GaussianBlur(np.float32(band)[classes], (0, 0), 0.6) for band in zip(*SPECTRA.values(), strict=True)]
    )
    return np.float32(cube * rng.normal(1, 0.02, cube.shape)), classes


def trained(boxed=True, mm_per_px=1.0, **contaminants):
    """`contaminants` gives the places where such materials lie, and are painted as foreign."""
    cube, classes = drawn(boxed=boxed, **contaminants)
    example = Example.of(Findings(cube, mm_per_px), classes, tuple(SPECTRA), None)
    colors = {name: index for index, name in enumerate([*CLASSES, *contaminants])}
    recipe = read_recipe("meat")
    masks = Painting.of([example], colors, roles_of(colors, dict.fromkeys(contaminants, "foreign"), recipe))
    return train(recipe, TrainingSet(Inputs(5, None, "reflectance", mm_per_px), masks=masks, seed=0))


def codes(model, cube, mm_per_px=1.0):
    return [doubt.code for doubt in model.measure(cube, mm_per_px).doubts]
