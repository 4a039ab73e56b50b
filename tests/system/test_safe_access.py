"""What the real process gives away, and to whom, when nothing but its address has been set."""

import json
import socket
import struct
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx

from inline.connect.plc.fields import FIRST_INPUT
from tests.support import INLINE, eventually, program
from tests.toy_line.plugins import Kind

# Run in a network namespace of its own, where the station can listen beyond loopback without anyone hearing it.
BEYOND_LOOPBACK = """
import json, ssl, subprocess, sys, httpx
from tests.support import Server

folder, token = sys.argv[1:]
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
for host in (1, 20, 99):
    subprocess.run(["ip", "address", "add", f"192.0.2.{host}/32", "dev", "lo"], check=True)

def ask(url, client, verify=True):
    with httpx.Client(transport=httpx.HTTPTransport(verify=verify, local_address=client), trust_env=False) as http:
        return http.get(f"{url}/api/v1/status", headers={"Authorization": f"Bearer {token}"}).status_code

certificates, answers = [], {}
for _ in range(2):
    with Server("serve", folder) as server:
        certificates.append(open(f"{folder}/tls/certificate.pem").read())
        trusting = ssl.create_default_context(cadata=certificates[0])
        trusting.verify_flags |= ssl.VERIFY_X509_STRICT
        answers = {
            "announced": server.url.split(":")[0],
            "tls": ask(server.url, "192.0.2.99", trusting),
            "plain": ask(server.url.replace("https", "http"), "192.0.2.99"),
            "plain from the plc": ask(server.url.replace("https", "http"), "192.0.2.20"),
        }
print(json.dumps(answers))
"""


def modbus_request(transaction, pdu):
    return struct.pack(">HHHB", transaction, 0, len(pdu) + 1, 1) + pdu


def modbus_reply(connection):
    transaction, _, length = struct.unpack(">HHH", connection.recv(6, socket.MSG_WAITALL))
    return transaction, connection.recv(length, socket.MSG_WAITALL)[1:]


