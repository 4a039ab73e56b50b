"""The toy station as a real process, with the belt that feeds it and the troubles that can befall it."""

import os
import resource
import shutil
import socket
import sqlite3
import struct
import subprocess
import time
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from pymodbus.client import ModbusTcpClient

from calibration.calibration import Calibration
from calibration.geometry import Geometry, Grid
from calibration.lens import Lens
from calibration.references import fit_references
from inline.config.folder import StationFolder
from inline.connect.plc.fields import FIRST_INPUT, OUTPUTS, Inputs
from inline.files.bundles import write_calibration
from inline.files.images import Image, write_image
from tests.support import INLINE, ROOT, Server, bearer, edit, eventually, program, run
from tests.toy_line.plugins import PULSE, SIDE_PX, WHITE_COUNTS, Kind, picture

PASS, REJECT, MANUAL = 1, 2, 3
TRIM, RIBS = 1, 2

ENTRY_POINTS = """
[inline.cameras]
socket = tests.toy_line.plugins:SocketCamera
[inline.steps]
read_the_box = tests.toy_line.plugins:ReadTheBox
"""
STATION_TOML = """
name = "Toy line"
deadline_ms = 60000

[cameras]
driver = "socket"
serial = "SERIAL"

[[bands]]
wavelength_nm = 600

[trigger]
window_ms = 0.01
min_gap_ms = 0.02

[parts]
earliest_ms = 60000

[[models]]
name = "toy"
file = "toy.model"

[limits.trim]
fat_pct = { max = 20 }

[limits.ribs]
measure_only = true

[recording]

[alarms]

[web]

[plc]
products = { trim = 1, ribs = 2 }
measurements = { box_number = { slot = 1, scale = 1 } }

[plc.modbus]
port = 0
"""


