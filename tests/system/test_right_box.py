"""The real process gives each id to its own box, and records what the PLC was told."""

import csv
import io
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from inline.connect.plc.fields import Withheld
from tests.support import edit, eventually
from tests.toy_line.line import MANUAL, PASS, REJECT, RIBS
from tests.toy_line.plugins import Kind


def told_everywhere(toy):
    """The verdicts, once it is sure that history, both exports, the totals and the review queue agree on them."""
    history = toy.history()
    verdicts = [entry["verdict"] for entry in history]
    for text in (toy.server.http.get("/api/v1/results.csv").text, toy.inline("export", toy.folder.path).stdout):
        assert [row["verdict"] for row in csv.DictReader(io.StringIO(text))] == verdicts
    totals = toy.server.get("yield", by="lot", since="2000-01-01")["totals"]
    for verdict in ("pass", "reject", "manual"):
        assert sum(row[verdict] for row in totals) == verdicts.count(verdict)
    in_review = [entry["seq"] for entry in toy.server.get("history", undecided=True)["results"]]
    assert in_review[::-1] == [entry["seq"] for entry in history if entry["verdict"] == "manual"]
    return verdicts


def test_slow_syncs_do_not_move_ids_to_the_next_box(toy, connect):
    toy.start()
    plc = connect()
    with toy.slow_disk(), ThreadPoolExecutor(1) as writer:
        for number, kind in enumerate(3 * [Kind.lean, Kind.spoiled], 1):
            written = writer.submit(plc.write, part_id=number)
            time.sleep(0.09)  # the belt does not wait for the station's answer
            toy.send_box(kind)
            written.result()
            part_id, box, verdict = plc.take("part_id", "value_1", "verdict")
            # A machine that stalls for those 90 ms may cost a box its id, but must not give it another.
            assert (part_id, verdict) in ((box, MANUAL if kind else PASS), (0, MANUAL))
    assert any(entry["part_id"] for entry in toy.history())


def test_after_a_box_without_an_id_the_plc_s_writes_must_prove_that_its_ids_are_prompt(toy, connect):
    toy.configure("plc", "gives_ids = true")
    toy.start()
    plc, ids = connect(), []

    def box_with_an_id(before_it):
        before_it()
        time.sleep(0.3)  # so that the id is nearer to its own trigger
        ids.append(len(ids) + 1)
        plc.write(part_id=ids[-1])
        return toy.box()

    def acknowledge_everything():
        while plc.read()["queued"]:
            plc.take()

    def write_the_same_id_twice():
        for _ in range(2):
            plc.write(part_id=ids[-1])

    for proof in (acknowledge_everything, write_the_same_id_twice):
        toy.box()
        assert "may be that of a neighbouring box" in box_with_an_id(lambda: None)["reason"]
        assert any(box_with_an_id(proof)["part_id"] for _ in range(3))


def test_after_a_box_without_an_id_a_scanner_s_time_proves_that_its_ids_are_prompt(toy):
    toy.configure("parts", "announced = true")
    toy.start()

    def id_of_a_box(read_ago_s=None):
        time.sleep(0.3)
        read_at = None if read_ago_s is None else (datetime.now(UTC) - timedelta(seconds=read_ago_s)).isoformat()
        toy.server.http.post("/api/v1/parts", json={"part_id": "B", "read_at": read_at}).raise_for_status()
        return toy.box()["part_id"]

    toy.box()
    assert [id_of_a_box(), id_of_a_box(read_ago_s=60), id_of_a_box(read_ago_s=-60)] == 3 * [None]
    toy.box()
    assert any(id_of_a_box(read_ago_s=0) for _ in range(3))
    without_a_zone = toy.server.http.post("/api/v1/parts", json={"part_id": "B", "read_at": "2026-03-02T06:00:00"})
    assert without_a_zone.status_code == 422


def test_the_plc_is_answered_while_the_database_cannot_be_written(toy, connect):
    toy.start()
    plc = connect()
    with toy.locked_database():
        plc.write(expected_product=1, part_id=1)
        toy.send_box()
        eventually(lambda: "store_failed" in toy.fault_codes())
    assert plc.take("part_id", "value_1", "verdict", "refusals") == (1, 1, MANUAL, 0)


