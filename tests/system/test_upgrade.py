"""A station of the first release is upgraded by the installer, and taken back."""

import os
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
from contextlib import closing

import pytest

from inline.domain.release import RELEASE
from tests.support import ROOT, Server, bearer, edit, eventually, program
from tests.toy_line.plugins import Kind

FIRST_RELEASE = "3b2a173"

# It makes environments that borrow the tests' libraries, so that pip has only inline itself to install.
PYTHON = f"""#!/bin/sh
"{sys.executable}" -m venv --without-pip "$3"
echo "{sysconfig.get_path("purelib")}" > "$(echo "$3"/lib/python*/site-packages)/borrowed.pth"
printf '#!%s/bin/python\\nfrom pip._internal.cli.main import main\\nraise SystemExit(main())\\n' "$3" > "$3/bin/pip"
chmod +x "$3/bin/pip"
"""

CARELESS_RELEASE = """
import runpy
from tests.toy_line.plugins import ReadTheBox

def apply(self, findings, as_before=ReadTheBox.apply):
    as_before(self, findings)
    findings.doubts.clear()

ReadTheBox.apply = apply
runpy.run_module("inline", run_name="__main__")
"""


def schema(database):
    with closing(sqlite3.connect(database)) as db:
        tables = db.execute("SELECT name, sql FROM sqlite_schema ORDER BY name").fetchall()
        return db.execute("PRAGMA user_version").fetchone(), [
            (name, "".join((sql or "").split())) for name, sql in tables
        ]


def test_a_station_of_the_first_release_is_upgraded_and_taken_back(tmp_path):
    archive = subprocess.run([program("git"), "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("this clone lacks the first release")
    (first := tmp_path / "first").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=first, check=True)
    (python := tmp_path / "python").write_text(PYTHON)
    python.chmod(0o755)
    root, station = tmp_path / "root", tmp_path / "root/var/lib/inline/line1"
    environment = os.environ | {"DESTDIR": str(root), "PYTHON": str(python), "PIP_NO_COMPILE": "0"}
    command = (root / "opt/inline/bin/inline",)

    def install(clone, *arguments, **more):
        return subprocess.run(
            [clone / "deploy/install", *arguments], env=environment | more, capture_output=True, text=True
        )

    def inline(*arguments):
        return subprocess.check_output([*command, *arguments], cwd=tmp_path, text=True).strip()

    def serve(after, token):
        with Server("serve", station, command=command, cwd=tmp_path) as server:
            server.results(2, after=after)
            signs_in = server.http.get("/api/v1/session", headers=bearer(token)).json()["name"] is not None
            results = server.results(1)
            server.process.terminate()
            assert server.process.wait(60) == 0
        return results, signs_in

    assert install(first, "line1", "simulated").returncode == 0
    edit(station / "station.toml", "[simulation]", "[simulation]\nwidth_px = 320\nparts_per_s = 2")
    token = inline("users", station, "--add", "ann", "--role", "engineer", "--token")
    before, _ = serve(0, token)
    first_schema = schema(station / "results.db")

    good_config = (station / "station.toml").read_text()
    shutil.copy(ROOT / "tests/formats/1/line.model", station / "line.model")
    (station / "station.toml").write_text(f'{good_config}\n[[models]]\nname = "a"\nfile = "line.model"\n')
    refused = install(ROOT, "--upgrade")
    assert (refused.returncode, "Nothing was upgraded" in refused.stderr) == (1, True)
    assert "reads no images" in refused.stdout
    assert (schema(station / "results.db"), list((root / "opt/inline-releases").glob("2*"))) == (first_schema, [])

    (station / "station.toml").write_text(good_config)
    upgraded = install(ROOT, "line1", "simulated")
    assert upgraded.returncode == 0, upgraded.stderr
    assert inline("--version") == f"inline {RELEASE}"
    [backup] = root.glob("var/lib/inline-backups/*/line1")
    inline("export", backup)  # which brings it to the new format
    between, signs_in = serve(before[-1]["seq"] + 2, token)
    assert (between[: len(before)], between[-1]["release"], signs_in) == (before, RELEASE, True)
    inline("users", station, "--revoke", "ann")

    assert "installed already" in install(ROOT, "line2", "simulated").stdout
    assert 'name = "line2"' in (station.parent / "line2/station.toml").read_text()
    assert "line2 is missing. Nothing was changed" in install(ROOT, "--back", FORCE="1").stderr
    shutil.rmtree(station.parent / "line2")
    edit(station / "station.toml", "parts_per_s = 2", "parts_per_s = 3")
    asked = install(ROOT, "--back")
    assert (asked.returncode, "-parts_per_s = 3\n+parts_per_s = 2" in asked.stdout) == (1, True)
    gone_back = install(ROOT, "--back", FORCE="1")
    assert gone_back.returncode == 0, gone_back.stderr
    assert schema(station / "results.db") == first_schema
    after, signs_in = serve(between[-1]["seq"], token)
    assert (after[: len(before)], "release" in after[-1], signs_in) == (before, False, False)
    assert not {result["seq"] for result in after} & {result["seq"] for result in between if "release" in result}
    [kept] = station.glob("replaced-*")
    with closing(sqlite3.connect(kept / "results.db")) as db:
        assert db.execute("SELECT max(seq) FROM results").fetchone()[0] >= between[-1]["seq"]
    assert "no earlier release" in install(ROOT, "--back").stderr


def test_a_release_that_would_pass_what_was_stopped_fails_its_trial_on_a_running_station(toy):
    toy.configure("recording", 'keep = "all"')
    toy.start()
    assert [toy.box(kind)["verdict"] for kind in (Kind.lean, Kind.spoiled)] == ["pass", "manual"]
    eventually(lambda: len(list(toy.folder.recordings.rglob("*.tif"))) == 2)
    assert "1 other parts, none changes" in toy.inline("preflight", toy.folder.path).stdout

    command = [sys.executable, "-c", CARELESS_RELEASE, "preflight", toy.folder.path]
    trial = subprocess.run(command, env=toy.environment, capture_output=True, text=True)
    assert (trial.returncode, "part 2 from manual to pass" in trial.stdout) == (1, True)

    for image in toy.folder.recordings.rglob("*.tif"):
        image.write_bytes(image.read_bytes()[:100])
    assert "2 of 2 recorded parts cannot be read" in toy.inline("preflight", toy.folder.path, status=1).stdout
    assert "replay" not in toy.inline("preflight", "--only-open", toy.folder.path).stdout
