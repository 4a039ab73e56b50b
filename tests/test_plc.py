import re
import socket
import sqlite3
import struct
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from pymodbus.client import ModbusTcpClient

from drivers.capture import Capture
from inline.connect.plc.fields import ABSENT, FIRST_INPUT, OUTPUTS, Inputs, Refusal, Withheld, register_table
from inline.connect.plc.handshake import Handshake
from inline.connect.plc.modbus import serving_modbus
from inline.errors import UserError
from inline.service import running_service
from inline.web.app import create_app
from tests.support import INLINE, a_result, bearer, edit, eventually, program, token_for

PASS, MANUAL = 1, 3
NAMES = '[plc.products]\n"lean trim" = 4\n[plc.measurements]\nfat_pct = { slot = 2 }\nmeat_pct = { slot = 3 }\n'


def configure(folder, text="testing = true"):
    edit(folder.config, 'source = "line"', 'source = "software"\nwindow_ms = 40\nmin_gap_ms = 80\n#')
    edit(folder.config, "seed = 1", "seed = 1\nflawed_share = 0")
    folder.config.write_text(f"{folder.config.read_text()}\n[plc]\n{text}\n{NAMES}")


class Line:
    """A real station and store. Only grading is left out, so that a box passes whenever the handshake lets it."""

    def __init__(self, service, plc):
        self.service, self.station, self.plc = service, service.station, plc

    def box(self, late_s=0, **fields):
        station, now_s = self.station, time.monotonic()
        label, _ = station.labels.bind(now_s)
        [result] = station.results.add([a_result(**vars(label) | fields)])
        station.timings[result["seq"]], station.latest_seq = (now_s - late_s, now_s), result["seq"]
        return result

    def write(self, **inputs):
        return self.plc.write(inputs, "rest", "plc")

    def take(self, *names):
        reply = self.plc.read("rest")
        assert self.write(acknowledge=reply["seq"]) == []
        return tuple(reply[name] for name in names or ("part_id", "verdict"))


@contextmanager
def running(folder):
    with running_service(folder, folder.read_config()) as service, closing(Handshake(service)) as plc:
        yield Line(service, plc)


@contextmanager
def modbus_port(line):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        serving_modbus(line.plc, line.station.config.plc.modbus, listener),
    ):
        yield listener.getsockname()[1]


@contextmanager
def rest(line, folder):
    app = create_app(line.service)
    app.state.plc = line.plc
    with TestClient(app, base_url="http://localhost", headers=bearer(token_for(folder, "plc"))) as http:
        yield lambda seq: http.post("/api/v1/plc", json={"acknowledge": seq}).raise_for_status().json()


@contextmanager
def modbus(line, folder):
    def exchange(seq):
        words = client.readwrite_registers(
            read_address=0, read_count=2 * len(OUTPUTS), write_address=FIRST_INPUT, values=list(divmod(seq, 65536))
        ).registers
        return dict(
            zip(OUTPUTS, struct.unpack(f">{len(OUTPUTS)}i", struct.pack(f">{len(words)}H", *words)), strict=True)
        )

    with modbus_port(line) as port, ModbusTcpClient("127.0.0.1", port=port) as client:
        yield exchange