def test_a_box_without_an_id_is_manual_everywhere_also_after_a_restart(toy, connect):
    toy.start()
    plc = connect()
    plc.write(part_id=1)
    toy.send_box()
    assert plc.take() == (1, PASS)
    toy.start()
    toy.send_box()
    assert connect().take("part_id", "verdict", "withheld") == (0, MANUAL, Withheld.no_part_id)
    assert told_everywhere(toy) == ["pass", "manual"]

    toy.configure("plc", "gives_ids = false")
    assert toy.start().box()["verdict"] == "pass"


def test_a_product_before_the_first_id_does_not_stay_as_the_running_product(toy, connect):
    toy.start().server.http.put("/api/v1/running", json={"product": "trim", "lot": "L1"}).raise_for_status()
    plc = connect()
    plc.write(expected_product=RIBS)
    assert toy.server.get("status")["product"] == "ribs"  # as on a line without ids
    plc.write(part_id=1)
    toy.send_box()
    plc.write(expected_product=0, part_id=2)
    toy.send_box()
    assert [plc.take(), plc.take()] == [(1, REJECT), (2, PASS)]
    toy.stop()
    status = toy.start().server.get("status")
    assert (status["product"], status["lot"]) == ("trim", "L1")


def test_passes_that_a_restart_withheld_are_manual_everywhere(toy, connect):
    toy.start()
    for kind in (Kind.lean, Kind.lean, Kind.lean, Kind.fat):
        toy.box(kind)
    plc = connect()
    assert plc.take("seq", "verdict") == (1, PASS)
    assert plc.read()["verdict"] == PASS  # the kill comes before its acknowledgement
    toy.start()
    plc = connect()
    plc.write(acknowledge=2)
    assert plc.read()["withheld"] == Withheld.earlier_boot
    eventually(lambda: toy.server.get("history/3")["reason_code"] == "withheld")
    assert [plc.take("seq", "verdict"), plc.take("seq", "verdict")] == [(3, MANUAL), (4, REJECT)]
    toy.alarm("Passes that the PLC had to read as manual: 1")
    assert told_everywhere(toy) == ["pass", "pass", "manual", "reject"]
    toy.server.http.put("/api/v1/results/3/decision", json={"verdict": "pass"}).raise_for_status()


def test_a_pass_that_the_disk_made_late_is_never_seen_as_a_pass(toy, connect):
    edit(toy.folder.config, "deadline_ms = 60000", "deadline_ms = 250")
    toy.start()
    with toy.slow_disk():
        first_seen = [toy.box() for _ in range(3)]
    assert {result["reason_code"] for result in first_seen} == {"too_late"}
    assert connect().take("verdict", "withheld") == (MANUAL, Withheld.late)
    assert told_everywhere(toy) == 3 * ["manual"]
    toy.stop()
    assert "3 parts: 0 changed" in toy.inline("replay", toy.folder.path).stderr


def test_an_overrun_is_an_alarm(toy, connect):
    toy.configure("plc", "queue_depth = 1")
    toy.start().box()
    toy.box()
    assert connect().take("seq", "overrun") == (2, 1)
    toy.alarm("never read some results")


def test_ids_that_find_no_box_and_a_run_of_manual_parts_raise_alarms(toy, connect):
    toy.start()
    plc = connect()
    for number in (1, 2, 3):
        plc.write(part_id=number)
    toy.box()
    toy.alarm("Announced ids that expired unused: 2")
    for _ in range(8):
        toy.box()
    assert toy.alarm("8 of the last 9 parts are manual, most of them because")["priority"] == "high"


def test_a_write_from_an_abandoned_connection_replaces_no_newer_id(toy, connect):
    toy.start()
    old, new = connect(), connect()
    old.write(part_id=1)
    assert toy.box()["part_id"] == "1"
    new.write(part_id=3)
    old.write(part_id=2)
    assert toy.box()["verdict"] == "manual"
