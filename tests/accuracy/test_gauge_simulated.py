"""A guided study recovers the noise that was put in."""

import numpy as np
import pytest

from inline.station.setup_checks import load_setup
from tests.known_noise import put_in, study_of_sand


def test_a_study_of_sand_finds_each_error(sand_station):
    errors, truths = study_of_sand(sand_station, load_setup(sand_station, sand_station.read_config()), 3, 2)
    found = np.sqrt([errors.repeatability, errors.turning, errors.surface])
    assert len(truths) == 3
    assert found == pytest.approx(put_in(truths), rel=0.2)
