import math
import socket
import sqlite3
import struct
from contextlib import closing, contextmanager

import pytest
from fastapi.testclient import TestClient
from pymodbus.client import ModbusTcpClient

from inline.config.plc import ModbusConfig, PlcConfig
from inline.connect.plc.fields import ABSENT, FIRST_INPUT, OUTPUTS, Refusal, Withheld
from inline.connect.plc.modbus import serving_modbus
from inline.connect.plc.numbering import NO_RESULT, result_fields
from inline.domain.clock import SYSTEM_CLOCK
from inline.domain.result import Result
from inline.errors import UserError
from inline.store.filters import Filter
from inline.store.results import Results
from inline.web.app import create_app
from tests.hand_fed import hand_fed
from tests.support import a_result, bearer, edit, eventually, token_for

PASS, MANUAL = 1, 3
NAMES = '[plc.products]\n"lean trim" = 4\n[plc.measurements]\nfat_pct = { slot = 2 }\nmeat_pct = { slot = 3 }\n'


def configure(folder, text="testing = true"):
    edit(folder.config, 'source = "line"', 'source = "software"\nwindow_ms = 40\nmin_gap_ms = 80\n#')
    edit(folder.config, "seed = 1", "seed = 1\nflawed_share = 0")
    folder.config.write_text(f"{folder.config.read_text()}\n[plc]\n{text}\n{NAMES}")


class Plc:
    """Speaks the handshake with a service whose boxes are fed by hand."""

    def __init__(self, line):
        self.line, self.box, self.handshake = line, line.box, line.service.plc

    def read(self):
        return self.handshake.read("rest")

    def write(self, **inputs):
        return self.handshake.write(inputs, self.line.clock.monotonic(), "rest", "plc")

    def take(self, *names):
        reply = self.read()
        assert self.write(acknowledge=reply["seq"]) == []
        return tuple(reply[name] for name in names or ("part_id", "verdict"))


@pytest.fixture
def started(folder, lean_box):
    """Starts the station anew."""

    @contextmanager
    def started():
        with hand_fed(folder, lean_box) as line:
            yield Plc(line)

    return started


@contextmanager
def modbus_port(plc):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        serving_modbus(plc.handshake, plc.line.station.config.plc.modbus, listener, plc.line.clock),
    ):
        yield listener.getsockname()[1]


@contextmanager
def rest(plc, folder):
    app = create_app(plc.line.service)
    with TestClient(app, base_url="http://localhost", headers=bearer(token_for(folder, "plc"))) as http:
        yield lambda seq: http.post("/api/v1/plc", json={"acknowledge": seq}).raise_for_status().json()


@contextmanager
def modbus(plc, folder):
    def exchange(seq):
        words = client.readwrite_registers(
            read_address=0, read_count=2 * len(OUTPUTS), write_address=FIRST_INPUT, values=list(divmod(seq, 65536))
        ).registers
        return dict(
            zip(OUTPUTS, struct.unpack(f">{len(OUTPUTS)}i", struct.pack(f">{len(words)}H", *words)), strict=True)
        )

    with modbus_port(plc) as port, ModbusTcpClient("127.0.0.1", port=port) as client:
        yield exchange


@pytest.mark.parametrize("transport", [rest, modbus])
def test_a_slow_poller_gets_every_result_once_and_in_order(folder, started, transport):
    configure(folder, "[plc.modbus]" if transport is modbus else "")
    with started() as plc, transport(plc, folder) as exchange:
        seen, most_queued = [0], 0
        while len(seen) <= 1000:
            for _ in range(2 if len(seen) <= 500 else 0):  # two boxes a poll
                plc.box((), problem="no frames")
            reply = exchange(seen[-1])
            assert not reply["overrun"]
            seen.append(reply["seq"])
            most_queued = max(most_queued, reply["queued"])
        assert seen[1:] == [result.seq for result in plc.line.store.results.after(0, 2000)]
        assert most_queued > 400
        assert exchange(seen[-1])["seq"] == 0


