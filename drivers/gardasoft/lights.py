"""Sets the levels of a controller's lights, and watches over them."""

import math
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from drivers.camera import DeviceError
from drivers.gardasoft.duty import Mode, check_duty
from drivers.gardasoft.replies import ADJUSTED, HARMLESS_EVENTS, Status, error_in, event_in, meaning_of, volts_and_amps

TIMEOUT_S = 1.0
REST_S = 10  # an error is reported once, so the lights stay off this long, and the fault is seen
SENSING_S = 0.5  # given to the controller after a new rating
_PULSE_DELAY_MS = 0.02


@dataclass(frozen=True)
class Channel:
    """The output that drives one band's LEDs."""

    number: int
    pulse_us: float = 0.0
    trigger_input: int = 1
    rating: str | None = None  # such as "24V" or "0.7A"; None leaves the one that the controller has


class _Setting(NamedTuple):
    """What one channel is to do."""

    level_pct: float
    command: str
    channel: Channel


class Gardasoft:
    def __init__(self, host: str, port: int, channels: Sequence[Channel], mode: Mode, min_gap_s: float) -> None:
        self._address = host, port
        self._name = f"The light controller at {host}:{port}"
        self._bands = channels
        self._channels = list(dict.fromkeys(channels))  # a colour camera's bands share one
        self._mode = mode
        self._min_gap_s = min_gap_s
        self._socket: socket.socket | None = None
        self._held: dict[int, _Setting] = {}  # by channel, as sent on this connection
        self._last_error = ""
        self._resting_until_s = -math.inf

    def open(self) -> None:
        self._disconnect()
        self.show([0] * len(self._bands))

    def show(self, levels_pct: Sequence[float]) -> None:
        wanted = self._settings(levels_pct)
        if self._socket is not None:
            with suppress(OSError):  # closed as idle, or rebooted: connect again and send everything
                # When nothing changes, any answer on the same connection also shows that there was no reboot.
                if not self._apply(wanted):
                    self._check_lights()
                return
        try:
            self._socket = socket.create_connection(self._address, TIMEOUT_S)
            to_be_off = {number: setting for number, setting in wanted.items() if not setting.level_pct}
            self._apply(to_be_off)  # whatever fails next
            self._set_up()
            self._apply(wanted)
        except (OSError, UnicodeError) as error:
            self._disconnect()
            raise DeviceError(f"{self._name} does not answer: {error}. Check its power, cable and address.") from error
        except DeviceError:
            self._disconnect()  # so that the next call sets it up whole
            raise

    def close(self) -> None:
        with suppress(DeviceError):
            self.show([0] * len(self._bands))
        self._disconnect()

    def _settings(self, levels_pct: Sequence[float]) -> dict[int, _Setting]:
        """By channel, from a level for each band."""
        lit: dict[int, _Setting] = {}
        for channel, level_pct in zip(self._bands, levels_pct, strict=True):
            check_duty(self._mode, level_pct, channel.pulse_us, self._min_gap_s)
            number, level = channel.number, f"{round(level_pct, 2):g}"
            command = {
                "continuous": f"RS{number},{level}",
                "switched": f"RW{number},{level}",
                "pulsed": f"RT{number},{channel.pulse_us / 1000:g},{_PULSE_DELAY_MS},{level}",
            }[self._mode]
            if not level_pct:
                continue
            first_on_channel = lit.setdefault(number, _Setting(level_pct, command, channel))
            if first_on_channel.command != command:
                raise DeviceError(f"Bands that share light channel {number} differ in level or pulse. Make them equal.")
        all_off = {channel.number: _Setting(0, f"RS{channel.number},0", channel) for channel in self._channels}
        return all_off | lit

    def _set_up(self) -> None:
        if self._mode != "continuous":
            self._send("TT0")  # its internal trigger would flash out of step with the cameras
            for channel in self._channels:
                self._send(f"RP{channel.number},{channel.trigger_input}")
        for channel in self._channels:
            # A new rating makes the controller sense the light again, so one that holds is not sent.
            if channel.rating and self._status(channel).has_another_rating(channel.rating):
                volts, amps = volts_and_amps(channel.rating)
                self._send(f"VL{channel.number},{volts:g},{amps:g}")
                time.sleep(SENSING_S)
        self._check_lights()

    def _apply(self, wanted: dict[int, _Setting]) -> bool:
        """Send what differs, and say whether anything did."""
        changes = [setting for number, setting in wanted.items() if self._held.get(number) != setting]
        self._held = {}  # unknown, should a command fail
        for setting in sorted(changes, key=lambda setting: setting.level_pct):  # lights go off before others come on
            if error_in(self._send(setting.command)) == ADJUSTED:
                self._check_adjusted(setting)
        self._held = wanted
        return bool(changes)

    def _check_adjusted(self, setting: _Setting) -> None:
        """Another delay does no harm, but another level or pulse is another light."""
        status = self._status(setting.channel)
        pulse_differs = setting.command.startswith("RT") and status.differs("PU", setting.channel.pulse_us / 1e6)
        if pulse_differs or status.differs("S SE", setting.level_pct):
            raise DeviceError(
                f"{self._name} changed the level or the pulse of {setting.command}, as it was out of range. "
                "Change that band's light_pct or exposure_us."
            )

    def _check_lights(self) -> None:
        """GR gives the last error once, and clears it. That a light stays dead shows only in its status."""
        number, code = event_in(self._exchange("GR"))
        is_ours = number in (0, *(channel.number for channel in self._channels))
        if is_ours and code not in HARMLESS_EVENTS:
            where = f" on channel {number}" if number else ""
            self._last_error = f"{self._name} reports error {code}{where}: {meaning_of(code)}."
            self._resting_until_s = time.monotonic() + REST_S
            raise DeviceError(self._last_error)
        if time.monotonic() < self._resting_until_s:
            raise DeviceError(self._last_error)
        for channel in self._channels:
            if fault := self._status(channel).light_fault:
                raise DeviceError(f"{self._name}, on channel {channel.number}: {fault}.")

    def _status(self, channel: Channel) -> Status:
        return Status.parse(self._send(f"ST{channel.number}"))

    def _send(self, command: str) -> str:
        reply = self._exchange(command)
        if (code := error_in(reply)) not in (0, ADJUSTED):
            raise DeviceError(
                f"{self._name} refused {command} with Err {code}: {meaning_of(code)}. "
                "Check light_channel, light_input, light_pct and exposure_us against its model and the light's rating."
            )
        return reply

    def _exchange(self, command: str) -> str:
        assert self._socket is not None
        deadline = time.monotonic() + TIMEOUT_S
        reply = b""
        try:
            self._socket.sendall(f"{command}\r".encode())
            while b">" not in reply:
                if time.monotonic() > deadline:
                    raise TimeoutError("no prompt in its reply")
                received = self._socket.recv(1024)
                if not received:
                    raise ConnectionError("it closed the connection")
                reply += received
        except OSError:
            self._disconnect()  # a late reply must not pass for the next command's
            raise
        return reply.decode(errors="replace").removeprefix(command)  # some models echo it

    def _disconnect(self) -> None:
        if self._socket is not None:
            self._socket.close()
        self._socket = None
        self._held = {}
