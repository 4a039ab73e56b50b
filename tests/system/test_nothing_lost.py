"""Whatever befalls the real process, a trigger has its result or is counted and alarmed, and nothing goes unasked."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import eventually
from tests.toy_line.plugins import Kind


class Receiver(ThreadingHTTPServer):
    """The other end of the webhook."""

    def __init__(self):
        self.status, self.tries, self.taken, self.keys_by_id = 204, 0, [], {}
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), receiver.status
                receiver.taken += [body["alarm"]["cause"]] if status == 204 else []
                receiver.keys_by_id.setdefault(body["alarm"]["id"], set()).add(body["alarm"]["key"])
                receiver.tries += 1
                self.send_response(status)
                self.send_header("Location", "/sign-in")
                self.end_headers()

            def do_GET(self):
                self.send_response(200)
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)

    def has(self, words):
        return any(words in cause for cause in self.taken)


@pytest.fixture
def webhook(toy):
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        toy.configure("alarms", f'webhook = "http://127.0.0.1:{receiver.server_port}/secret"')
        yield receiver
        receiver.shutdown()


def hold_three_boxes(toy):
    for _ in range(3):
        toy.send_box()
    eventually(lambda: "store_failed" in toy.fault_codes() and not toy.server.get("status")["waiting"])


def images(toy):
    return sorted(int(path.stem) for path in toy.folder.recordings.glob("*/captures/[0-9]*.tif"))


def test_a_plug_in_that_misbehaves_costs_only_its_part(toy):
    toy.start()
    kinds = (Kind.with_a_nan_area, Kind.ends_the_process, Kind.with_broken_text, Kind.lean)
    assert [toy.box(kind)["reason_code"] for kind in kinds] == [*3 * ["measuring_failed"], "within_limits"]


@pytest.mark.parametrize("is_restored", [False, True])
def test_a_failing_store_is_an_alarm_and_a_stop_keeps_what_was_held(toy, webhook, is_restored):
    toy.start().box()
    with toy.locked_database():
        hold_three_boxes(toy)
        toy.alarm("results cannot be stored")
        eventually(lambda: webhook.has("results cannot be stored"))
        toy.stop()
    if is_restored:
        toy.inline("backup", toy.folder.path, "-o", toy.place / "backup")
        toy.inline("restore", toy.place / "backup", toy.folder.path)
    for _ in range(2):
        toy.start()
        kept = [(entry["measurements"]["box_number"], entry["verdict"]) for entry in toy.history()]
        assert kept == [(1, "pass"), (2, "manual"), (3, "manual"), (4, "manual")]
        assert toy.server.get("status")["lost_results"] == 0


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_what_a_full_disk_loses_is_counted_and_alarmed(toy, webhook, ending):
    toy.start().box()
    with toy.full_disk():
        hold_three_boxes(toy)
        eventually(lambda: webhook.has("results cannot be stored"))
        toy.server.process.send_signal({"stop": 15, "kill": 9}[ending])
        toy.server.process.wait(60)
    toy.start()
    assert toy.server.get("status")["lost_results"] == 3
    eventually(lambda: webhook.has("3 triggers got no result"))
    assert {len(keys) for keys in webhook.keys_by_id.values()} == {1}
    toy.start().alarm("3 triggers got no result")  # until someone acknowledges it
    assert toy.server.get("status")["lost_results"] == 0


def test_a_post_waits_through_a_redirect_and_a_restart(toy, webhook):
    webhook.status = 302
    toy.start()
    for _ in range(8):
        toy.box(Kind.spoiled)
    eventually(lambda: webhook.tries >= 2)
    assert "secret" not in toy.server.log
    toy.server.kill()
    webhook.status = 204
    toy.start()
    eventually(lambda: webhook.has("was killed"))
    assert "8 of the last 8 parts are manual" in webhook.taken[0]


@pytest.mark.parametrize("restart", [False, True])
def test_a_wrong_clock_deletes_nothing(toy, restart):
    toy.configure("recording", 'keep = "all"\ndelete_results_after_days = 30')
    first = toy.start().box()
    for days_ahead in (400, -400, 0):
        toy.set_clock(days_ahead)
        if restart:
            toy.stop()
            toy.start()
        last = toy.box()
        assert (last["time"][:4] == first["time"][:4]) == (days_ahead == 0)
        time.sleep(1)  # several rounds of deleting
    everything = list(range(1, last["seq"] + 1))
    assert [entry["seq"] for entry in toy.history()] == everything
    eventually(lambda: images(toy) == everything)


def test_what_is_really_old_is_deleted_and_logged(toy):
    toy.configure("recording", 'keep = "all"\ndelete_results_after_days = 30')
    toy.start().box()
    toy.box()
    toy.stop()
    toy.backdate(days=40)
    toy.start().box()
    eventually(lambda: images(toy) == [3] and [entry["seq"] for entry in toy.history()] == [3])
    for what in ("images", "results"):
        eventually(lambda what=what: f"deleted 2 {what}, of parts 1 to 2, as older than 30 days" in toy.server.log)


def test_a_deleted_database_is_noticed_and_rescued(toy):
    toy.start().box()
    with toy.full_disk():
        for path in toy.folder.path.glob("results.db*"):
            path.unlink()
        toy.alarm("results.db has been deleted")
        time.sleep(1)  # for the first try to fail
    assert toy.server.http.get("/api/v1/results.csv").status_code == 503
    toy.send_box()
    eventually(toy.folder.rescued_database.exists)
    toy.stop()
    toy.start().box()
    assert [(entry["seq"], entry["verdict"]) for entry in toy.history()] == [(1, "pass"), (2, "manual"), (3, "pass")]


@pytest.mark.parametrize("journal_too", [False, True])
def test_a_missing_database_does_not_start_again_at_1(toy, journal_too):
    toy.start().box()
    toy.box(Kind.fat)
    toy.stop()
    toy.folder.database.unlink()
    assert "is missing" in toy.inline("export", toy.folder.path, status=1).stderr
    if journal_too:
        toy.folder.journal.unlink()
    assert toy.start(signed_in=False).box()["seq"] == 3
    toy.alarm("results 1 to 2 are missing")


def test_a_reload_without_the_calibration_is_refused(toy):
    before = toy.start().box()
    toy.folder.calibration.unlink()
    assert "station.calibration is missing" in toy.server.http.post("/api/v1/reload").json()["detail"]
    assert toy.box()["calibration"] == before["calibration"]


def test_a_limits_change_that_failed_is_not_in_force_after_a_restart(toy):
    toy.start()
    with toy.locked_database():
        refused = toy.server.http.put("/api/v1/limits", json={"limits": {"trim": {"fat_pct": {"max": 50}}}})
    assert refused.status_code == 503
    assert toy.start().box(Kind.fat)["verdict"] == "reject"


def test_a_model_is_rolled_back_after_a_restart_under_its_old_id(toy):
    old = toy.start().box()["models"]
    toy.train_another_model()
    toy.server.http.post("/api/v1/reload").raise_for_status()
    assert toy.start().box()["models"] != old
    toy.server.http.post("/api/v1/rollback").raise_for_status()
    assert toy.box()["models"] == toy.start().box()["models"] == old


def test_a_product_that_was_refused_grades_no_part(toy):
    toy.start()
    with toy.locked_database(), ThreadPoolExecutor(1) as operator:
        asked = operator.submit(toy.server.http.put, "/api/v1/running", json={"product": "ribs", "lot": "refused"})
        time.sleep(0.7)
        toy.send_box()
        assert asked.result().status_code == 503
    [result] = toy.server.results(1)
    assert (result["expected_product"], result["lot"]) == (None, None)


def test_a_damaged_capture_does_not_end_a_replay_or_look_like_a_change(toy):
    toy.start()
    for _ in range(3):
        toy.box(Kind.fat)
    toy.server.http.post("/api/v1/lab-samples", json={"seq": 1}).raise_for_status()
    toy.stop()
    [damaged] = toy.folder.recordings.glob("*/captures/*2.tif")
    os.truncate(damaged, 100)
    for jobs in (1, 2):
        said = toy.inline("replay", toy.folder.path, "--jobs", jobs, status=2).stderr
        assert "Part 2 cannot be replayed" in said
        assert "2 parts: 0 changed, 0 in their verdict. 1 more could not be read." in said
    (looser := toy.place / "looser.toml").write_text("[limits.trim]\nfat_pct = { max = 50 }")
    assert "2 in their verdict" in toy.inline("replay", toy.folder.path, "--limits", looser, status=1).stderr
    toy.inline("replay", toy.folder.path, "--limits", toy.place / "missing.toml", status=2)
    damaged.unlink()
    assert "The images of 1 more have been deleted." in toy.inline("replay", toy.folder.path).stderr
    assert "Added 2 parts" in toy.inline("collect", toy.folder.path, "-o", toy.place / "collected").stdout
