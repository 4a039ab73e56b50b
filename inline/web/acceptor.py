"""Accepts the web server's connections, and decides for each whether it may do without TLS."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress

from inline.domain.addresses import Networks, is_among, is_loopback

log = logging.getLogger(__name__)

TLS_HANDSHAKE = b"\x16"  # its first byte, with which no HTTP request starts
SILENT_S = 30
MOST_SILENT = 256
USE_TLS = (
    b"HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"
    b"This station speaks HTTPS. Begin its address with https://, or list a PLC in `plc.plain_http`.\n"
)

SpeakHttp = Callable[[], asyncio.Protocol]


class Acceptor:
    """One port serves both: TLS to anyone, and plain HTTP to this machine and to the listed PLCs."""

    def __init__(self, listener: socket.socket, tls: ssl.SSLContext | None, plain_clients: Networks) -> None:
        self._listener = listener
        self._tls = tls
        self._plain_clients = plain_clients
        self._admissions: list[asyncio.Task[None]] = []  # of connections that are not yet in, oldest first

    async def accept(self, speak_http: SpeakHttp) -> None:
        """Until it is cancelled."""
        self._listener.setblocking(False)
        while True:
            try:
                connection, (client, *_) = await asyncio.get_running_loop().sock_accept(self._listener)
            except OSError as error:  # such as when the process is out of descriptors
                log.error("a connection cannot be accepted: %s", error)
                await asyncio.sleep(1)
                continue
            self._admissions = [admission for admission in self._admissions if not admission.done()]
            if len(self._admissions) >= MOST_SILENT:
                self._admissions.pop(0).cancel()
            self._admissions.append(asyncio.create_task(self._admit(connection, client, speak_http)))
            await asyncio.sleep(0)  # a flood of connections must not keep the loop from the others

    async def _admit(self, connection: socket.socket, client: str, speak_http: SpeakHttp) -> None:
        loop = asyncio.get_running_loop()
        # The copy that is handed on outlives this block, which closes the connection in every other case.
        with connection, suppress(OSError):
            async with asyncio.timeout(SILENT_S):
                wants_tls = await _first_byte(connection) == TLS_HANDSHAKE
                if wants_tls or is_loopback(client) or is_among(client, self._plain_clients):
                    await loop.connect_accepted_socket(
                        speak_http, connection.dup(), ssl=self._tls if wants_tls else None
                    )
                else:
                    await loop.sock_recv(connection, 2**16)  # unread bytes would reset the connection
                    await loop.sock_sendall(connection, USE_TLS)


async def _first_byte(connection: socket.socket) -> bytes:
    """It stays unread."""
    loop = asyncio.get_running_loop()
    has_spoken = asyncio.Event()
    loop.add_reader(connection, has_spoken.set)
    try:
        await has_spoken.wait()
    finally:
        loop.remove_reader(connection)
    return connection.recv(1, socket.MSG_PEEK)