def peak_memory_mb(toy):
    status = Path(f"/proc/{toy.server.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1000


def test_beyond_loopback_only_a_listed_plc_does_without_tls(toy):
    toy.configure("web", 'host = "192.0.2.1"')
    toy.configure("plc", 'plain_http = ["192.0.2.20"]')
    script = [sys.executable, "-c", BEYOND_LOOPBACK, toy.folder.path, toy.token_for("plc", "plc")]
    command = [program("unshare"), "--user", "--map-root-user", "--net", *script]
    answers = json.loads(subprocess.check_output(command, env=toy.environment))
    assert answers == {"announced": "https", "tls": 200, "plain": 400, "plain from the plc": 200}
    assert toy.folder.certificate_key.stat().st_mode & 0o077 == 0


def test_a_local_proxys_clients_are_not_local(toy):
    toy.configure("web", 'names = ["line1.example"]')
    server = toy.start(signed_in=False).server
    for headers in ({"Host": "line1.example"}, {"Host": "192.0.2.1"}, {"Via": "1.1 p"}, {"X-Real-IP": "::1"}):
        assert server.http.get("/api/v1/status", headers=headers).status_code == 401, headers
    with socket.create_connection(("127.0.0.1", server.port)) as like_nginx:
        like_nginx.sendall(f"GET /api/v1/status HTTP/1.0\r\nHost: 127.0.0.1:{server.port}\r\n\r\n".encode())
        assert b" 401 " in like_nginx.recv(100)


def test_strangers_uploads_take_no_memory(toy):
    toy.start()
    before_mb, size = peak_memory_mb(toy), 8 * 1024**2
    head = f"PUT /api/v1/teach/toy/samples/a/mask.png HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n"
    with ExitStack() as stack:
        for _ in range(40):
            stranger = stack.enter_context(socket.create_connection(("127.0.0.1", toy.server.port), 30))
            stranger.sendall(head.encode() + bytes(size - 1))
            assert b" 401 " in stranger.recv(100)
    assert peak_memory_mb(toy) < before_mb + 50


def test_failed_sign_ins_are_logged_and_lock_nobody_else_out(toy):
    for name in ("ann", "bo"):
        adding = [*INLINE, "users", toy.folder.path, "--add", name]
        subprocess.run(adding, input=2 * "a long password\n", text=True, check=True, start_new_session=True)
    server = toy.start(signed_in=False).server

    def sign_in(name, password, address="127.0.0.1"):
        with httpx.Client(transport=httpx.HTTPTransport(local_address=address), timeout=60, trust_env=False) as http:
            return http.post(f"{server.url}/api/v1/session", json={"name": name, "password": password}).status_code

    assert [sign_in("ann", "a guess") for _ in range(6)] == [*5 * [401], 429]
    assert sign_in("my secret", "ann") == 401
    assert sign_in("bo", "a long password") == sign_in("ann", "a long password", "127.0.0.2") == 204
    assert "a sign-in as 'ann' from 127.0.0.1 failed" in server.log
    assert "my secret" not in server.log

    with ExitStack() as stack:  # more guesses at once than may wait for the check
        for number in range(250):
            body = json.dumps({"name": f"guess {number}", "password": "x"})
            head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
            guesser = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            guesser.sendall(f"POST /api/v1/session HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        assert sign_in("bo", "a long password", "127.0.0.2") == 204


def test_names_take_a_credential(toy):
    http = toy.start().server.http
    toy.token_for("bodil", "viewer")
    for _ in range(8):
        toy.box(Kind.spoiled)
    alarm = toy.alarm("are manual")["id"]
    http.post(f"/api/v1/alarms/{alarm}/acknowledge").raise_for_status()
    http.post(f"/api/v1/alarms/{alarm}/shelve", json={"minutes": 5}).raise_for_status()
    http.put("/api/v1/results/1/decision", json={"verdict": "pass"}).raise_for_status()
    first = http.get("/api/v1/history/1").json()["decision"]
    correction = {"verdict": "reject", "replaces": first["time"]}
    http.put("/api/v1/results/1/decision", json=correction).raise_for_status()
    for route in ("changes", "alarms", "alarms?closed=true", "history", "history/1"):
        assert '"ann"' in http.get(f"/api/v1/{route}").text
        to_anyone = httpx.get(f"{toy.server.url}/api/v1/{route}", trust_env=False).raise_for_status().text
        assert '"ann"' not in to_anyone
        assert "bodil" not in to_anyone


def test_a_mistyped_webhook_is_not_printed(toy):
    toy.configure("alarms", 'webhook = "htps://chat.example/hooks/secret"')
    said = toy.inline("serve", toy.folder.path, status=1).stderr
    assert "`alarms.webhook`" in said
    assert "secret" not in said


def test_silent_connections_are_closed_and_keep_nobody_out(toy, connect):
    toy.start()
    half_a_request = socket.create_connection(("127.0.0.1", toy.server.port), 120)
    half_a_request.sendall(b"G")
    plc = connect()
    assert plc.read()["ready"]
    with ExitStack() as stack:
        for port in (toy.server.port, toy.modbus_port):
            silent = [stack.enter_context(socket.create_connection(("127.0.0.1", port), 60)) for _ in range(400)]
        assert plc.read()["ready"] == connect().read()["ready"] == 1
        assert httpx.get(f"{toy.server.url}/readyz", trust_env=False, timeout=60).is_success
        eventually(lambda: len(list(Path(f"/proc/{toy.server.process.pid}/fd").iterdir())) < 400)
        assert silent[-1].recv(1) == b""
    with half_a_request:
        assert half_a_request.recv(1) == b""
    assert plc.read()["ready"]


def test_pipelined_modbus_requests_are_answered_in_order(toy):
    toy.start()
    requests = []
    for value in range(1, 51):
        requests.append(struct.pack(">BHHBi", 16, FIRST_INPUT + 6, 2, 4, value))  # a weight
        requests.append(struct.pack(">BHH", 3, 0, 74))
        requests.append(struct.pack(">BHH", 3, FIRST_INPUT + 6, 2))
    requests += [b"\x06\x00\x66\x00\x01", b"\x10\x00"]  # half a field, and half a request
    with socket.create_connection(("127.0.0.1", toy.modbus_port), 60) as connection:
        connection.sendall(b"".join(modbus_request(*numbered) for numbered in enumerate(requests)))
        transactions, replies = zip(*(modbus_reply(connection) for _ in requests), strict=True)
    assert transactions == tuple(range(len(requests)))
    assert [struct.unpack(">i", reply[2:])[0] for reply in replies[2:-2:3]] == list(range(1, 51))
    assert replies[-2:] == (b"\x86\x01", b"\x90\x03")
