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
        self.inputs = dict.fromkeys(self.levels, 1)
        self.pulses_ms = dict.fromkeys(self.levels, 1.0)
        self.ratings = dict.fromkeys(self.levels, "0.700A")
        self.unplugged = set()  # channels on which no light is sensed
        self.last_event = ""
        self.shortest_delay_ms, self.longest_pulse_ms = 0.02, 999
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

    def unplug(self, channel):
        self.unplugged.add(channel)
        self.last_event = f"Evt{channel},21;"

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
        if line == "TT0":
            return ""
        if line == "GR":
            event, self.last_event = self.last_event, ""
            return event
        if not (match := re.fullmatch(r"(RS|RW|RT|RP|VL|ST)([\d.,]+)", line)):
            return "Err 2"
        command, (channel, *values) = match[1], map(float, match[2].split(","))
        if len(values) != {"RT": 3, "VL": 2, "ST": 0}.get(command, 1):
            return "Err 4"
        if channel not in self.levels:
            return "Err 1"
        if command == "ST":
            return self._status(channel)
        if command == "RP":
            self.inputs[channel] = values[0]
        elif command == "VL":
            self.ratings[channel] = f"{values[0]:g}V" if values[0] else f"{values[1]:.3f}A"
        else:
            return self._light(command, channel, values)
        return ""

    def _light(self, command, channel, values):
        if values[-1] > (1000 if command == "RT" else 100):
            return "Err 1"
        self.levels[channel] = values[-1]
        if command != "RT":
            return ""
        pulse_ms, delay_ms, _ = values
        self.pulses_ms[channel] = min(pulse_ms, self.longest_pulse_ms)
        return "Err 5" if pulse_ms > self.longest_pulse_ms or delay_ms < self.shortest_delay_ms else ""

    def _status(self, channel):
        is_sensed = channel not in self.unplugged and self.ratings[channel] != "0.000A"
        return (
            f"CH {channel:g}, MD 1, S {self.levels[channel]:.1f}, 0.0 DL 20.0us, PU {self.pulses_ms[channel]:.3f}ms, "
            f"RT 0.0us, IP {self.inputs[channel]:g}, FL 0, CS {0.7 * is_sensed:.3f}A, RA {self.ratings[channel]}"
        )
