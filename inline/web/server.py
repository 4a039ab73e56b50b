"""Runs a station and its servers until a signal stops them."""

import ctypes
import logging
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import uvicorn

from inline.config.folder import StationFolder
from inline.config.station import StationConfig
from inline.connect.plc.handshake import Handshake
from inline.connect.plc.modbus import serving_modbus
from inline.connect.systemd import Notifier
from inline.errors import UserError
from inline.service import Service, running_service
from inline.store.accounts import Accounts
from inline.web.app import create_app

log = logging.getLogger(__name__)

M_ARENA_MAX = -8  # from glibc's malloc.h


def serve_station(folder: StationFolder, config: StationConfig, port: int | None = None, demo: bool = False) -> None:
    # uvicorn raises a signal again once it has stopped; this lets the station finish its parts then.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)  # or each thread keeps the largest buffers that it ever freed
    web, notifier, tls = config.web, Notifier(), _tls(folder, config)
    with (
        running_service(folder, config, notifier.ping) as service,
        _listen(web.host, web.port if port is None else port, "--port") as listener,
        _plc(service) as plc,
    ):
        app = create_app(service)
        app.state.plc = plc
        signal.signal(signal.SIGHUP, lambda *_: threading.Thread(target=_reload, args=(service,)).start())
        settings = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=3,
            ssl_certfile=tls[0],
            ssl_keyfile=tls[1],
        )
        host = f"[{web.host}]" if ":" in web.host else web.host
        url = f"{'https' if tls[0] else 'http'}://{host}:{listener.getsockname()[1]}/"
        if demo:
            url += f"sign-in?token={Accounts(service.station.database).add('demo', 'engineer', None, 'the demo')}"

        class Server(uvicorn.Server):
            async def startup(self, sockets: list[socket.socket] | None = None) -> None:
                await super().startup(sockets)
                if self.started:
                    print(f"{config.name} is running at {url}", file=sys.stderr, flush=True)
                    notifier.send("READY=1")

        try:
            Server(settings).run([listener])
        finally:
            notifier.send("STOPPING=1")


@contextmanager
def _plc(service: Service) -> Iterator[Handshake]:
    with ExitStack() as stack:
        handshake = stack.enter_context(closing(Handshake(service)))
        if modbus := service.station.config.plc.modbus:
            listener = stack.enter_context(_listen(str(modbus.host), modbus.port, "`plc.modbus.port`"))
            stack.enter_context(serving_modbus(handshake, modbus, listener))
            print(f"Modbus TCP is at {modbus.host} port {listener.getsockname()[1]}", file=sys.stderr, flush=True)
        yield handshake


def _reload(service: Service) -> None:
    try:
        service.changer.reload("SIGHUP")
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
