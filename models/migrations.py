"""Brings the models of earlier releases up to today's format, as they are read."""

from typing import Any

import numpy as np
import tomlkit

from models.core.arrays import Floats
from models.core.finder import Finder
from models.core.registry import step_named
from models.core.step import MaskStep
from models.core.storage import Arrays, decode, encode
from models.pixels.foreign.known import KnownSpectra
from models.pixels.sort_pixels import AXES, SortPixels

SPECTRA_PER_TISSUE = 3000
NEURON_SPREAD = 0.5  # how far, in tissue spreads, the spectra that a neuron stands for lie from it


def migrated(arrays: Arrays, facts: dict[str, Any], format_version: int) -> tuple[Arrays, dict[str, Any]]:
    return _from_format_1(dict(arrays), facts) if format_version == 1 else (arrays, facts)


def _from_format_1(arrays: Arrays, facts: dict[str, Any]) -> tuple[Arrays, dict[str, Any]]:
    """Format 1 kept four kinds of step apart, and always ran the kinds in this order."""
    about = dict(facts["about"])
    target = about.pop("target") or "value"
    steps = _pixel_steps(facts["steps"], list(about["tissues"]), arrays)
    has_scale = bool(about["inputs"] and about["inputs"]["mm_per_px"])
    for name, settings in facts["finders"].items():
        steps[name] = settings | {"area_unit": "mm2" if has_scale else "px"}
    steps |= facts["describers"]
    if facts["estimator"]:
        steps["estimate"] = {
            "estimator": facts["estimator"],
            "target": target,
            "of_objects": bool(facts["finders"]),
            "recipe_name": about["recipe_name"],
        }

    # It did not record which steps of its recipe it had left out.
    about["recipe"], planned = _in_running_order(about["recipe"])
    about["left_out"] = {name: "release 0.1.0 trained this model without it" for name in planned if name not in steps}
    if "foreign_patches" in about["left_out"] and about["inputs"]:
        about["unfit"] = (
            f"'{about['recipe_name']}' lacks the search for foreign matter that its recipe lists; train it again"
        )
    return arrays, {"about": about, "steps": [{"step": name, "fields": fields} for name, fields in steps.items()]}


def _in_running_order(recipe: str) -> tuple[str, list[str]]:
    """A recipe's text, and its steps. Format 1 took them in any order, and training on the dashboard reads it again."""

    def turn(table: Any) -> int:
        kind = step_named(table["step"])
        return 0 if issubclass(kind, MaskStep) else 1 if issubclass(kind, Finder) else 2

    document = tomlkit.parse(recipe)
    written = document.unwrap().get("steps", [])
    running = sorted(written, key=turn)
    if running != written:
        document["steps"] = running
    names = [table["step"] for table in running]
    return tomlkit.dumps(document), [*names, "estimate"] if "estimate" in document else names


def _pixel_steps(old: dict[str, Any], products: list[str], arrays: Arrays) -> dict[str, Any]:
    steps = {name: dict(fields) for name, fields in old.items()}
    if "sort_pixels" in steps:
        steps["sort_pixels"]["class_groups"] = steps["sort_pixels"].pop("kin")
    if "identify_product" in steps and products:
        steps["identify_product"]["products"] = products
    else:
        steps.pop("identify_product", None)  # without products it had no map, and did nothing
    if "foreign_patches" in steps:
        sorter = decode(SortPixels, steps["sort_pixels"], arrays)
        steps["foreign_patches"] = _with_known_spectra(steps["foreign_patches"], sorter, arrays)
    return steps


def _with_known_spectra(foreign_patches: dict[str, Any], sorter: SortPixels, arrays: Arrays) -> dict[str, Any]:
    """Format 1 kept no spectra for the search for foreign matter, so they are read back from the pixel map."""
    rng = np.random.default_rng(0)

    def known(tissues: list[int]) -> KnownSpectra:
        # A tissue that is the commonest in no neuron has nothing to be read back from.
        mapped = np.intersect1d(tissues, sorter.classes).tolist() or np.intersect1d(sorter.tissues, sorter.classes)
        return KnownSpectra.fit([_spectra_of(tissue, sorter, rng) for tissue in mapped], sorter.space.floor, rng)

    allowed = [own | {"spectra": encode(known(own["tissues"]), arrays)} for own in foreign_patches["allowed"]]
    return foreign_patches | {"allowed": allowed, "contaminants": {}}


def _spectra_of(tissue: int, sorter: SortPixels, rng: np.random.Generator) -> Floats:
    """A neuron holds the leading axes, and only the length of the rest, which may so point anywhere."""
    space = sorter.space
    neurons = rng.choice(sorter.weights[sorter.classes == tissue], SPECTRA_PER_TISSUE)
    leading = rng.normal(neurons[:, :-1], NEURON_SPREAD)
    rest = rng.normal(size=(len(neurons), max(len(space.centre) - AXES, 0)))
    rest *= neurons[:, -1:] / np.linalg.norm(rest, axis=1, keepdims=True).clip(1e-9)
    logs = np.linalg.solve(space.rotation, (np.hstack([leading, rest]) + space.centre).T).T
    return np.asarray(np.exp(logs) - space.floor, np.float32)
