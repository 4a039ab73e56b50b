"""A correction in the real process, and a lot's record from the PLC to its report.

The toy's `box_number` stands for the station's raw value, since it differs from box to box.
"""

import csv
import io
import json
import re
from collections import Counter

import numpy as np
import pytest

from tests.support import bearer, eventually
from tests.toy_line.line import MANUAL, PASS, REJECT
from tests.toy_line.plugins import Kind

OF_THE_NUMBER = {"product": "trim", "name": "box_number"}


def send_to_the_laboratory(toy, name):
    """It finds twice the station's value, and 5 more."""
    http, errors = toy.server.http, np.random.default_rng(0).normal(0, 0.3, 12)
    for error in errors:
        result = toy.box()
        sample = http.post("/api/v1/lab-samples", json={"seq": result["seq"]}).json()["id"]
        values = {name: 2 * result["measurements"]["box_number"] + 5 + error}
        http.put(f"/api/v1/lab-samples/{sample}", json={"values": values}).raise_for_status()


def test_a_correction_is_versioned_keeps_the_raw_value_and_is_tied_to_its_model(toy):
    http = toy.start().server.http
    send_to_the_laboratory(toy, "box_number")
    proposal = toy.server.get("correction", **OF_THE_NUMBER)
    line = proposal["correction"]
    assert proposal["is_warranted"]
    assert (line["slope"], line["offset"]) == pytest.approx((2, 5), rel=0.1)
    assert toy.server.get("correction", product="ribs", name="box_number")["correction"] is None
    assert http.put("/api/v1/correction", params=OF_THE_NUMBER, json=line | {"scatter": 0.01}).status_code == 409
    http.put("/api/v1/correction", params=OF_THE_NUMBER, json=line).raise_for_status()

    # Limits that do not mention it keep it. Boxes 13 to 15 are truly 31, 33 and 35.
    http.put("/api/v1/limits", json={"limits": {"trim": {"box_number": {"max": 33}}}}).raise_for_status()
    results = [toy.box() for _ in range(3)]
    assert [result["reason_code"] for result in results] == ["within_limits", "too_close_to_limit", "out_of_limits"]
    values = results[0]["measurements"]
    assert (values["box_number_raw"], values["box_number_low"] < 31 < values["box_number_high"]) == (13, True)
    assert " 0 changed" in toy.inline("replay", toy.folder.path).stderr

    toy.stop()
    toy.train_another_model()
    http = toy.start().server.http
    toy.alarm("made for another model")
    assert toy.box()["reason_code"] == "outdated_correction"
    assert http.put("/api/v1/correction", params=OF_THE_NUMBER, json=line).status_code == 409
    again = json.loads(
        toy.inline("correct", toy.folder.path, "Box number", "--product", "Trim", "--apply", "--json").stdout
    )
    assert again["correction"] == line | {"model": toy.server.get("status")["models"]["toy"]}
    http.post("/api/v1/reload").raise_for_status()
    assert toy.box()["measurements"]["box_number"] == pytest.approx(2 * 17 + 5, abs=1)
    http.delete("/api/v1/correction", params=OF_THE_NUMBER).raise_for_status()
    assert toy.box()["measurements"] == {"box_number": 18, "fat_pct": 10}
    http.post("/api/v1/rollback").raise_for_status()
    assert toy.box()["measurements"]["box_number_raw"] == 19


def test_one_part_gives_no_mean_of_the_heap_that_it_came_from(toy):
    toy.start()
    send_to_the_laboratory(toy, "lean_pct")
    lean = {"product": "trim", "name": "lean_pct"}
    line = toy.server.get("correction", **lean, source="box_number")["correction"]
    toy.server.http.put("/api/v1/correction", params=lean, json=line).raise_for_status()
    toy.server.http.put("/api/v1/running", json={"lot": "L1"}).raise_for_status()
    for has_a_mean in (False, True):
        toy.box()
        [totals] = toy.server.get("yield", by="lot", lot="L1")["totals"]
        assert (bool(totals.get("passed_lean_pct")), bool(totals.get("sampled_lean_pct"))) == (True, has_a_mean)


def test_a_lot_s_report_export_totals_and_the_plc_s_log_agree_to_the_box(toy, connect):
    toy.start()
    http, plc = toy.server.http, connect()
    send_to_the_laboratory(toy, "lean_pct")
    lean = {"product": "trim", "name": "lean_pct"}
    line = toy.server.get("correction", **lean, source="box_number")["correction"]
    http.put("/api/v1/correction", params=lean, json=line).raise_for_status()
    for _ in range(12):
        plc.take()

    http.put("/api/v1/running", json={"lot": "Løt 7"}).raise_for_status()
    told = {}
    for part_id, kind in enumerate(4 * [Kind.lean, Kind.fat, Kind.lean, Kind.spoiled, Kind.lean], 101):
        plc.write(weight_g=10_000 + 100 * part_id, part_id=part_id)
        toy.send_box(kind)
        seq, verdict = plc.take("seq", "verdict")
        told[seq] = {PASS: "pass", REJECT: "reject", MANUAL: "manual"}[verdict]
    counts = Counter(told.values())
    assert min(counts[verdict] for verdict in ("pass", "reject", "manual")) > 0
    first, *_, last = told
    http.post("/api/v1/holds", json={"first_seq": first, "reason": "a cut glove"}).raise_for_status()

    rows = list(csv.DictReader(io.StringIO(http.get("/api/v1/results.csv?lot=LØT 7").text.lstrip("\ufeff"))))
    assert {int(row["seq"]): row["verdict"] for row in rows} == told
    assert [int(row["seq"]) for row in rows if row["on_hold"]] == [first]
    [totals] = toy.server.get("yield", by="lot", lot="løt 7")["totals"]
    assert {verdict: totals[verdict] for verdict in counts} == counts
    passed = np.array(
        [[row["weight_kg"], row["lean_pct"], row["lean_pct_high"]] for row in rows if row["verdict"] == "pass"], float
    )
    assert totals["passed_lean_pct"] == pytest.approx(np.average(passed[:, 1], weights=passed[:, 0]), abs=0.001)
    assert 0 < totals["passed_lean_pct_high"] - totals["passed_lean_pct"] < np.mean(passed[:, 2] - passed[:, 1])

    assert totals["sampled_lean_pct_boxes"] == counts["pass"] + counts["reject"]

    eventually(lambda: len(list(toy.folder.pictures.glob("*/*.jpg"))) == last)
    page = http.get("/api/v1/report.html", params={"lot": "Løt 7"}).raise_for_status().text
    outcomes, means, not_passed = (
        re.search(f'"{name}">.*?</table>', page, re.DOTALL)[0] for name in ("Outcomes", "Means", "Not passed")
    )
    of_all = [int(cell) for cell in re.findall(r"<td>(\d+)", outcomes.split("All</th>")[1])]
    assert of_all == [len(told), counts["pass"], 0, counts["reject"], 0, counts["manual"], 0, totals["on_hold"]]
    listed = {int(seq): verdict for seq, verdict in re.findall(r'alt="Part (\d+)".*?<b>(\w+)', not_passed, re.DOTALL)}
    assert listed == {seq: verdict for seq, verdict in told.items() if verdict != "pass"}
    assert f"{totals['passed_lean_pct_low']:.2f} to {totals['passed_lean_pct_high']:.2f}" in means
    assert http.get("/api/v1/report.html?lot=L8").status_code == 409
    assert http.get("/api/v1/report.html?lot=L8", headers=bearer("made up")).status_code == 401