def test_no_box_gets_the_pass_of_another(folder, started):
    configure(folder)
    with started() as plc:
        plc.write(part_id=1, weight_g=900)  # its trigger is missed
        plc.write(part_id=2, expected_product=4)
        result = plc.box()
        assert (result.expected_product, result.weight_kg) == ("lean trim", None)
        for part_id in (2, 0, 2):  # rewritten, and again after the PLC's restart
            plc.write(part_id=part_id)
        plc.box()  # a doubled trigger
        assert [plc.take(), plc.take()] == [(2, PASS), (0, MANUAL)]

        plc.write(part_id=3)  # missed, and then the PLC counts from 1 again
        assert "has been used" in plc.write(part_id=1)[0]
        plc.box()
        assert plc.take() == (0, MANUAL)
        plc.write(part_id=5)
        plc.box()
        boot_id = plc.read()["boot_id"]
    with started() as plc:
        assert "Write 0 first" in plc.write(part_id=5, trigger=1)[0]
        plc.box()
        assert plc.take("part_id", "verdict", "withheld") == (5, MANUAL, Withheld.earlier_boot)
        assert plc.take() == (0, MANUAL)
        plc.write(part_id=6)
        assert plc.box().expected_product == "lean trim"
        assert plc.take() == (6, PASS)
        assert plc.read()["boot_id"] != boot_id
        assert plc.write(part_id=7, expected_product=99)
        plc.box()
        assert plc.take() == (0, MANUAL)


def test_the_queue_skips_nothing_unread_and_shows_an_overrun(folder, started):
    configure(folder, "queue_depth = 2")
    with started() as plc:
        plc.box()
        plc.line.station.halt("ann")
        plc.box()
        plc.line.station.resume("ann", check_view=False)
        plc.box()
        assert plc.write(acknowledge=1)  # not yet read
        assert plc.read()["seq"] == 1
        assert plc.write(acknowledge=3)
        assert plc.take("seq", "queued", "overrun", "withheld") == (1, 2, 0, Withheld.not_live)
        assert plc.write(acknowledge=1) == []
        plc.box()
        plc.box()
        assert [plc.take("seq", "overrun") for _ in range(3)] == [(4, 1), (5, 0), (0, 0)]


def test_a_pass_that_was_slow_to_store_reads_as_manual(folder, started, monkeypatch):
    configure(folder)
    with started() as plc:
        on_time = plc.box()
        plc.line.clock.advance(0.25)
        names = ("verdict", "withheld", "age_ms", "product", "value_2")
        assert plc.take(*names) == (PASS, 0, 250, 4, round(100 * on_time.measurements["fat_pct"]))

        add = Results.add
        monkeypatch.setattr(Results, "add", lambda *arguments: plc.line.clock.advance(21) or add(*arguments))
        late = plc.box()
        assert (late.verdict, late.reason_code) == ("manual", "too_late")
        assert plc.take("verdict", "withheld") == (MANUAL, Withheld.late)
        assert plc.line.store.results.latest() == late


@pytest.mark.parametrize(
    ("measurements", "fields"),
    [({"fat_pct": -1.5, "meat_pct": 0}, (0b110, -150, 0)), ({"meat_pct": 3e7}, (0, ABSENT, ABSENT))],
)
def test_a_measurement_that_is_absent_or_too_large_is_not_valid(measurements, fields):
    config = PlcConfig(measurements={"fat_pct": {"slot": 2}, "meat_pct": {"slot": 3}})
    result = Result(seq=1, **dict(a_result(measurements=measurements)))
    reply = NO_RESULT | result_fields(result, None, None, config)
    assert (reply["valid"], reply["value_2"], reply["value_3"]) == fields


