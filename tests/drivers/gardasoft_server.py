"""A Gardasoft controller on loopback, after the RT series' manual."""

import re
import socket
import threading
from contextlib import suppress


class GardasoftServer:
    """`levels` maps each channel to its percentage, and `commands` lists all that arrived."""

    def __init__(self, channels=18, echo=True, idle_s=10.0, port=0):
        self.levels = dict.fromkeys(range(1, channels + 1), 0.0)
        self.commands = []
        self.silent = False  # True takes commands and neither obeys nor answers
        self._echo, self._idle_s = echo, idle_s
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        self._connection = None
        self._stopped = False
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopped = True
        self._listener.shutdown(socket.SHUT_RDWR)
        self._hang_up()
        self._thread.join()
        self._listener.close()

    def reboot(self, saved_level=0.0):
        self._hang_up()
        self.levels.update(dict.fromkeys(self.levels, saved_level))

    def _hang_up(self):
        if self._connection:
            with suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)

    def _serve(self):
        while not self._stopped:
            with suppress(OSError):
                self._connection, _ = self._listener.accept()
                with self._connection as connection:
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    connection.settimeout(self._idle_s)
                    self._talk(connection)

    def _talk(self, connection):
        pending = ""
        while not self._stopped and (received := connection.recv(1024)):
            *lines, pending = (pending + received.decode()).split("\r")
            self.commands += lines
            for line in () if self.silent else lines:
                connection.sendall(f"{line if self._echo else ''}{self._obey(line)}\n\r".encode())
                connection.sendall(b">")

    def _obey(self, line):
        if line in ("VR", "TT0"):
            return "RT820 (HW001) V001" if line == "VR" else ""
        if not (match := re.fullmatch(r"(RS|RW|RT)([\d.,]+)", line)):
            return "Err 2"
        channel, *values = map(float, match[2].split(","))
        if len(values) != (3 if match[1] == "RT" else 1):
            return "Err 4"
        if channel not in self.levels or values[-1] > (1000 if match[1] == "RT" else 100):
            return "Err 1"
        self.levels[int(channel)] = values[-1]
        return ""
