"""The real process under faults: it loses and changes no visible result, and passes no part wrongly."""

import os
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from inline.errors import UserError
from tests.support import INLINE, ROOT, Server, edit, eventually, program, run

DEPLOY = ROOT / "deploy"


def quick(folder):
    edit(folder.config, "[simulation]", "[simulation]\ndistinct_parts = 3\nflawed_share = 0")
    return "demo", "--dir", folder.path, "--rate", 8


def everything(server):
    results = []
    while page := server.get("results", after=results[-1]["seq"] if results else 0, limit=1000)["results"]:
        results += page
        if len(page) < 1000:
            break
    return results


def kill_at_random(folder, kills):
    rng, arguments, shown = np.random.default_rng(0), quick(folder), []
    for _ in range(kills + 1):
        with Server(*arguments) as server:
            assert everything(server)[: len(shown)] == shown
            server.results(1, after=len(shown))
            time.sleep(rng.uniform(0, 0.5))
            shown = everything(server)
    assert [result["seq"] for result in shown] == list(range(1, len(shown) + 1))
    return len(shown)


def test_kills_at_random_moments(folder):
    kill_at_random(folder, 5)


def test_a_full_disk_a_locked_database_and_a_stalled_client(serve, folder):
    server = serve(*quick(folder))
    shown = server.results(3)

    def store_fails():
        return any("cannot be stored" in fault for fault in server.get("status")["faults"])

    def check_outage(mend):
        eventually(store_fails)
        last = server.get("results/latest")
        time.sleep(0.6)
        assert (server.get("results/latest"), server.get("status")["state"]) == (last, "error")
        mend()
        held = server.results(2, after=last["seq"])[:2]
        assert {result["verdict"] for result in held} == {"manual"}
        eventually(lambda: server.get("results/latest")["verdict"] != "manual")

    # The kernel refuses every write to a file, as on a full disk.
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    check_outage(lambda: resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2))
    with closing(sqlite3.connect(folder.database, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        check_outage(other.rollback)

    with socket.create_connection(("127.0.0.1", server.port)) as stalled:
        stalled.sendall(b"POST /api/v1/parts HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
        server.results(5, after=server.get("status")["latest_seq"])
    results = everything(server)
    assert results[: len(shown)] == shown
    times_s = [datetime.fromisoformat(result["time"]).timestamp() for result in results[5:]]
    assert np.diff(times_s).max() < 0.9  # the triggers of both outages are all there


def test_a_clock_that_steps_back(serve, folder, tmp_path):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None) or pytest.skip("no libfaketime")
    (clock := tmp_path / "clock").write_text("+0")
    fake = {"FAKETIME_TIMESTAMP_FILE": clock, "FAKETIME_CACHE_DURATION": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
    server = serve(*quick(folder), env=os.environ | fake | {"LD_PRELOAD": library, "FAKETIME_FORCE_MONOTONIC_FIX": "0"})
    shown = server.results(3)
    clock.write_text("-2h")
    eventually(
        lambda: (latest := server.get("results/latest"))["time"] < shown[0]["time"] and latest["verdict"] != "manual"
    )
    assert everything(server)[: len(shown)] == shown


def test_changes_take_effect_while_running_and_a_corrupt_model_does_not(serve, folder):
    server, model = serve(*quick(folder)), folder.path / "models" / "meat.model"
    before, limits = server.results(1)[0], server.get("limits")
    limits["limits"] = {name: {"fat_pct": {"max": 0}} for name in limits["limits"]}
    server.http.put("/api/v1/limits", json=limits).raise_for_status()
    eventually(lambda: server.get("results/latest")["reason"].endswith("is above 0"))
    assert folder.read_config().limits["ribs"].ranges["fat_pct"].max == 0
    assert "# One measuring station" in folder.config.read_text()
    change = server.get("changes")["changes"][0]
    assert (change["who"], change["old"]["limits"]["lean trim"]["fat_pct"]) == ("demo", {"max": 17})
    assert server.http.put("/api/v1/limits", json={"limits": {"ribs": {"fatt": {"max": 1}}}}).status_code == 409

    server.http.post("/api/v1/rollback").raise_for_status()
    eventually(lambda: server.get("results/latest")["limits"] == before["limits"])
    edit(folder.config, "max = 17", "max = 18")
    server.process.send_signal(signal.SIGHUP)
    eventually(lambda: server.get("limits")["limits"]["lean trim"]["fat_pct"]["max"] == 18)

    model.write_bytes(model.read_bytes()[:-1] + b"\xff")
    assert "damaged" in server.http.post("/api/v1/reload").json()["detail"]
    assert server.results(1, after=server.get("status")["latest_seq"])[0]["models"] == before["models"]
    server.kill()
    refused = subprocess.run([*INLINE, "serve", folder.path, "--port", "0"], capture_output=True, text=True)
    assert (refused.returncode, "meat.model is truncated, damaged" in refused.stderr) == (1, True)


def test_a_backup_of_a_running_station_is_restored_whole(serve, folder, tmp_path):
    server = serve(*quick(folder))
    shown = server.results(5)
    run("backup", folder.path, "-o", tmp_path / "copy")
    lost = server.results(3, after=server.get("status")["latest_seq"])[-1]
    server.kill()
    shutil.rmtree(folder.path)
    restored = serve("serve", (tmp_path / "copy").rename(folder.path))
    new = restored.results(1, after=lost["seq"])[0]
    assert everything(restored)[: len(shown)] == shown
    assert new["seq"] > 10**8  # no number that was ever published comes again
    assert new["models"] == shown[0]["models"]


HANGING_DRIVER = """
import pathlib, time
from inline.plugins import CameraInfo

class Camera:
    def __init__(self, settings): self.serial = settings.serial
    def open(self): return CameraInfo(self.serial, "test", 1000, 0, (0, 0, 640, 480), "Mono8", 255)
    def trigger(self): pass
    def close(self): pass
    def grab(self, timeout_s): time.sleep(999 if pathlib.Path("hang").exists() else timeout_s)
"""


def test_the_watchdog_is_fed_on_an_idle_belt_and_not_when_a_driver_hangs(serve, folder, tmp_path):
    (tmp_path / "hanging.py").write_text(HANGING_DRIVER)
    (info := tmp_path / "hanging-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: hanging\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[inline.cameras]\nhanging = hanging:Camera\n")

    def plug_in(document):
        document["cameras"]["driver"], document["lights"]["driver"] = "hanging", "none"
        for number, band in enumerate(document["bands"]):
            band["serial"] = str(number)

    folder.edit_config(plug_in)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := f"\0inline-test-{os.getpid()}")
        systemd.setblocking(False)

        def heard(after_s):
            time.sleep(after_s)
            messages = set()
            with suppress(BlockingIOError):
                while True:
                    messages.add(systemd.recv(99).decode())
            return messages

        server = serve("serve", folder.path, cwd=tmp_path, env=os.environ | {"NOTIFY_SOCKET": f"@{address[1:]}"})
        assert "READY=1" in heard(0.2)
        assert heard(1.5) == {"WATCHDOG=1"}
        (tmp_path / "hang").touch()
        eventually(lambda: "does not respond" in str(server.get("status")["faults"]))
        heard(0.3)
        assert heard(1.5) == set()
        assert server.get("status")["state"] == "error"


def test_the_unit_is_valid_and_hardened(tmp_path):
    unit = tmp_path / "inline@line1.service"
    unit.write_text((DEPLOY / "inline@.service").read_text().replace("/opt/inline/bin/inline", INLINE[0]))
    subprocess.run([program("systemd-analyze"), "verify", unit], check=True)
    scoring = [program("systemd-analyze"), "security", "--offline=true", "--threshold=30", unit]
    print(subprocess.run(scoring, check=True, capture_output=True, text=True).stdout.splitlines()[-1])


def test_a_database_of_a_later_release_is_refused_untouched(folder):
    with closing(sqlite3.connect(folder.database)) as db:
        db.execute("PRAGMA user_version = 99")
    before = folder.database.read_bytes()
    with pytest.raises(UserError, match="later release"):
        run("export", folder.path)
    assert folder.database.read_bytes() == before
