"""Alarms and metrics of the real process."""

import re
import subprocess

from tests.support import ROOT, edit, eventually, program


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
    rules = ROOT / "deploy" / "prometheus-rules.yml"
    subprocess.run([program("promtool"), "check", "rules", rules], check=True)
    assert all(name in metrics for name in re.findall(r"inline_\w+", rules.read_text()))
