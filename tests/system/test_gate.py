"""The documented PLC program sorts boxes at a real station, several at a time, over each transport."""

import random
import time
from contextlib import ExitStack, closing

import pytest

from inline.connect.plc.fields import OUTPUTS
from tests.support import eventually
from tests.toy_line.plugins import Kind
from tests.toy_line.transports import TRANSPORTS, LostError
from tests.toy_line.twin import BOX_MM, GATE_MM, Sorter

BOXES = 1000
PITCH_MM, IN_FLIGHT = 2000, 5  # so wide that each box has left the gate before the next event
KINDS = {Kind.lean: 80, Kind.fat: 15, Kind.spoiled: 5}

# By the first box that each one strikes.
MISSED_TRIGGER, DOUBLED_TRIGGER, TAKEN_OFF, LAID_ON = 100, 150, 200, 250
CABLE_OUT, LOCKED_DATABASE, KILL, PLC_RESTART, STOP = (
    range(300, 303),
    range(400, 402),
    range(500, 503),
    600,
    range(700, 703),
)


class Belt:
    """It moves on when the PLC has nothing more to read, so that the machine's speed decides nothing."""

    def __init__(self, toy, transport):
        self.toy, self._transport = toy, transport
        self._token = toy.token_for("plc", "plc")
        self.sorter = Sorter(IN_FLIGHT * PITCH_MM)
        self.link = None
        self.rx = dict.fromkeys(OUTPUTS, 0)
        self.belt_mm = 0
        self.read = {}  # each result that the PLC has read, by its seq

    def connect(self):
        self.disconnect()
        self.link = self._transport(self.toy, self._token)

    def disconnect(self):
        if self.link:
            self.link.close()
        self.link = None

    def scan(self, entry=False, gate=False):
        self.sorter.cycle(self.rx, 1000 * time.monotonic(), self.belt_mm, True, entry, gate)

    def exchange(self):
        """Without a connection, the block keeps what it held."""
        try:
            self.rx = self.link.exchange(self.sorter.tx) if self.link else self.rx
        except LostError:
            self.disconnect()
        self.scan()
        if self.rx["seq"]:
            self.read[self.rx["seq"]] = self.rx

    def read_on(self, results):
        """Until so many have been read in all."""
        eventually(lambda: self.exchange() or len(self.read) >= results, first_rest_s=0.001)

    def is_let_through(self):
        """Of what reaches the gate's sensor now."""
        self.scan(gate=True)
        self.belt_mm += BOX_MM
        self.scan()
        self.belt_mm += GATE_MM - BOX_MM
        self.scan()
        return self.sorter.let_through


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_the_twin_lets_through_just_what_the_station_passed(toy, transport):
    toy.configure("plc", f'acknowledge = "{transport}"')
    toy.configure("recording", 'keep = "none"\npictures = false')
    toy.add_table("[plc.opcua]\nport = 0" if transport == "opcua" else "")
    belt, rng = Belt(toy, TRANSPORTS[transport]), random.Random(1)
    toy.start()
    belt.connect()
    kinds, let_through, results = {}, set(), 0
    with ExitStack() as locking:
        for box in range(1, BOXES + IN_FLIGHT + 1):
            if box == CABLE_OUT.start:
                belt.disconnect()
            elif box == LOCKED_DATABASE.start:
                locking.enter_context(toy.locked_database())
            elif box == LOCKED_DATABASE.stop:
                locking.close()
            elif box == KILL.start:
                toy.server.kill()
            elif box == STOP.start:
                toy.stop()
            elif box in (KILL.stop, STOP.stop):
                toy.start()
            elif box == PLC_RESTART:
                belt.exchange()
                belt.sorter = Sorter(IN_FLIGHT * PITCH_MM, belt.sorter.box_id)
            if box in (CABLE_OUT.stop, KILL.stop, STOP.stop, PLC_RESTART):
                belt.connect()
                belt.read_on(results)

            if box == LAID_ON:
                belt.belt_mm = (box - 0.5) * PITCH_MM
                assert not belt.is_let_through(), "nobody has seen this box"
            belt.belt_mm = box * PITCH_MM
            belt.scan(entry=box <= BOXES)
            if (at_the_gate := box - IN_FLIGHT) > 0 and at_the_gate != TAKEN_OFF and belt.is_let_through():
                let_through.add(at_the_gate)
            if box > BOXES:
                continue

            [kinds[box]] = rng.choices(list(KINDS), list(KINDS.values()))
            belt.exchange()
            is_unseen = box == MISSED_TRIGGER or box in KILL or box in STOP
            for _ in range(0 if is_unseen else 1 + (box == DOUBLED_TRIGGER)):
                toy.pulse(box, kinds[box])
                results += 1
                eventually(lambda results=results: len(toy.collect_answers()) == results, first_rest_s=0.001)
            if not (is_unseen or box in CABLE_OUT or box in LOCKED_DATABASE):
                belt.read_on(results)
    with closing(belt.link):
        belt.exchange()

    records = toy.history()
    passed = {int(record["measurements"]["box_number"]): record for record in records if record["verdict"] == "pass"}
    assert all(record["part_id"] == str(box) and kinds[box] is Kind.lean for box, record in passed.items())
    never_at_the_gate = {TAKEN_OFF, *range(PLC_RESTART - IN_FLIGHT, PLC_RESTART)}  # as far as the PLC knows
    assert let_through == passed.keys() - never_at_the_gate
    as_read = {seq: ("pass", "reject", "manual")[rx["verdict"] - 1] for seq, rx in belt.read.items()}
    assert as_read == {record["seq"]: record["verdict"] for record in records}
    good = {box for box, kind in kinds.items() if kind is Kind.lean}
    print(f"{transport}: {len(let_through)} of {len(good)} good boxes were let through")
    assert len(let_through) >= 0.9 * len(good)
