"""A real Mosquitto, on loopback."""

import json
import socket
import subprocess

from inline.connect.certificates import own_certificate
from tests.support import eventually, program

PASSWORD = "the broker's secret"
ACL = """
user station
topic write inline/#
user historian
topic read inline/#
user no-alarms
topic write inline/+/results
topic write inline/+/status
"""


class Broker:
    """It speaks TLS alone, wants a password, and keeps its sessions across a restart."""

    def __init__(self, place):
        self._place, self._process = place, None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.certificate = place / "broker.pem"
        own_certificate(self.certificate, place / "broker-key.pem", ["localhost"])
        (place / "passwords").touch(0o600)
        for name in ("station", "historian", "stranger", "no-alarms"):
            subprocess.run([program("mosquitto_passwd"), "-b", place / "passwords", name, PASSWORD], check=True)
        (place / "acl").write_text(ACL)
        (place / "broker.conf").write_text(
            f"user root\nlistener {self.port} 127.0.0.1\ncertfile broker.pem\nkeyfile broker-key.pem\n"
            "password_file passwords\nacl_file acl\npersistence true\nlog_dest none\n"
        )

    def start(self):
        self._process = subprocess.Popen([program("mosquitto"), "-c", "broker.conf"], cwd=self._place)

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        eventually(listens)

    def close(self):
        self._process.terminate()
        self._process.wait()

    def keys(self, username="station", **others):
        own = {"host": "127.0.0.1", "port": self.port, "ca_certificate": str(self.certificate)}
        return own | {"username": username, "password": PASSWORD} | others

    def table(self, **keys):
        return "[mqtt]\n" + "\n".join(f"{key} = {json.dumps(value)}" for key, value in self.keys(**keys).items())

    def client(self, *arguments):
        address = ["-h", "localhost", "-p", str(self.port), "--cafile", self.certificate]
        return [program("mosquitto_sub"), *address, "-u", "historian", "-P", PASSWORD, "-q", "1", *arguments]

    def status(self):
        """As a client gets it that has only just connected."""
        heard = subprocess.run(self.client("-t", "inline/toy-line/status", "-C", "1", "-W", "1"), capture_output=True)
        return json.loads(heard.stdout or "{}")
