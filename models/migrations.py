"""Brings the models of earlier releases up to today's format, as they are read."""

from typing import Any

import numpy as np

from models.core.arrays import Floats
from models.pixels.foreign.known import KnownSpectra
from models.pixels.sort_pixels import AXES, SortPixels

SPECTRA_PER_TISSUE = 3000
NEURON_SPREAD = 0.5  # how far, in tissue spreads, the spectra that a neuron stands for lie from it


def with_known_spectra(foreign_patches: dict[str, Any], sorter: SortPixels) -> dict[str, Any]:
    """Format 1 kept no spectra for the search for foreign matter, so they are read back from the pixel map."""
    rng = np.random.default_rng(0)

    def known(tissues: list[int]) -> KnownSpectra:
        # A tissue that is the commonest in no neuron has nothing to be read back from.
        mapped = np.intersect1d(tissues, sorter.classes).tolist() or np.intersect1d(sorter.tissues, sorter.classes)
        return KnownSpectra.fit([_spectra_of(tissue, sorter, rng) for tissue in mapped], sorter.space.floor, rng)

    allowed = [own | {"spectra": known(own["tissues"])} for own in foreign_patches["allowed"]]
    return foreign_patches | {"allowed": allowed, "contaminants": {}}


def _spectra_of(tissue: int, sorter: SortPixels, rng: np.random.Generator) -> Floats:
    """A neuron holds the leading axes, and only the length of the rest, which may so point anywhere."""
    space, neurons = sorter.space, rng.choice(sorter.weights[sorter.classes == tissue], SPECTRA_PER_TISSUE)
    leading = rng.normal(neurons[:, :-1], NEURON_SPREAD)
    rest = rng.normal(size=(len(neurons), max(len(space.centre) - AXES, 0)))
    rest *= neurons[:, -1:] / np.linalg.norm(rest, axis=1, keepdims=True).clip(1e-9)
    logs = np.linalg.solve(space.rotation, (np.hstack([leading, rest]) + space.centre).T).T
    return np.asarray(np.exp(logs) - space.floor, np.float32)
