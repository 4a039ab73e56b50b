"""Tells systemd how the station is, by the protocol of sd_notify(3)."""

import os
import socket
import time
from contextlib import suppress

PING_S = 0.5


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._pinged_s = float("-inf")

    def send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)

    def ping(self) -> None:
        if time.monotonic() - self._pinged_s >= PING_S:
            self._pinged_s = time.monotonic()
            self.send("WATCHDOG=1")
