"""The analysis of a guided study, on readings with known errors."""

import numpy as np
import pytest

from inline.domain.checks import StudyRun
from inline.quality.box_study import WAYS, agreement_in, errors_in, readings_of


def test_each_error_is_recovered_on_average():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(600):
        surfaces = rng.normal(0, 1.5, (10, 4))  # the first is that of the box as it came
        readings = rng.normal(20, 3, (10, 1, 1)) + rng.normal(0, 0.2, (10, 3, 3))
        readings[:, :2] += surfaces[:, :1, None]
        readings[:, 2] += surfaces[:, 1:]
        readings += rng.normal(0, 0.4, (10, 2, 1))[:, [0, 1, 0]]
        errors = errors_in(readings)
        found.append([errors.repeatability, errors.turning, errors.surface, errors.boxes])
    assert np.sqrt(np.mean(found, axis=0)) == pytest.approx([0.2, 0.4, 1.5, 3], rel=0.05)


def test_readings_that_never_differ_have_no_error():
    assert errors_in(np.zeros((3, 3, 2))).whole == 0


def test_a_box_with_a_missing_reading_is_left_out_of_the_figures_but_not_of_the_verdicts():
    def run(box, way):
        verdict = {(2, "turned"): "manual", (3, "remixed"): "reject"}.get((box, way), "pass")
        values = None if verdict == "manual" else {"fat_pct": box}
        return StudyRun(box=box, way=way, verdict=verdict, reason="", measurements=values, was_repeated=False)

    runs = [run(box, way) for way in WAYS for box in 2 * (1, 2, 3)]
    assert list(readings_of(runs, "fat_pct")) == [1, 3]
    agreement = agreement_in(runs)
    assert (agreement.boxes, agreement.agreeing, agreement.contradicting) == (3, 1, [3])
