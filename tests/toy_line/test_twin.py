"""The documented PLC program at a gate, with boxes that have a length, and a station that is always right."""

import random
import re

import pytest

from inline.connect.plc.fields import OUTPUTS, Inputs
from tests.support import code_blocks, page
from tests.toy_line import twin
from tests.toy_line.line import PASS, REJECT
from tests.toy_line.twin import BOX_MM, GATE_MM, SLACK_MM, TEST_WORD, Sorter

SENSOR_MM = 1400
WELL = dict.fromkeys(OUTPUTS, 0) | {"map_version": 1, "test_word": TEST_WORD, "origin": 1}


def open_for_mm(verdicts, slips=None, laid_on=(), sensor=lambda belt_mm, is_blocked: is_blocked):
    """For how much of each box's length the gate is open. A box is known by where the belt was as it entered."""
    sorter, rx = Sorter(SENSOR_MM), WELL
    noses = {box: box + SENSOR_MM + (slips or {}).get(box, 0) for box in [*verdicts, *laid_on]}
    opened = dict.fromkeys(noses, 0)
    for belt_mm in range(max(noses.values()) + GATE_MM + BOX_MM):
        at_the_entry = any(0 <= belt_mm - box < BOX_MM for box in verdicts)
        at_the_sensor = any(0 <= belt_mm - nose < BOX_MM for nose in noses.values())
        sorter.cycle(rx, belt_mm, belt_mm, True, at_the_entry, sensor(belt_mm, at_the_sensor))
        if belt_mm in verdicts:
            rx = WELL | {"seq": belt_mm, "part_id": sorter.box_id, "verdict": verdicts[belt_mm]}
        for box, nose in noses.items():
            opened[box] += sorter.let_through and 0 <= belt_mm - nose - GATE_MM < BOX_MM
    return list(opened.values())


@pytest.mark.parametrize(
    ("belt", "opened_mm"),
    [
        ({"verdicts": {1: PASS, 501: REJECT, 1001: PASS, 1501: PASS}}, [400, 0, 400, 400]),
        ({"verdicts": {1: PASS, 701: PASS}, "slips": {1: 100, 701: -100}}, [400, 400]),
        ({"verdicts": {1: PASS, 501: REJECT}, "slips": {1: 50, 501: -50}}, [0, 0]),
        ({"verdicts": {1: REJECT, 451: PASS}}, [0, 0]),
        ({"verdicts": {1: PASS}, "laid_on": [401]}, [0, 0]),
        ({"verdicts": {1: PASS}, "laid_on": [411]}, [400, 0]),
        ({"verdicts": {1: PASS, 601: REJECT}, "sensor": lambda mm, is_blocked: is_blocked and mm < 1900}, [400, 0]),
        ({"verdicts": {1: PASS, 601: REJECT}, "sensor": lambda mm, is_blocked: is_blocked or mm > 1900}, [400, 0]),
    ],
    ids=[
        "in turn",
        "slipped",
        "slid together",
        "too close",
        "laid against",
        "laid behind",
        "dead sensor",
        "stuck sensor",
    ],
)
def test_the_gate_is_open_for_the_whole_of_a_pass_and_for_nothing_else(belt, opened_mm):
    assert open_for_mm(**belt) == opened_mm


def test_no_spacing_or_slip_opens_it_for_a_reject_or_for_part_of_a_box():
    rng = random.Random(1)
    for _ in range(15):
        entries = [1]
        for _ in range(7):
            entries.append(entries[-1] + BOX_MM + rng.randint(1, 400))
        verdicts = {box: rng.choice([PASS, REJECT]) for box in entries}
        slips, last_tail = {}, 0
        for box in entries:  # one box pushes the next, and never lies on it
            slips[box] = max(rng.randint(-SLACK_MM, SLACK_MM), last_tail - box)
            last_tail = box + slips[box] + BOX_MM
        for verdict, opened_mm in zip(verdicts.values(), open_for_mm(verdicts, slips), strict=True):
            assert opened_mm in (0, BOX_MM if verdict == PASS else 0)


def test_the_manual_s_program_has_the_twin_s_constants_and_the_handshake_s_fields():
    [program] = code_blocks(page("integrate/gate.md"), "iecst")
    constants = {name: int(value) for name, value in re.findall(r"([A-Z_]+) : \w+ := (\d+);", program)}
    of_the_twin = {"GATE_MM": GATE_MM, "BOX_MM": BOX_MM, "SLACK_MM": SLACK_MM, "LAST_PLACE": twin.PLACES - 1}
    assert constants == of_the_twin | {"SENSOR_MM": SENSOR_MM}
    read, written = (re.findall(r"\w+", names) for names in re.findall(r"Station : STRUCT(.*?):", program, re.DOTALL))
    assert read == list(OUTPUTS)[: list(OUTPUTS).index("value_1")]
    assert written == list(Inputs.model_fields)[: len(written)]
