"""The real process, over HTTP."""

import os
import ssl
import subprocess
import sys
from pathlib import Path

import httpx

from inline.files.bundles import read_calibration, read_model
from tests.support import INLINE, ROOT, edit, program, run


def test_the_api(serve, folder):
    server = serve("serve", folder.path)
    first, second, *_ = server.results(3)
    assert (first["seq"], second["seq"], first["origin"]) == (1, 2, "simulated")
    assert first["calibration"] == read_calibration(folder.calibration).id
    assert first["models"] == {"meat": read_model(folder.path / "models" / "meat.model").id}
    assert server.get(f"limits/{first['limits']}")["limits"]["lean trim"]["fat_pct"] == {"max": 17}
    assert server.get("results", after=1, limit=1) == {"results": [second]}
    assert server.get("results/2") == second
    assert server.get("results/latest")["seq"] >= 3
    assert server.get("status")["state"] == "operational"
    assert server.http.get("/readyz").status_code == server.http.get("/healthz").status_code == 200
    assert 'inline_parts_total{reason_code="within_limits",verdict="pass"}' in server.http.get("/metrics").text
    for route, status in (("results/99999", 404), ("results?after=x", 422), (f"results/{10**30}", 422)):
        reply = server.http.get(f"/api/v1/{route}")
        assert (reply.headers["content-type"], reply.json()["status"]) == ("application/problem+json", status)

    second_process = subprocess.run([*INLINE, "serve", folder.path, "--port", "0"], capture_output=True, text=True)
    assert "Another process" in second_process.stderr
    server.process.terminate()
    assert server.process.wait(20) == 0


def test_every_result_shown_survives_a_kill(serve, folder):
    server = serve("demo", "--dir", folder.path, "--rate", 8)
    shown = server.results(10)
    server.kill()
    kept = serve("demo", "--dir", folder.path).results(len(shown) + 2)
    assert kept[: len(shown)] == shown
    assert [result["seq"] for result in kept] == list(range(1, len(kept) + 1))


def test_a_new_station_runs_and_passes_nothing(serve, tmp_path):
    run("init", tmp_path)
    edit(tmp_path / "station.toml", "[simulation]", "[simulation]\nwidth_px = 320")
    server = serve("serve", tmp_path)
    assert server.results(1)[0]["reason_code"] == "not_calibrated"
    assert server.http.get("/readyz").status_code == 503


def test_an_installed_wheel_runs_the_demo_outside_the_checkout(serve, folder, tmp_path):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*install, ROOT], check=True)
    where = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    code = "import inline, models.core.recipe as r; print(inline.__file__, *r.built_in_recipes())"
    found = subprocess.check_output([sys.executable, "-c", code], text=True, **where)
    assert found.startswith(str(tmp_path / "site"))
    assert " meat" in found
    server = serve("demo", "--dir", folder.path, **where)
    assert server.results(1)[0]["label"]
    assert server.http.get("/").status_code == 200


def test_tls_and_the_demos_link(serve, folder):
    options = "req -x509 -newkey rsa:2048 -nodes -keyout k -out c -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl"), *options.split()], cwd=folder.path, check=True, capture_output=True)
    edit(folder.config, "[web]", '[web]\ncertificate = "c"\nkey = "k"')
    server = serve("demo", "--dir", folder.path)
    with httpx.Client(verify=ssl.create_default_context(cafile=folder.path / "c"), trust_env=False) as http:
        assert "secure" in http.get(server.log.split()[-1]).headers["set-cookie"].lower()
        assert http.get(f"{server.url}/api/v1/session").json() == {"name": "demo", "role": "engineer"}


def test_schemathesis_finds_no_server_error(serve, folder, tmp_path):
    server = serve("demo", "--dir", folder.path, "--rate", 0.1)
    server.results(1)
    options = "--checks not_a_server_error --phases examples,fuzzing --max-examples 7 --seed 1 --no-color"
    options += " --request-timeout 120"  # an export gives way to all else on the machine
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", *options.split()]
    done = subprocess.run([*command, "-H", f"Authorization: Bearer {server.token}"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()[-5000:] + server.log[-3000:]
