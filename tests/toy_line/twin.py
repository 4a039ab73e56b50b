"""The PLC program of docs/integrate/gate.md in Python, statement for statement."""

from dataclasses import dataclass

PLACES = 32
GATE_MM, BOX_MM, SLACK_MM = 500, 400, 100
TEST_WORD = 0x01020304


@dataclass
class Box:
    id: int = 0
    entry_mm: float = 0
    entry_ms: float = 0
    passed: bool = False


class Sorter:
    def __init__(self, sensor_mm, box_id=0):
        """`box_id` is the one value that the PLC retains."""
        self.sensor_mm, self.box_id = sensor_mm, box_id
        self.boxes = [Box() for _ in range(PLACES)]
        self.tx = {"acknowledge": 0, "part_id": 0, "belt_running": 0}
        self.let_through = False
        self._entry_before = self._gate_before = False
        self._nose_mm = self._tail_mm = self._open_from_mm = self._open_until_mm = 0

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
            self._nose_mm = belt_mm

        if self._gate_before and not gate_sensor:
            known = [box for box in self.boxes if box.id]
            due = [box for box in known if abs(self._nose_mm - box.entry_mm - self.sensor_mm) <= SLACK_MM]
            is_one_box_long = abs(belt_mm - self._nose_mm - BOX_MM) <= SLACK_MM
            if len(due) == 1 and due[0].passed and is_one_box_long and belt_mm - self._tail_mm >= GATE_MM:
                self._open_from_mm = self._nose_mm + GATE_MM
                self._open_until_mm = belt_mm + GATE_MM
            for box in due:
                box.id = 0
            self._tail_mm = belt_mm
        self.let_through = self._open_from_mm <= belt_mm < self._open_until_mm
        self._entry_before, self._gate_before = entry_sensor, gate_sensor
