"""Ways to run the product as its users do."""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from inline.cli import app
from inline.cli.lines import line_of
from inline.domain.clock import SYSTEM_CLOCK
from inline.domain.result import NewResult, PartLabel
from inline.files.tables import read_table, write_table
from inline.service import Service, running_service
from inline.station.hardware import Hardware

ROOT = Path(__file__).parents[1]
INLINE = (sys.executable, "-m", "inline")


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def in_a_network_of_its_own(*python_arguments):
    """What Python prints in a new network namespace."""
    probe = subprocess.run("unshare -rn ip link add type veth", shell=True, capture_output=True, text=True)
    if probe.returncode:
        pytest.skip(f"no network namespace with a veth pair: {probe.stderr}")
    return subprocess.check_output(["unshare", "-rn", sys.executable, *python_arguments], cwd=ROOT, text=True)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def run(*arguments, status=0, typed=None):
    """Run a command in this process. A user's mistake is raised as UserError."""
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], typed, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments, status=0):
    return [json.loads(line) for line in run(*arguments, "--json", status=status).stdout.splitlines()]


def eventually(condition, timeout_s=60, most_rest_s=0.4, first_rest_s=0.03):
    """It asks less often the longer it waits, or the asking would take the time from what it waits for."""
    started_s = time.monotonic()
    while not (value := condition()):
        waited_s = time.monotonic() - started_s
        assert waited_s < timeout_s, "the condition never came true"
        time.sleep(min(first_rest_s + waited_s / 15, most_rest_s))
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

    def port_of(self, protocol):
        """That of "Modbus TCP" or "OPC UA", or None if the station does not speak it."""
        found = re.search(rf"{protocol} is at \S+ port (\d+)", self.log)
        return found and int(found[1])

    def get(self, route, **query):
        return self.http.get(f"/api/v1/{route}", params=query).raise_for_status().json()

    def results(self, at_least, after=0):
        def enough():
            results = self.get("results", after=after, limit=1000)["results"]
            return len(results) >= at_least and results

        return eventually(enough)


@contextmanager
def running(folder, config=None):
    """A service in this process, on the line that the commands would give it."""
    line = line_of(folder, config or folder.read_config())
    with running_service(line) as service:
        yield RunningLine(service, line.hardware)


@dataclass
class RunningLine:
    service: Service
    hardware: Hardware

    def __post_init__(self):
        self.station, self.results = self.service.station, self.service.store.results

    def grade(self, scene=None):
        """Trigger a simulated line by software, over a scene of the test's or the line's next part."""
        eventually(lambda: not any(fault.device for fault in self.station.status().fault_details))
        if scene:
            self.hardware.line.stage(scene)
        before = self.station.status().latest_seq or 0
        time.sleep(self.station.config.trigger.min_gap_ms / 1000)
        self.station.trigger()
        eventually(lambda: (self.station.status().latest_seq or 0) > before)
        return self.results.get(before + 1)


def a_result(**fields):
    usual = {"time": SYSTEM_CLOCK.stamp(), "source": "test", "origin": "simulated", **dict(PartLabel())}
    usual |= {"verdict": "pass", "reason": "", "reason_code": "within_limits", "label": "lean trim"}
    usual |= {"measurements": {}, "steady": True, "latency_ms": 1, "calibration": None, "models": {}, "limits": "0"}
    return NewResult(**usual | fields)


FILL = """
WITH RECURSIVE n(i) AS (VALUES (0) UNION ALL SELECT i + 1 FROM n WHERE i < :count - 1),
parts AS (
    SELECT strftime('%Y-%m-%dT%H:%M:%fZ', :now - 2.4 * (:count - i), 'unixepoch') AS time,
           'product ' || (i % 5) AS product, 'L' || (i / 12000) AS lot, cast(i AS text) AS part_id
    FROM n
)
INSERT INTO results (time, verdict, product, lot, part_id, json)
SELECT time, 'pass', product, lot, part_id,
       json_set(:result, '$.time', time, '$.label', product, '$.lot', lot, '$.part_id', part_id)
FROM parts
"""


def fill_database(path, count, origin="simulated", **fields):
    """Weighed boxes of five products, one every 2.4 s until now, and a lot for each 12,000."""
    shares = {"meat_pct": 60.1234, "fat_pct": 30.1234, "rind_pct": 9.7532, "unknown_pct": 1.23456}
    measurements = shares | {"foreign_mm2": 12.3456, "fill_height_mm": 81.2345, "volume_l": 12.3456}
    # Not steady, so that the control charts pass over them.
    result = a_result(origin=origin, weight_kg=21.4, measurements=measurements, steady=False, **fields)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(FILL, {"count": count, "now": time.time(), "result": result.model_dump_json()})


def half_of(training, target):
    """A copy of a training folder that lists half of its samples, which trains more quickly."""
    shutil.copytree(training, target)
    table = read_table(target / "samples.csv")
    write_table(target / "samples.csv", table.columns, list(zip(*table.cells.values(), strict=True))[: len(table) // 2])
    return target


def page(name):
    return (ROOT / "docs" / name).read_text()


def code_blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
