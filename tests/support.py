"""Ways to run the product as its users do."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from inline.cli import app
from inline.domain.clock import stamp
from inline.service import running_service

INLINE = (sys.executable, "-m", "inline")


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def run(*arguments, status=0):
    """Run a command in this process. A user's mistake is raised as UserError."""
    result = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments, status=0):
    return [json.loads(line) for line in run(*arguments, "--json", status=status).stdout.splitlines()]


def eventually(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.03)
    return value


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def token_for(folder, role):
    return run("users", folder.path, "--add", role, "--role", role, "--token").stdout.strip()


class Server:
    """A real process that serves a station on a free loopback port."""

    def __init__(self, *arguments, port=0, command=INLINE, **options):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *map(str, arguments), "--port", str(port)], stderr=log, **options
            )

    @property
    def log(self):
        return self._log.read_text()

    def __enter__(self):
        def address():
            assert self.process.poll() is None, self.log
            return re.search(r"running at (https?://\S+:(\d+))/", self.log)

        try:
            match = eventually(address, 240)
        except BaseException:
            self.kill()
            raise
        self.url, self.port = match[1], int(match[2])
        token = re.search(r"token=(\S+)", self.log)  # the demo's
        self.token = token and token[1]
        self.http = httpx.Client(base_url=self.url, timeout=20, trust_env=False, headers=bearer(self.token))
        return self

    def __exit__(self, *error):
        self.http.close()
        self.kill()
        self._folder.cleanup()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, route, **query):
        return self.http.get(f"/api/v1/{route}", params=query).raise_for_status().json()

    def results(self, at_least, after=0):
        def enough():
            results = self.get("results", after=after, limit=1000)["results"]
            return len(results) >= at_least and results

        return eventually(enough)


@contextmanager
def running_station(folder, config):
    with running_service(folder, config) as service:
        yield service.station


def a_result(**fields):
    usual = {"time": stamp(), "origin": "simulated", "verdict": "pass", "reason": "", "reason_code": "within_limits"}
    labels = {"label": "lean trim", "expected_product": None, "lot": None, "part_id": None, "weight_kg": None}
    return usual | labels | {"measurements": {}, "steady": True, "latency_ms": 1, "models": {}} | fields
