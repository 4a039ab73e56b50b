"""Runs a station and its web server until a signal stops them."""

import ctypes
import signal
import socket
import sys

import uvicorn

from inline.errors import UserError
from inline.files.config import StationConfig, StationFolder
from inline.station.running import running_station
from inline.web.app import create_app

M_ARENA_MAX = -8  # from glibc's malloc.h


def serve_station(folder: StationFolder, config: StationConfig, port: int | None = None) -> None:
    # uvicorn raises a signal again once it has stopped; this lets the station finish its parts then.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)  # or each thread keeps the largest buffers that it ever freed
    host = config.web.host
    with (
        _listen(host, config.web.port if port is None else port) as listener,
        running_station(folder, config) as station,
    ):
        address = f"[{host}]" if ":" in host else host
        print(f"{config.name} is running at http://{address}:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
        settings = uvicorn.Config(create_app(station), log_config=None, access_log=False, timeout_graceful_shutdown=3)
        uvicorn.Server(settings).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Stop what uses it, or choose another with --port."
        ) from None
    # Connections inherit this. Without it, a poller that keeps its connection waits 40 ms for each reply.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
