"""The handshake of the real process, with another maker's Modbus client."""

import re
import socket
import subprocess

from inline.connect.plc.fields import ABSENT, FIRST_INPUT, OUTPUTS, Inputs
from tests.inline.connect.test_plc import PASS, configure
from tests.support import INLINE, bearer, edit, eventually, program, token_for


def test_mbpoll_runs_the_whole_handshake(folder, serve):
    configure(folder, "testing = true\n[plc.modbus]\nport = 0")
    edit(folder.config, "window_ms = 40\nmin_gap_ms = 80", "window_ms = 300\nmin_gap_ms = 600")  # for a busy machine
    server = serve("serve", folder.path)
    port = str(server.port_of("Modbus TCP"))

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


def test_a_port_in_use_is_named(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        configure(folder, f"[plc.modbus]\nport = {taken.getsockname()[1]}")
        ended = subprocess.run([*INLINE, "serve", folder.path, "--port", "0"], capture_output=True, text=True)
    assert ended.returncode
    assert "`plc.modbus.port`" in ended.stderr
    assert "Traceback" not in ended.stderr
