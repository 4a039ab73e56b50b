"""The pictures and spectra that show a report's reader the samples."""

from collections import defaultdict

import numpy as np

from inline.files.feature_tables import FeatureTable
from inline.files.masks import MaskClass
from inline.grading.cube import conform
from inline.grading.measure import findings_of
from inline.pictures.color import true_color
from inline.pictures.overlay import kohonen_map, legend, overlay, tinted
from inline.reports.figures import Figure
from inline.reports.gallery import Gallery, Strip
from inline.reports.spectra import by_thirds, spectra_with_their_spread
from inline.reports.training import Illustrations
from inline.training.class_spectra import mean_spectrum, painted_spectra
from inline.training.dataset import Dataset
from inline.training.scoring import Scored
from models.core.arrays import Bytes, Floats
from models.core.model import Model
from models.core.training_set import Progress, Truth
from models.estimation.forms import evenly
from models.estimation.step import Estimate
from models.pixels.class_map import product_mask

MOST_SAMPLES = 60
PIXELS_A_CLASS = 500  # from each image
NOT_PAINTED = "not painted"


def illustrations(scored: Scored, progress: Progress) -> Illustrations:
    model, samples = scored.model, scored.samples
    neurons = (kohonen_map(model) or {}).get("neurons", [])
    if isinstance(samples, FeatureTable) and samples.spectra:
        return Illustrations(_of_samples(model, samples.values, samples.truths.rows), neurons=neurons)
    if isinstance(samples, Dataset) and model.reads == "cube":
        return Illustrations(*_of_images(model, samples, progress), neurons=neurons)
    return Illustrations()


def _of_images(model: Model, dataset: Dataset, progress: Progress) -> tuple[Figure | None, Gallery]:
    shown = evenly(np.arange(len(dataset)), MOST_SAMPLES).tolist()
    drawn_steps = model if model.finds_objects else model.before_features()
    strips, means = [], []
    painted: defaultdict[str, list[Floats]] = defaultdict(list)
    for index in progress(shown, "Drawing"):
        whole = dataset.cube(index).named_as(model.about.inputs)
        cube = conform(whole, model.about.inputs)
        findings = findings_of(cube, drawn_steps)
        plain = true_color(whole)
        pictures = {"As it looks": plain}
        if (mask := dataset.mask(index, cube)) is not None:
            pictures["As painted"] = _as_painted(plain, mask, dataset)
            for name, spectra in painted_spectra(cube.data, mask, list(dataset.colors), PIXELS_A_CLASS).items():
                painted[name].append(spectra)
        if findings.pixels or findings.objects:
            pictures["As the model labels it"] = overlay(plain, findings, model)
        strips.append(Strip.of(_caption(dataset, index), pictures))
        means.append(mean_spectrum(cube.data, product_mask(findings)))

    gallery = Gallery(strips, legend(model), left_out=len(dataset) - len(shown))
    if not model.about.inputs or model.about.inputs.bands < 2:
        return None, gallery
    if painted:
        by_class = {name: np.vstack(blocks) for name, blocks in painted.items()}
        return spectra_with_their_spread(model.about.inputs.wavelengths_nm, by_class, dataset.display_colors), gallery
    return _of_samples(model, np.array(means), [dataset.folder.truths.rows[index] for index in shown]), gallery


def _as_painted(plain: Bytes, mask: np.ndarray, dataset: Dataset) -> Bytes:
    colors = [*dataset.mask_classes, MaskClass(NOT_PAINTED, "#000000")]
    return tinted(plain, np.where(mask < 0, len(colors) - 1, mask).astype(np.uint8), colors, [NOT_PAINTED])


def _caption(dataset: Dataset, index: int) -> str:
    truth = dataset.folder.truths.rows[index]
    known = [truth.label, None if truth.value is None else f"{truth.value:g}"]
    return ", ".join(filter(None, [dataset.folder.samples[index].image.name, *known]))


def _of_samples(model: Model, spectra: np.ndarray, truths: list[Truth]) -> Figure | None:
    """A spectrum (sample, band) for each sample: grouped by their values if the model learned those, or by label."""
    estimate = model.step(Estimate)
    usable = np.isfinite(spectra).all(axis=1)
    if estimate and estimate.value_names():
        values = np.array([truth.value for truth in truths], float)
        usable &= np.isfinite(values)
        by_class = by_thirds(spectra[usable], values[usable], estimate.target)
    else:
        labels = np.array([truth.label or "samples" for truth in truths])
        by_class = {label: spectra[usable & (labels == label)] for label in dict.fromkeys(labels[usable].tolist())}
    wavelengths_nm = model.about.inputs.wavelengths_nm if model.about.inputs else None
    return spectra_with_their_spread(wavelengths_nm, by_class, {}) if by_class else None