def test_mbpoll_runs_the_whole_handshake(folder, serve):
    configure(folder, "testing = true\n[plc.modbus]\nport = 0")
    edit(folder.config, "window_ms = 40\nmin_gap_ms = 80", "window_ms = 300\nmin_gap_ms = 600")  # for a busy machine
    server = serve("serve", folder.path)
    port = re.search(r"Modbus TCP is at \S+ port (\d+)", server.log)[1]

    def mbpoll(*arguments):
        command = [program("mbpoll"), "-1", "-0", "-B", "-t", "4:int", "-o", "5", "-p", port, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def when(condition):
        def reply():
            values = re.findall(r"^\[\d+\]:\s+(-?\d+)", mbpoll("-r", 0, "-c", len(OUTPUTS), "127.0.0.1"), re.M)
            return condition(fields := dict(zip(OUTPUTS, map(int, values), strict=True))) and fields

        return eventually(reply)

    def write(**inputs):
        mbpoll("-r", FIRST_INPUT, "127.0.0.1", *Inputs(**inputs).model_dump().values())

    idle = when(lambda reply: reply["ready"])
    assert (idle["test_word"], idle["origin"], idle["verdict"], idle["value_2"]) == (0x01020304, 3, 0, ABSENT)
    write()
    for _ in range(2):
        write(part_id=70_000, weight_g=21_500, trigger=1, belt_running=1)
    reply, [stored] = when(lambda reply: reply["seq"]), server.results(1)
    assert (stored["part_id"], stored["weight_kg"], stored["verdict"]) == ("70000", 21.5, "pass")
    assert (reply["part_id"], reply["verdict"], reply["valid"]) == (70_000, PASS, 0b110)
    assert reply["value_2"] == round(100 * stored["measurements"]["fat_pct"])

    later = server.get("plc")
    assert list(later) == list(reply)
    assert later["age_ms"] > reply["age_ms"]
    refused = server.http.post("/api/v1/plc", json={"acknowledge": 1}, headers=bearer(token_for(folder, "plc")))
    assert (refused.status_code, server.get("plc")["seq"]) == (409, 1)
    write(acknowledge=1, halt=1)
    assert when(lambda reply: reply["state"] == 3 and not reply["busy"])["seq"] == 0
    write(resume=1)
    assert when(lambda reply: reply["ready"])["heartbeat"] > idle["heartbeat"]
    server.process.terminate()
    assert server.process.wait(15) == 0


@pytest.mark.parametrize("transport", [rest, modbus])
def test_a_slow_poller_gets_every_result_once_and_in_order(folder, transport):
    configure(folder, "[plc.modbus]" if transport is modbus else "")
    with running(folder) as line, transport(line, folder) as exchange:
        seen, most_queued = [0], 0
        while len(seen) <= 1000:
            for _ in range(2 if len(seen) <= 500 else 0):  # two boxes a poll
                seq, now_s = line.station.latest_seq, time.monotonic()
                line.station.submit(Capture(triggered_s=now_s, completed_s=now_s, frames=(), problem="no frames"))
                while line.station.latest_seq == seq:
                    time.sleep(0.0005)
            reply = exchange(seen[-1])
            assert not reply["overrun"]
            seen.append(reply["seq"])
            most_queued = max(most_queued, reply["queued"])
        assert seen[1:] == [result["seq"] for result in line.station.results.after(0, 2000)]
        assert most_queued > 400
        assert exchange(seen[-1])["seq"] == 0


def test_no_box_gets_the_pass_of_another(folder):
    configure(folder)
    with running(folder) as line:
        line.write(part_id=1, weight_g=900)  # its trigger is missed
        line.write(part_id=2, expected_product=4)
        result = line.box()
        assert (result["expected_product"], result["weight_kg"]) == ("lean trim", None)
        for part_id in (2, 0, 2):  # rewritten, and again after the PLC's restart
            line.write(part_id=part_id)
        line.box()  # a doubled trigger
        assert [line.take(), line.take()] == [(2, PASS), (0, MANUAL)]

        line.write(part_id=3)  # missed, and then the PLC counts from 1 again
        assert "has been used" in line.write(part_id=1)[0]
        line.box()
        assert line.take() == (0, MANUAL)
        line.write(part_id=5)
        line.box()
        boot_id = line.plc.read("rest")["boot_id"]
    with running(folder) as line:
        assert "Write 0 first" in line.write(part_id=5, trigger=1)[0]
        line.box()
        assert line.take("part_id", "verdict", "withheld") == (5, MANUAL, Withheld.earlier_boot)
        assert line.take() == (0, MANUAL)
        line.write(part_id=6)
        assert line.box()["expected_product"] == "lean trim"
        assert line.take() == (6, PASS)
        assert line.plc.read("rest")["boot_id"] != boot_id
        assert line.write(part_id=7, expected_product=99)
        line.box()
        assert line.take() == (0, MANUAL)


def test_the_queue_skips_nothing_unread_and_shows_an_overrun(folder):
    configure(folder, "queue_depth = 2")
    with running(folder) as line:
        line.box(), line.box(verdict="manual", reason_code="halted"), line.box()
        assert line.write(acknowledge=1)  # not yet read
        assert line.plc.read("rest")["seq"] == 1
        assert line.write(acknowledge=3)
        assert line.take("seq", "queued", "overrun", "withheld") == (1, 2, 0, Withheld.not_live)
        assert line.write(acknowledge=1) == []
        line.box(), line.box()
        assert [line.take("seq", "overrun") for _ in range(3)] == [(4, 1), (5, 0), (0, 0)]


def test_what_is_late_absent_or_unstorable_never_reads_as_good(folder):
    configure(folder)
    with running(folder) as line:
        line.box(measurements={"fat_pct": -1.5, "meat_pct": 0})
        line.box(late_s=21, measurements={"meat_pct": 3e7})
        names = ("verdict", "withheld", "product", "valid", "value_2", "value_3")
        assert line.take(*names) == (PASS, 0, 4, 0b110, -150, 0)
        assert line.take(*names) == (MANUAL, Withheld.late, 4, 0, ABSENT, ABSENT)
        line.box()
        seq = line.plc.read("rest")["seq"]
        with closing(sqlite3.connect(folder.database)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert line.write(acknowledge=seq)
            reply = line.plc.read("rest")
            assert (reply["seq"], reply["fault"], reply["ready"], reply["verdict"]) == (seq, 1, 0, MANUAL)
        assert line.write(acknowledge=seq) == []
        eventually(lambda: not line.plc.read("rest")["fault"])


def test_a_refused_resume_is_reported(folder):
    configure(folder)
    with running(folder) as line:
        line.write(halt=1, resume=0)
        eventually(lambda: (reply := line.plc.read("rest"))["state"] == 3 and not reply["busy"] and not reply["fault"])
        line.station.hardware.line.stage(None)  # a box in view
        assert line.write(resume=1) == []
        eventually(lambda: line.plc.read("rest")["refused"] == Refusal.resume)
        assert line.station.halted


def test_modbus_serves_listed_clients_and_whole_fields_only(folder):
    configure(folder, '[plc.modbus]\nclients = ["127.0.0.2"]')
    with running(folder) as line, modbus_port(line) as port:
        with socket.create_connection(("127.0.0.1", port), 5) as unlisted:
            assert unlisted.recv(1) == b""
        with ModbusTcpClient("127.0.0.1", port=port, source_address=("127.0.0.2", 0)) as client:
            assert client.read_input_registers(2, count=2).registers == [0x0102, 0x0304]
            assert client.read_holding_registers(90, count=20).isError()
            for address, words in ((0, [0, 1]), (103, [0, 1]), (102, [1]), (102, [0xFFFF, 0]), (116, [0, 1])):
                assert client.write_registers(address, words).isError()
        assert "part_id" not in line.plc.inputs


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("testing = true", '[plc.modbus]\nhost = "0.0.0.0"', "list the PLC's address"),
        ("fat_pct = { slot", "fatt_pct = { slot", "plc.measurements.fatt_pct"),
        ('"lean trim" = 4', "tofu = 4", "plc.products"),
        ("slot = 3", "slot = 2", "same `slot`"),
    ],
)
def test_a_bad_config_stops_the_start(folder, old, new, words):
    configure(folder)
    edit(folder.config, old, new)
    with pytest.raises(UserError, match=words), running(folder):
        pass


def test_a_port_in_use_is_named(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        configure(folder, f"[plc.modbus]\nport = {taken.getsockname()[1]}")
        ended = subprocess.run([*INLINE, "serve", folder.path, "--port", "0"], capture_output=True, text=True)
    assert ended.returncode
    assert "`plc.modbus.port`" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_the_documented_registers_are_those_of_the_code():
    assert f"\n\n{register_table()}\n\n" in (Path(__file__).parents[1] / "docs" / "integrate" / "plc.md").read_text()
    assert 2 * len(OUTPUTS) <= FIRST_INPUT <= 125  # one Modbus read
