"""Runs a station and its servers until a signal stops them."""

import ctypes
import logging
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import uvicorn

from inline.config.folder import StationFolder
from inline.config.plc import ModbusConfig
from inline.config.station import StationConfig
from inline.connect.plc.handshake import Handshake
from inline.connect.plc.modbus import serving_modbus
from inline.connect.systemd import Notifier
from inline.errors import UserError
from inline.service import Line, running_service
from inline.station.station import Station
from inline.web.app import create_app

log = logging.getLogger(__name__)

M_ARENA_MAX = -8  # from glibc's malloc.h


def serve_station(line: Line, port: int | None = None, with_sign_in_link: bool = False) -> None:
    # uvicorn raises a signal again once it has stopped; this lets the station finish its parts then.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)  # or each thread keeps the largest buffers that it ever freed
    config = line.hardware.config
    certificate, key = _tls(line.hardware.folder, config)
    systemd = Notifier()
    with (
        running_service(line, feed_watchdog=systemd.ping) as service,
        _listen(config.web.host, config.web.port if port is None else port, "--port") as listener,
        _modbus(service.plc, config.plc.modbus),
    ):
        signal.signal(signal.SIGHUP, lambda *_: threading.Thread(target=_reload, args=(service.station,)).start())
        host = f"[{config.web.host}]" if ":" in config.web.host else config.web.host
        url = f"{'https' if certificate else 'http'}://{host}:{listener.getsockname()[1]}/"
        if with_sign_in_link:
            url += f"sign-in?token={service.store.accounts.add('demo', 'engineer', None, 'the demo')}"

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                await super().startup(sockets)
                if self.started:
                    print(f"{config.name} is running at {url}", file=sys.stderr, flush=True)
                    systemd.send("READY=1")

        settings = uvicorn.Config(
            create_app(service),
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=3,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        try:
            Server(settings).run([listener])
        finally:
            systemd.send("STOPPING=1")


@contextmanager
def _modbus(handshake: Handshake, config: ModbusConfig | None) -> Iterator[None]:
    with ExitStack() as stack:
        if config:
            listener = stack.enter_context(_listen(str(config.host), config.port, "`plc.modbus.port`"))
            stack.enter_context(serving_modbus(handshake, config, listener))
            print(f"Modbus TCP is at {config.host} port {listener.getsockname()[1]}", file=sys.stderr, flush=True)
        yield


def _reload(station: Station) -> None:
    try:
        station.reload("SIGHUP")
    except UserError as error:
        log.error("nothing was reloaded: %s", error)


def _tls(folder: StationFolder, config: StationConfig) -> tuple[str | None, str | None]:
    if not (config.web.certificate and config.web.key):
        return None, None
    certificate, key = str(folder.file(config.web.certificate)), str(folder.file(config.web.key))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise UserError(
            f"{folder.config}: `web.certificate` and `web.key` cannot be used: {error}. Give PEM files."
        ) from None
    return certificate, key


def _listen(host: str, port: int, setting: str) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Stop what uses it, or choose another with {setting}."
        ) from None
    # Connections inherit this. Without it, a poller that keeps its connection waits 40 ms for each reply.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
