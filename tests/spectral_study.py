"""Made-up spectra whose informative bands are known."""

import numpy as np

NM = tuple(range(400, 1000, 30))
RECIPE = """
name = "water"
[[steps]]
step = "sort_pixels"
[[steps]]
step = "band_statistics"
[estimate]
regression = ["pls"]
classification = ["lda"]
prefer = "accurate"
"""


def band_at(centre_nm, width_nm):
    return np.exp(-0.5 * ((np.array(NM) - centre_nm) / width_nm) ** 2)


def spectra_of(water_pct, rng, noise=0.001):
    """Meat, which absorbs at 940 nm by its water, under light that varies."""
    water_pct = np.asarray(water_pct, float)[..., None]
    dry = 0.12 + 0.4 / (1 + np.exp((600 - np.array(NM)) / 20))
    light = rng.uniform(0.9, 1.1, water_pct.shape)
    spectra = light * dry * (1 - water_pct / 100 * band_at(940, 15))
    return spectra + rng.normal(0, noise, spectra.shape)


BELT = 0.05 + 0.4 * band_at(460, 40)
FAT = np.full(len(NM), 0.6)


def disc(rng, water_pct=20):
    """A cube (y, x, band) and its classes: 0 for the belt, 1 for meat, and 2 for a stripe of fat."""
    y, x = np.mgrid[:90, :120]
    classes = (np.hypot(y - 45, x - 60) < 38).astype(np.uint8)
    classes[(classes == 1) & (abs(x - 60) < 8)] = 2
    meat = spectra_of(np.full(classes.shape, water_pct), rng)
    others = np.array([BELT, BELT, FAT])[classes] + rng.normal(0, 0.003, meat.shape)
    return np.where(classes[..., None] == 1, meat, others).astype(np.float32), classes
