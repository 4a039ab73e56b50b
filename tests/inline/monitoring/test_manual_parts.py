import pytest

from inline.domain.result import Result
from inline.monitoring.manual_parts import ManualParts
from tests.support import a_result

FIELDS = {
    ".": {},
    "m": {"verdict": "manual", "reason_code": "too_late"},
    "h": {"verdict": "manual", "reason_code": "halted"},
}


@pytest.mark.parametrize(
    ("parts", "is_raised"),
    [
        (7 * "m", False),
        (8 * "m", True),
        (9 * "m.", False),
        (10 * "m.", True),
        (30 * "h", False),
        (8 * "m" + 15 * ".", True),
        (8 * "m" + 16 * ".", False),
    ],
)
def test_a_run_of_manual_parts_is_a_cause_until_it_is_well_over(parts, is_raised):
    watch = ManualParts()
    for seq, letter in enumerate(parts, 1):
        watch.add(Result(seq=seq, **dict(a_result(**FIELDS[letter]))))
    assert (watch.cause is not None) == is_raised
