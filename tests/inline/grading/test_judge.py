import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inline.domain.graded import Context
from inline.domain.limits import Limits
from inline.grading.judge import judge
from inline.grading.measure import Measured
from models.core.findings import Doubt, Findings, Outline

LIMITS = Limits(
    limits={
        "Lean Trim": {"fat_pct": {"min": 5, "max": 25}},
        "ribs": {"measure_only": True},
        "belly": {},
        "all": {"unknown_pct": {"max": 5}},
    },
    box={"length_mm": 700, "width_mm": 400},
)
WHOLE = Outline(740, 425, cut_off=False)


def measured(label="lean trim", outlines=(WHOLE,), doubts=(), **measurements):
    values = {"unknown_pct": 1} | measurements
    part = Findings(np.empty(0), label=label, measurements=values, doubts=list(doubts), outlines=list(outlines))
    return Measured((part,))


@pytest.mark.parametrize(
    ("part", "code"),
    [
        (measured(fat_pct=25), "within_limits"),
        (measured(fat_pct=4), "out_of_limits"),
        (measured(fat_pct=10, unknown_pct=6), "out_of_limits"),
        (measured(), "missing_measurement"),
        (measured(fat_pct=math.nan), "missing_measurement"),
        (measured("ribs"), "measure_only"),
        (measured("belly"), "no_limits"),
        (measured("fat trim"), "no_limits"),
        (measured(fat_pct=10, outlines=[]), "not_one_whole_box"),
        (measured(fat_pct=10, outlines=[WHOLE, WHOLE]), "not_one_whole_box"),
        (measured(fat_pct=10, outlines=[Outline(740, 850, False)]), "not_one_whole_box"),
        (measured(fat_pct=90, doubts=[Doubt("foreign_matter", "a glove")]), "foreign_matter"),
        (Measured(), "no_model"),
    ],
)
def test_codes(part, code):
    assert judge(part, LIMITS, Context()).code.name == code


@pytest.mark.parametrize(("fat_pct", "shown"), [(31.24, "31.2"), (25.004, "25.004")])
def test_the_reason_never_shows_a_value_equal_to_its_limit(fat_pct, shown):
    assert judge(measured(fat_pct=fat_pct), LIMITS, Context()).reason == f"fat_pct {shown} is above 25"


@settings(derandomize=True, database=None)
@given(st.floats() | st.floats(0, 30), st.booleans(), st.booleans(), st.booleans())
def test_pass_needs_everything_to_be_right(fat_pct, cut_off, fault, late):
    part = measured(fat_pct=fat_pct, outlines=[Outline(700, 400, cut_off)])
    context = Context(Doubt("bad_capture", "no frame") if fault else None, late_by_ms=float(late))
    right = 5 <= part.measurements["fat_pct"] <= 25 and not (cut_off or fault or late)
    assert (judge(part, LIMITS, context).verdict == "pass") == right
