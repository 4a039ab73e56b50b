import pytest

from inline.commissioning.budget import of_the_budget
from inline.config.plc import GateConfig
from inline.store import Store
from tests.support import a_result, edit, page, run

GATE = GateConfig(distance_mm=1500, belt_mm_s=500)  # 3,000 ms, of which 2,960 are left


@pytest.mark.parametrize(
    ("gate", "deadline_ms", "latencies_ms", "are_ok", "words"),
    [
        (GATE, 2960, 100 * [2840], [True, True], "up to 2960 ms, of 2960"),
        (GATE, 2960, 100 * [2841], [True, False], "slow the belt"),
        (GATE, 2961, 999 * [100] + [9000], [False, True], "`deadline_ms` to 2960"),
        (GATE, 2000, [], [True, True], "not known yet"),
        (GateConfig(distance_mm=100, belt_mm_s=1000), 50, [], [True, False], "alone take 120 ms"),
        (None, 2000, 20 * [2500], [False], "Raise `deadline_ms`"),
        (None, 2000, [], [], ""),
    ],
)
def test_the_budget_is_held_to_the_millisecond(gate, deadline_ms, latencies_ms, are_ok, words):
    findings = list(of_the_budget(gate, deadline_ms, latencies_ms))
    assert [finding.ok for finding in findings] == are_ok
    assert words in " ".join(finding.text for finding in findings)


def test_check_prints_the_manual_s_example(tmp_path):
    run("init", tmp_path, "--watch", tmp_path.parent / "arrivals")
    edit(
        tmp_path / "station.toml",
        "[watch]",
        "deadline_ms = 2000\n[plc.gate]\ndistance_mm = 1600\nbelt_mm_s = 1000\n[watch]",
    )
    Store(tmp_path / "results.db").results.add(1000 * [a_result(latency_ms=240, measurements={"fat_pct": 1})])
    timing = [line for line in run("check", tmp_path, status=1).stdout.splitlines() if line[6:].startswith("timing")]
    assert len(timing) == 2
    assert "\n".join(timing) in page("integrate/gate.md")
