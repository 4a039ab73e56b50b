from dataclasses import replace

import pytest

from inline.domain.result import Result
from inline.monitoring.manual_parts import ManualParts
from tests.hand_fed import hand_fed
from tests.support import a_result, eventually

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


@pytest.mark.parametrize("trouble", ["a dim LED", "late parts"])
def test_a_station_that_passes_nothing_from_its_start_says_so(folder, lean_box, trouble):
    first, *others = lean_box
    dimmed = (replace(first, pixels=(0.9 * first.pixels).astype(first.pixels.dtype)), *others)
    with hand_fed(folder, lean_box) as line:
        for _ in range(8):
            result = line.box(dimmed) if trouble == "a dim LED" else line.box(age_s=1000)
            assert result.verdict == "manual"
        eventually(lambda: any("8 of the last 8" in alarm.cause for alarm in line.service.alarms.current()))
