"""Guided studies on the simulator, with an operator who knows what each run truly held."""

from dataclasses import replace

import numpy as np

from drivers.simulated import sand
from inline.cli.guided import TerminalOperator
from inline.cli.lines import line_of
from inline.commissioning.study import StudyPlan, guided_study
from inline.demo.laid_parts import LaidParts
from inline.domain.clock import SYSTEM_CLOCK
from inline.quality.box_study import errors_in, readings_of

LAID_AGAIN_PCT, TURNED_PCT, SURFACE_PCT = 0.5, 1.5, 0.8  # what is put in, in points of moisture


class _KnownParts:
    def __init__(self, scene_and_truth):
        self._scene_and_truth = scene_and_truth
        self.truths = {}  # by the box, the way and the repeat
        self._last = None

    def for_a_study(self, box):
        scene, truth = self._scene_and_truth(box)
        own = self.truths.setdefault(box.number, {}).setdefault(box.way, [])
        if box == self._last:  # a second try
            own.pop()
        own.append(truth)
        self._last = box
        return scene


def found_and_true(folder, setup, name, scene_and_truth, plan):
    """The errors that a study finds, and the true values (box, way, repeat) of the boxes that it used."""
    line, parts = line_of(folder, folder.read_config()), _KnownParts(scene_and_truth)
    operator = replace(line.operator(TerminalOperator(only_watches=True)), parts=parts)
    study = guided_study(line.hardware, setup, plan, operator, "test", SYSTEM_CLOCK)
    readings = readings_of(study.runs, name)
    truths = np.array([list(parts.truths[box].values()) for box in readings])
    return errors_in(np.array(list(readings.values()))), truths


def put_in(truths):
    """The standard deviations of laying again, turning and the surface, as they happened to be drawn."""
    lying, turned, remixed = truths.transpose(1, 0, 2)
    again = (lying.var(axis=1, ddof=1).mean() + turned.var(axis=1, ddof=1).mean()) / 2
    turning = np.mean((lying.mean(axis=1) - turned.mean(axis=1)) ** 2) / 2 - again / truths.shape[2]
    surface = np.column_stack([lying[:, 0], remixed]).var(axis=1, ddof=1).mean() - again
    return np.sqrt(np.maximum([again, turning, surface], 0))


def study_of_sand(folder, setup, boxes, repeats):
    """Each dish is wetter when it is turned, and wetter or drier by chance at each run and after each remix."""
    rng = np.random.default_rng(0)

    def scene_and_truth(box):
        own = np.random.default_rng(box.number)
        bucket = sand.bucket(own, curve="medium")
        first_surface = own.normal(0, SURFACE_PCT)
        surface = rng.normal(0, SURFACE_PCT) if box.way == "remixed" else first_surface
        moisture_pct = own.uniform(4, 5) + surface + TURNED_PCT * (box.way == "turned") + rng.normal(0, LAID_AGAIN_PCT)
        return sand.sand_scene(own, replace(bucket, moisture_pct=moisture_pct)), moisture_pct

    of_moisture = replace(setup, models={"moisture": setup.models["moisture"]})
    return found_and_true(folder, of_moisture, "moisture_pct", scene_and_truth, StudyPlan("medium", boxes, repeats))


def study_of_meat(folder, setup, boxes, repeats):
    """Only remixing changes what lies on top."""
    parts = LaidParts(folder.read_config().simulation)

    def scene_and_truth(box):
        scene = parts.for_a_study(box)
        return scene, scene.true_shares_pct()["fat"]

    return found_and_true(folder, setup, "fat_pct", scene_and_truth, StudyPlan("lean trim", boxes, repeats))