def build_kit(kit):
    """What all toy lines share: the installed plug-ins, a trained station, and the library that causes troubles."""
    (info := kit / "toy-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    source = Path(__file__).with_name("troubles.c")
    subprocess.run([program("gcc"), "-shared", "-fPIC", "-o", kit / "troubles.so", source], check=True)

    lens = Lens(SIDE_PX / 2, SIDE_PX / 2, SIDE_PX, 0.0)
    grid = Grid(0, 0, 1, SIDE_PX, SIDE_PX)
    geometry = Geometry((SIDE_PX, SIDE_PX), (lens,), (0.0,), np.eye(3)[None, None], grid)
    white = np.full((1, SIDE_PX, SIDE_PX), WHITE_COUNTS, np.uint8)
    calibration = Calibration(geometry, fit_references({0: [white]}, [np.zeros_like(white)]))
    write_calibration(kit / "station" / "station.calibration", calibration)

    for number in range(3):
        cube = np.float32(picture(number, Kind.lean)[None] / WHITE_COUNTS)
        write_image(kit / "data" / f"{number}.tif", Image(cube, (600,), 1.0))
    (kit / "toy.toml").write_text('name = "toy"\n[[steps]]\nstep = "read_the_box"\n')
    training = ["train", kit / "toy.toml", kit / "data", "-o", kit / "station" / "toy.model"]
    subprocess.run([*INLINE, *training], env=_with_plugins(kit), check=True, capture_output=True)
    return kit


def _with_plugins(kit):
    return os.environ | {"PYTHONPATH": f"{kit}:{ROOT}"}


class ToyLine:
    def __init__(self, kit, place):
        self._kit, self.place, self.environment = kit, place, _with_plugins(kit)
        self.folder = StationFolder(shutil.copytree(kit / "station", place / "station"))
        self._serial = f"inline-toy-{uuid.uuid4().hex}"
        self.folder.config.write_text(STATION_TOML.replace("SERIAL", self._serial))
        self._photo_eye = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._photo_eye.bind("")
        self._photo_eye.setblocking(False)
        self._troubles = np.memmap(place / "troubles", [("sync_ms", "i8"), ("clock_ahead_s", "i8")], "w+", shape=1)
        self.server = self.token = None
        self.taken = []  # the numbers of the boxes whose pulse the camera took
        self._boxes = 0

    def configure(self, table, keys):
        edit(self.folder.config, f"[{table}]\n", f"[{table}]\n{keys}\n")

    def add_table(self, text):
        self.folder.config.write_text(f"{self.folder.config.read_text()}\n{text}\n")

    def inline(self, *arguments, status=0):
        command = [*INLINE, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert status in (None, done.returncode), done.stderr
        return done

    def train_another_model(self):
        (recipe := self.place / "other.toml").write_text((self._kit / "toy.toml").read_text().replace("toy", "other"))
        self.inline("train", recipe, self._kit / "data", "-o", self.folder.path / "toy.model")

    def token_for(self, name, role):
        return run("users", self.folder.path, "--add", name, "--role", role, "--token").stdout.strip()

    def start(self, signed_in=True, **options):
        environment = self.environment | {"LD_PRELOAD": self._kit / "troubles.so", "TROUBLES": self.place / "troubles"}
        self.close_server()
        if signed_in and not self.token:
            self.token = self.token_for("ann", "engineer")
        self.server = Server("serve", self.folder.path, env=environment, **options).__enter__()
        self.server.http.headers.update(bearer(self.token if signed_in else None))
        self.modbus_port, self.opcua_port = self.server.port_of("Modbus TCP"), self.server.port_of("OPC UA")
        eventually(lambda: "connecting" not in self.fault_codes())
        return self

    def stop(self):
        self.server.process.terminate()
        assert self.server.process.wait(60) == 0

    def close_server(self):
        if self.server:
            self.server.__exit__()

    def close(self):
        self.close_server()
        self._photo_eye.close()

    # The belt

    def pulse(self, number, kind=Kind.lean):
        """A box passes the photo-eye, whether or not the station is there."""
        with suppress(ConnectionRefusedError, BlockingIOError):
            self._photo_eye.sendto(PULSE.pack(number, kind, time.monotonic()), f"\0{self._serial}")
        self.collect_answers()

    def collect_answers(self):
        with suppress(BlockingIOError):
            while True:
                self.taken.append(PULSE.unpack(self._photo_eye.recv(PULSE.size))[0])
        return self.taken

    def send_box(self, kind=Kind.lean):
        """Returns its number, once the camera has taken it."""
        self._boxes += 1
        self.pulse(self._boxes, kind)
        eventually(lambda: self._boxes in self.collect_answers())
        return self._boxes

    def box(self, kind=Kind.lean):
        """Returns its result."""
        before = self.server.get("status")["latest_seq"] or 0
        self.send_box(kind)
        return self.server.results(1, after=before)[0]

    # What the station says

    def fault_codes(self):
        return [fault["code"] for fault in self.server.get("status")["fault_details"]]

    def alarm(self, words):
        """Waits for an open alarm with these words in its cause."""
        return eventually(
            lambda: next((alarm for alarm in self.server.get("alarms")["alarms"] if words in alarm["cause"]), None)
        )

    def history(self):
        """Oldest first."""
        entries = []
        while page := self.server.get("history", limit=1000, before=entries[-1]["seq"] if entries else 2**62)[
            "results"
        ]:
            entries += page
        return entries[::-1]

    # Troubles

    def set_clock(self, days_ahead):
        self._troubles["clock_ahead_s"] = days_ahead * 24 * 3600

    def backdate(self, days):
        """Make all that a stopped station has stored older."""
        with closing(sqlite3.connect(self.folder.database)) as db, db:
            db.execute("UPDATE results SET time = strftime('%Y-%m-%dT%H:%M:%fZ', time, ?)", (f"-{days} days",))
        for path in self.folder.recordings.rglob("*.tif"):
            os.utime(path, 2 * (time.time() - days * 24 * 3600,))

    @contextmanager
    def slow_disk(self):
        self._troubles["sync_ms"] = 300
        yield
        self._troubles["sync_ms"] = 0

    @contextmanager
    def full_disk(self):
        """The kernel refuses every write to a file."""
        process = self.server.process
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        yield
        if process.poll() is None:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    @contextmanager
    def locked_database(self):
        with closing(sqlite3.connect(self.folder.database, 30, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield


def _fields(words):
    values = struct.unpack(f">{len(OUTPUTS)}i", struct.pack(f">{len(words)}H", *words))
    return dict(zip(OUTPUTS, values, strict=True))


class Plc:
    """A Modbus client of a toy line."""

    def __init__(self, port):
        self._client = ModbusTcpClient("127.0.0.1", port=port, timeout=30, retries=0)

    def close(self):
        self._client.close()

    def read(self):
        return _fields(self._client.read_holding_registers(0, count=2 * len(OUTPUTS)).registers)

    def exchange(self, acknowledge, part_id, **others):
        """One cycle of a PLC: write the inputs, and read."""
        inputs = Inputs(acknowledge=acknowledge, part_id=part_id, **others).model_dump(exclude_unset=not others)
        words = [word for value in inputs.values() for word in divmod(value, 2**16)]
        reply = self._client.readwrite_registers(read_count=2 * len(OUTPUTS), write_address=FIRST_INPUT, values=words)
        return _fields(reply.registers)

    def write(self, **inputs):
        """One request for each."""
        for name, value in inputs.items():
            address = FIRST_INPUT + 2 * list(Inputs.model_fields).index(name)
            assert not self._client.write_registers(address, list(divmod(value, 2**16))).isError()

    def take(self, *names):
        """Wait for the next result, and acknowledge it."""
        reply = eventually(lambda: (reply := self.read())["seq"] and reply)
        self.write(acknowledge=reply["seq"])
        return tuple(reply[name] for name in names or ("part_id", "verdict"))