def test_nothing_reads_as_a_pass_while_the_store_fails(folder, started):
    configure(folder)
    with started() as plc:
        plc.box()
        plc.box()
        with closing(sqlite3.connect(folder.database)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert plc.take("seq", "verdict") == (1, PASS)
            eventually(lambda: plc.read()["fault"])
            assert plc.take("seq", "ready", "verdict", "withheld") == (2, 0, MANUAL, Withheld.store_fails)
        eventually(lambda: not plc.read()["fault"])
        records = [(noted.verdict, noted.reason_code) for noted in plc.line.store.results.every(Filter())]
        assert records == [("pass", "within_limits"), ("manual", "withheld")]


def test_someone_who_only_looks_withholds_no_pass(folder, started):
    configure(folder)
    with started() as plc, TestClient(create_app(plc.line.service), base_url="http://localhost") as http:
        plc.box()
        plc.box()
        looker = bearer(token_for(folder, "viewer"))
        with closing(sqlite3.connect(folder.database)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert plc.take("seq", "verdict") == (1, PASS)
            eventually(lambda: http.get("/api/v1/plc", headers=looker).json()["verdict"] == MANUAL)
        eventually(lambda: not plc.handshake.read(None)["fault"])
        assert plc.take("seq", "verdict") == (2, PASS)
        assert [noted.verdict for noted in plc.line.store.results.every(Filter())] == ["pass", "pass"]


def test_a_refused_resume_is_reported(folder, started, monkeypatch):
    monkeypatch.setattr("inline.station.devices.TEST_CAPTURE_S", 0.1)  # with or without frames, it is refused
    configure(folder)
    with started() as plc:
        plc.write(halt=1, resume=0)
        eventually(lambda: (reply := plc.read())["state"] == 3 and not reply["busy"] and not reply["fault"])
        assert plc.write(resume=1) == []  # with a box in view
        eventually(lambda: plc.read()["refused"] == Refusal.resume)
        assert plc.line.station.halted


def test_modbus_serves_listed_clients_and_whole_fields_only(folder, started):
    configure(folder, '[plc.modbus]\nclients = ["127.0.0.2"]')
    with started() as plc, modbus_port(plc) as port:
        with socket.create_connection(("127.0.0.1", port), 5) as unlisted:
            assert unlisted.recv(1) == b""
        with ModbusTcpClient("127.0.0.1", port=port, source_address=("127.0.0.2", 0)) as client:
            assert client.read_input_registers(2, count=2).registers == [0x0102, 0x0304]
            assert client.read_holding_registers(90, count=20).isError()
            for address, words in ((0, [0, 1]), (103, [0, 1]), (102, [1]), (102, [0xFFFF, 0]), (120, [0, 1])):
                assert client.write_registers(address, words).isError()
        assert "part_id" not in plc.handshake.inputs


def test_the_modbus_server_stops_whenever_it_is_told_to():
    """Also just as a reply has gone out."""
    beyond_the_registers = struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 90, 20)
    for _ in range(200):
        listener = socket.create_server(("127.0.0.1", 0))
        with socket.socket() as client, serving_modbus(None, ModbusConfig(), listener, SYSTEM_CLOCK):
            client.connect(listener.getsockname())
            client.sendall(beyond_the_registers)
            assert client.recv(99)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("testing = true", '[plc.modbus]\nhost = "0.0.0.0"', "list the PLC's address"),
        ("fat_pct = { slot", "fatt_pct = { slot", "plc.measurements.fatt_pct"),
        ('"lean trim" = 4', "tofu = 4", "plc.products"),
        ("slot = 3", "slot = 2", "same `slot`"),
    ],
)
def test_a_bad_config_stops_the_start(folder, started, old, new, words):
    configure(folder)
    edit(folder.config, old, new)
    with pytest.raises(UserError, match=words), started():
        pass


@pytest.mark.parametrize(("word_order", "as_pymodbus_calls_it"), [("high_first", "big"), ("low_first", "little")])
def test_modbus_has_either_word_order_and_floats(folder, started, word_order, as_pymodbus_calls_it):
    configure(folder, f'testing = true\n[plc.modbus]\nword_order = "{word_order}"')
    edit(folder.config, "{ slot = 3 }", '{ slot = 3, type = "float" }')
    with started() as plc, modbus_port(plc) as port, ModbusTcpClient("127.0.0.1", port=port) as client:

        def read(name, kind=client.DATATYPE.INT32):
            words = client.read_holding_registers(2 * list(OUTPUTS).index(name), count=2).registers
            return client.convert_from_registers(words, kind, as_pymodbus_calls_it)

        assert read("test_word") == 0x01020304
        assert math.isnan(read("value_3", client.DATATYPE.FLOAT32))
        client.write_registers(
            FIRST_INPUT + 2, client.convert_to_registers(1, client.DATATYPE.INT32, as_pymodbus_calls_it)
        )
        result = plc.box()
        assert (result.part_id, read("part_id")) == ("1", 1)
        assert read("value_2") == round(100 * result.measurements["fat_pct"])
        assert read("value_3", client.DATATYPE.FLOAT32) == pytest.approx(result.measurements["meat_pct"])


def test_a_pass_that_is_first_read_after_its_box_could_reach_the_gate_is_manual_in_the_record_too(folder, started):
    configure(folder, "testing = true\ngate = { distance_mm = 30000, belt_mm_s = 1000 }")
    with started() as plc:
        plc.box(), plc.box()
        assert plc.read()["verdict"] == PASS
        plc.line.clock.advance(31)
        assert plc.take("verdict", "withheld") == (PASS, 0)
        assert plc.read()["verdict"] == MANUAL
        assert plc.take("verdict", "withheld") == (MANUAL, Withheld.read_too_late)
        history = plc.line.service.store.results.history
        eventually(lambda: [entry.verdict for entry in history(Filter(), 2)] == ["manual", "pass"])
