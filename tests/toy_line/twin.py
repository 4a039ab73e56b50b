"""The PLC program of docs/integrate/gate.md in Python, statement for statement."""

from dataclasses import dataclass

PLACES = 32
TEST_WORD = 0x01020304


@dataclass
class Box:
    id: int = 0
    entry_mm: float = 0
    entry_ms: float = 0
    passed: bool = False


class Sorter:
    def __init__(self, gate_mm, slack_mm, box_id=0):
        """`box_id` is the one value that the PLC retains."""
        self.gate_mm, self.slack_mm, self.box_id = gate_mm, slack_mm, box_id
        self.boxes = [Box() for _ in range(PLACES)]
        self.tx = {"acknowledge": 0, "part_id": 0, "belt_running": 0}
        self.let_through = False
        self._entry_before = self._gate_before = False

    def cycle(self, rx, now_ms, belt_mm, belt_runs, entry_sensor, gate_sensor):
        self.tx["belt_running"] = int(belt_runs)

        if entry_sensor and not self._entry_before:
            self.box_id = self.box_id % 2_000_000_000 + 1
            self.boxes[self.box_id % PLACES] = Box(self.box_id, belt_mm, now_ms)
            self.tx["part_id"] = self.box_id

        if rx["seq"] and rx["map_version"] == 1 and rx["test_word"] == TEST_WORD:
            box = self.boxes[rx["part_id"] % PLACES]
            if rx["part_id"] and box.id == rx["part_id"]:
                box.passed = rx["verdict"] == 1 and rx["origin"] == 1 and rx["age_ms"] <= now_ms - box.entry_ms
            self.tx["acknowledge"] = rx["seq"]

        if gate_sensor and not self._gate_before:
            due = [box for box in self.boxes if box.id and abs(belt_mm - box.entry_mm - self.gate_mm) <= self.slack_mm]
            self.let_through = len(due) == 1 and due[0].passed
            for box in due:
                box.id = 0
        self._entry_before, self._gate_before = entry_sensor, gate_sensor
