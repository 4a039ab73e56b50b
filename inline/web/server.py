"""Runs a station and its servers until a signal stops them."""

import ctypes
import gc
import logging
import resource
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from inline.config.folder import StationFolder
from inline.config.plc import ModbusConfig
from inline.connect.opcua.identity import identity_of
from inline.connect.opcua.link import OpcUaLink
from inline.connect.opcua.messages import Start
from inline.connect.plc.modbus import serving_modbus
from inline.connect.systemd import Notifier
from inline.errors import UserError
from inline.service import Line, Service, running_service
from inline.station.station import Station
from inline.web.acceptor import Acceptor
from inline.web.app import create_app
from inline.web.http_server import HttpServer
from inline.web.tls import tls_context

log = logging.getLogger(__name__)

M_ARENA_MAX = -8  # from glibc's malloc.h
SWITCH_INTERVAL_S = 0.0005
BACKLOG = 2048


def serve_station(line: Line, port: int | None = None, with_sign_in_link: bool = False) -> None:
    # uvicorn raises a signal again once it has stopped; this lets the station finish its parts then.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    _tune_the_process()
    config = line.hardware.config
    systemd = Notifier()
    with (
        running_service(line, feed_watchdog=systemd.ping) as service,
        _listen(config.web.host, config.web.port if port is None else port, "--port") as listener,
        _modbus(service, config.plc.modbus),
        _opcua(service, line.hardware.folder),
    ):
        signal.signal(signal.SIGHUP, lambda *_: threading.Thread(target=_reload, args=(service.station,)).start())
        address, port_number = listener.getsockname()[:2]
        tls = tls_context(line.hardware.folder, config.web, address)
        host = f"[{config.web.host}]" if ":" in config.web.host else config.web.host
        url = f"{'https' if tls else 'http'}://{host}:{port_number}/"
        if with_sign_in_link:
            url += f"sign-in?token={service.store.accounts.add('demo', 'engineer', None, 'the demo')}"

        def on_ready() -> None:
            gc.freeze()  # or each full collection would hold up a part while it goes through all that was imported
            print(f"{config.name} is running at {url}", file=sys.stderr, flush=True)
            systemd.send("READY=1")

        acceptor = Acceptor(listener, tls, config.plc.plain_http)
        try:
            HttpServer(create_app(service), acceptor, on_ready).serve_until_a_signal()
        finally:
            systemd.send("STOPPING=1")


def _tune_the_process() -> None:
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)  # or each thread keeps the largest buffers that it ever freed
    # Grading gives up Python's lock thousands of times a part, and waits this long each time that a reader has it.
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


@contextmanager
def _modbus(service: Service, config: ModbusConfig | None) -> Iterator[None]:
    with ExitStack() as stack:
        if config:
            listener = stack.enter_context(_listen(str(config.host), config.port, "`plc.modbus.port`"))
            stack.enter_context(serving_modbus(service.plc, config, listener, service.clock))
            print(f"Modbus TCP is at {config.host} port {listener.getsockname()[1]}", file=sys.stderr, flush=True)
        yield


@contextmanager
def _opcua(service: Service, folder: StationFolder) -> Iterator[None]:
    config = service.station.config
    with ExitStack() as stack:
        if own := config.plc.opcua:
            identity = identity_of(folder, own, config.web.names)
            log.info("the OPC UA certificate has the SHA-256 fingerprint %s", identity.fingerprint)
            start = Start(folder.database, own, config.name, identity)
            link = OpcUaLink(start, service.station, service.plc, service.alarms)
            service.supervisor.watch(link.causes)
            port = stack.enter_context(link.running())
            print(f"OPC UA is at {own.host} port {port}", file=sys.stderr, flush=True)
        yield


def _reload(station: Station) -> None:
    try:
        station.reload("SIGHUP")
    except UserError as error:
        log.error("nothing was reloaded: %s", error)


def _listen(host: str, port: int, setting: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Stop what uses it, or choose another with {setting}."
        ) from None
    # Connections inherit this. Without it, a poller that keeps its connection waits 40 ms for each reply.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
