"""Gardasoft RT-series LED controllers, over TCP."""

import re
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from drivers.camera import DeviceError

Mode = Literal["continuous", "switched", "pulsed"]

TIMEOUT_S = 1.0
_PULSE_DELAY_MS = 0.02
# Up to this brightness in %: the longest pulse in µs, and the highest duty in %.
_OVERDRIVE = ((100, 999_000, 100), (200, 30_000, 30), (300, 10_000, 20), (500, 2_000, 10), (1000, 1_000, 5))
_ERRORS = {
    1: "a value is out of range",
    2: "the command is unknown",
    3: "a number is malformed",
    4: "the number of values is wrong",
    5: "it had to change the timing",
}


class _Setting(NamedTuple):
    """What one channel is to do. Settings sort by level."""

    level_pct: float
    command: str


def check_duty(mode: Mode, level_pct: float, pulse_us: float, min_gap_s: float) -> None:
    """Refuse a level or a pulse beyond the controller's limits: it would skip pulses, and a frame get no light."""
    top_pct = _OVERDRIVE[-1][0] if mode == "pulsed" else 100
    if not 0 <= level_pct <= top_pct:
        raise DeviceError(f"A {mode} light cannot run at {level_pct:g} %. Choose from 0 to {top_pct} %.")
    if mode != "pulsed" or level_pct == 0:
        return
    longest_us, duty_pct = next(limits for up_to_pct, *limits in _OVERDRIVE if level_pct <= up_to_pct)
    if not 1 <= pulse_us <= longest_us:
        raise DeviceError(
            f"At {level_pct:g} % a pulse may last 1 to {longest_us} µs, not {pulse_us:g}. Change pulse_us or the level."
        )
    needed_s = pulse_us / (duty_pct * 10_000)  # µs to s, and % to a share
    if not min_gap_s >= needed_s:
        raise DeviceError(
            f"At {level_pct:g} % the duty limit is {duty_pct} %, so pulses of {pulse_us:g} µs must be {needed_s:g} s "
            f"apart, not {min_gap_s:g}. Raise min_gap_s, or lower pulse_us or the level."
        )


class Gardasoft:
    def __init__(
        self, host: str, port: int, channels: Sequence[int], mode: Mode, pulse_us: Sequence[float], min_gap_s: float
    ) -> None:
        self._address = host, port
        self._name = f"The light controller at {host}:{port}"
        self._bands = list(zip(channels, pulse_us, strict=True))
        self._mode = mode
        self._min_gap_s = min_gap_s
        self._socket: socket.socket | None = None
        self._held: dict[int, _Setting] = {}  # by channel, as sent on this connection

    def open(self) -> None:
        self._disconnect()
        self.show([0] * len(self._bands))

    def show(self, levels_pct: Sequence[float]) -> None:
        wanted = self._settings(levels_pct)
        if self._socket is not None:
            with suppress(OSError):  # closed as idle, or rebooted: connect again and send everything
                self._apply(self._socket, wanted)
                return
        try:
            self._socket = socket.create_connection(self._address, TIMEOUT_S)
            if self._mode != "continuous":
                self._send(self._socket, "TT0")  # its internal trigger would flash out of step with the cameras
            self._apply(self._socket, wanted)
        except (OSError, UnicodeError) as error:
            self._disconnect()
            raise DeviceError(f"{self._name} does not answer: {error}. Check its power, cable and address.") from error

    def close(self) -> None:
        with suppress(DeviceError):
            self.show([0] * len(self._bands))
        self._disconnect()

    def _settings(self, levels_pct: Sequence[float]) -> dict[int, _Setting]:
        """By channel, from a level for each band."""
        lit: dict[int, _Setting] = {}
        for (channel, pulse_us), level_pct in zip(self._bands, levels_pct, strict=True):
            check_duty(self._mode, level_pct, pulse_us, self._min_gap_s)
            level = f"{round(level_pct, 2):g}"
            command = {
                "continuous": f"RS{channel},{level}",
                "switched": f"RW{channel},{level}",
                "pulsed": f"RT{channel},{pulse_us / 1000:g},{_PULSE_DELAY_MS},{level}",
            }[self._mode]
            if not level_pct:
                continue
            first_on_channel = lit.setdefault(channel, _Setting(level_pct, command))
            if first_on_channel.command != command:
                raise DeviceError(
                    f"Bands that share light channel {channel} differ in level or pulse. Make them equal."
                )
        all_off = {channel: _Setting(0, f"RS{channel},0") for channel, _ in self._bands}
        return all_off | lit

    def _apply(self, connection: socket.socket, wanted: dict[int, _Setting]) -> None:
        changes = [setting for channel, setting in wanted.items() if self._held.get(channel) != setting]
        commands = [setting.command for setting in sorted(changes)]  # lights go off before others come on
        if not commands:
            commands = ["VR"]  # any answer on the same connection shows that the controller has not rebooted
        self._held = {}  # unknown, should a command fail
        for command in commands:
            self._send(connection, command)
        self._held = wanted

    def _send(self, connection: socket.socket, command: str) -> None:
        deadline = time.monotonic() + TIMEOUT_S
        reply = b""
        try:
            connection.sendall(f"{command}\r".encode())
            while b">" not in reply:
                if time.monotonic() > deadline:
                    raise TimeoutError("no prompt in its reply")
                received = connection.recv(1024)
                if not received:
                    raise ConnectionError("it closed the connection")
                reply += received
        except OSError:
            self._disconnect()  # a late reply must not pass for the next command's
            raise
        if error := re.search(rb"Err\s*(\d+)", reply):
            cause = _ERRORS.get(int(error[1]), "see its manual")
            raise DeviceError(
                f"{self._name} refused {command} with Err {int(error[1])}: {cause}. "
                "Check the channel, level and pulse_us against its model and the light's rating."
            )

    def _disconnect(self) -> None:
        if self._socket is not None:
            self._socket.close()
        self._socket = None
        self._held = {}
