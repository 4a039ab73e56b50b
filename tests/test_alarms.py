import json
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest

from drivers.camera import Frame
from drivers.capture import Capture
from drivers.simulated.boxes import box_scene
from inline.config.plant import DriftConfig
from inline.connect.webhook import Webhook
from inline.grading.inspection import inspect_capture
from inline.monitoring.alarms import Alarms, Cause
from inline.monitoring.instrument_drift import InstrumentWatch
from inline.monitoring.product_drift import Drift
from inline.service import running_service
from inline.station.setup_checks import load_setup
from inline.store.changes import latest_changes
from inline.store.results import Results
from tests.support import a_result, edit, eventually, program

FOG = {"fog": Cause("instrument", "medium", "Fog", "Wipe.")}


def states(alarms):
    return [alarm["state"] for alarm in alarms.current()]


def test_the_life_cycle_of_an_alarm(database):
    told = []
    alarms = Alarms(database, 0, told.append)
    alarms.update(FOG)
    alarms.update({})
    assert states(alarms) == ["returned"]
    alarms.update(FOG)
    alarms.acknowledge(1, "ann")
    alarms = Alarms(database, 0, told.append)  # a restart
    assert states(alarms) == ["acknowledged"]
    alarms.shelve(1, 0.003, "bo")
    assert states(alarms) == ["shelved"]
    eventually(lambda: states(alarms) == ["acknowledged"])
    alarms.update({})
    assert (states(alarms), alarms.latest(9)[0]["acknowledged_by"]) == ([], "ann")
    assert [each["state"] for each in told[:4]] == ["unacknowledged", "returned", "unacknowledged", "acknowledged"]
    assert [(each["who"], each["new"]) for each in latest_changes(database, 9)] == [
        ("bo", "shelved"),
        ("ann", "acknowledged"),
    ]


def test_a_chattering_cause_is_one_alarm(database):
    told = []
    alarms = Alarms(database, 60, told.append)
    for causes in 20 * [FOG, {}]:
        alarms.update(causes)
    assert len(told) == 1


def test_the_webhook_tries_again():
    bodies = []

    class Flaky(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if len(bodies) == 1 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Flaky) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        Webhook(f"http://127.0.0.1:{server.server_port}/", {"station": "A"}).send({"id": 1})
        eventually(lambda: len(bodies) == 2)
        server.shutdown()
    assert bodies[1] == {"station": "A", "alarm": {"id": 1}}


def test_charts_survive_a_restart_and_ignore_an_unsteady_instrument(database):
    rng, config = np.random.default_rng(0), DriftConfig(baseline_parts=400)

    def run(count, mean, **fields):
        fats = rng.normal(mean, 2, count)
        Results(database).add(
            [a_result(measurements={"fat_pct": fat, "meat_pct": 100 - fat}, **fields) for fat in fats]
        )
        drift = Drift(database, config)
        drift.follow()
        return drift

    assert run(450, 12).describe()["lean trim"]["bands"]["fat_pct"][1] == pytest.approx(12, abs=0.3)
    assert not run(50, 20, steady=False).causes()
    drift = [run(1, 15) for _ in range(25)][-1]  # a restart after every box
    assert "fat_pct up" in drift.causes()["drift lean trim"].cause
    drift.set_baseline("lean trim", None, None, "eve")
    assert not run(10, 15).causes()


@pytest.mark.parametrize(
    ("spoil", "key", "trusted"),
    [
        (lambda frames: frames, None, True),
        (lambda frames: frames * 0.8, "light", False),
        (lambda frames: [cv2.GaussianBlur(frames[0], (0, 0), 2.5), *frames[1:]], "focus", None),
        (lambda frames: [np.roll(frames[0], 2, axis=0), *frames[1:]], "alignment", True),
    ],
)
def test_the_instrument_watch_names_what_is_wrong(folder, database, boxes, spoil, key, trusted):
    config = folder.read_config()
    setup = load_setup(folder, config)
    watch = InstrumentWatch(database, config, setup.calibration)
    for frames in [*10 * boxes, *(np.asarray(spoil(each), np.uint8) for each in 5 * boxes)]:
        capture = Capture(tuple(map(Frame, frames)), 0, 0)
        steady, distrust = watch.see(capture, inspect_capture(capture, setup, config.wavelengths_nm))
    assert steady == (key is None)
    assert key in watch.causes() if key else not watch.causes()
    assert trusted in (None, distrust is None)


@pytest.fixture(scope="module")
def boxes(array):
    rng = np.random.default_rng(2)
    products = ("lean trim", "ribs", "leg bones")
    return [array.shoot(box_scene(rng, product, None, rng.uniform(20, 140)), rng) for product in products]


def test_fatter_meat_and_a_fading_led_each_raise_their_own_alarm(serve, folder):
    edit(folder.config, "[instrument]", "[instrument]\nmax_idle_s = 1000")
    # A belt that outruns the drawing repeats boxes, so the charts would see what the machine's speed gives them.
    edit(folder.config, 'source = "line"', 'source = "software"\nwindow_ms = 40\nmin_gap_ms = 80')
    server = serve("demo", "--dir", folder.path)

    def raised():
        return {
            alarm["kind"]: alarm["cause"] for alarm in server.get("alarms")["alarms"] if alarm["state"] != "returned"
        }

    def run_boxes_until(kind, words, most):
        for _ in range(most):
            if words in raised().get(kind, ""):
                break
            latest = server.get("status")["latest_seq"] or 0
            server.http.post("/api/v1/trigger").raise_for_status()
            server.results(1, after=latest)
        eventually(lambda: words in raised().get(kind, ""))

    server.http.patch("/api/v1/simulation", json={"fatter_meat": True}).raise_for_status()
    run_boxes_until("product", "fat_pct up", most=150)
    assert list(raised()) == ["product"]

    server.http.patch("/api/v1/simulation", json={"faded_led": True, "fatter_meat": False})
    run_boxes_until("instrument", "The 640 nm band is 10 % darker", most=20)
    latest = server.get("results/latest")
    assert (latest["reason_code"], latest["steady"]) == ("instrument_drift", False)  # so no chart sees it

    metrics = server.http.get("/metrics").text
    assert 'inline_active_alarms{kind="instrument",priority="high"} 1.0' in metrics
    subprocess.run([program("promtool"), "check", "metrics"], input=metrics, text=True, check=True)
    rules = Path(__file__).parents[1] / "deploy" / "prometheus-rules.yml"
    subprocess.run([program("promtool"), "check", "rules", rules], check=True)
    assert all(name in metrics for name in re.findall(r"inline_\w+", rules.read_text()))


def test_a_running_belt_without_triggers_is_an_alarm(folder):
    config = folder.read_config().changed(trigger={"source": "software"}, instrument={"max_idle_s": 0.3})
    with running_service(folder, config) as service:
        time.sleep(0.8)
        assert not service.supervisor.alarms.current()
        service.supervisor.set_belt(True)
        assert "nothing has triggered" in eventually(service.supervisor.alarms.current)[0]["cause"]
