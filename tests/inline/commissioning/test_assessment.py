import numpy as np
import pytest

from calibration.references import fit_references
from inline.commissioning.assessment import of_the_white


@pytest.mark.parametrize(("stated", "words"), [(0.95, []), (0.8, ["reads 95 %"]), (0.59, ["is grey", "reads 95 %"])])
def test_a_mistyped_white_plate_is_noticed(stated, words):
    white = np.random.default_rng(0).normal(200, 1, (1, 40, 40)).astype(np.uint8)
    earlier = fit_references({140: [white]}, [np.zeros_like(white)], 0.95)
    findings = list(of_the_white(white, 140, [stated], earlier))
    assert len(findings) == len(words)
    assert all(word in finding.text for word, finding in zip(words, findings, strict=True))
