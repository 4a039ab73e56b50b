"""uvicorn, fed by our own acceptor, and made to close the connections that it would keep for ever."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import uvicorn
from fastapi import FastAPI

from inline.web.acceptor import SILENT_S, Acceptor

FINISHING_S = 2  # at a stop, requests get so long
CLEANING_UP_S = 3  # and their work so long again, to end as it does when a client leaves


class HttpServer(uvicorn.Server):
    def __init__(self, app: FastAPI, acceptor: Acceptor, on_ready: Callable[[], None]) -> None:
        grace_s = FINISHING_S + CLEANING_UP_S
        super().__init__(
            uvicorn.Config(
                app,
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=grace_s,
            )
        )
        self._acceptor = acceptor
        self._on_ready = on_ready
        self._idle_since_s: dict[tuple[Any, Any], float] = {}  # by connection and its last request

    def serve_until_a_signal(self) -> None:
        self.run(sockets=[])

    async def main_loop(self) -> None:
        protocol_class: Callable[..., asyncio.Protocol] = self.config.http_protocol_class
        speak_http = partial(
            protocol_class, config=self.config, server_state=self.server_state, app_state=self.lifespan.state
        )
        async with asyncio.TaskGroup() as tasks:
            accepting = tasks.create_task(self._acceptor.accept(speak_http))
            self._on_ready()
            await super().main_loop()
            accepting.cancel()
        asyncio.get_running_loop().call_later(FINISHING_S, self._break_off_all)

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:  # once a second
            self._close_the_idle()
        return await super().on_tick(counter)

    def _close_the_idle(self) -> None:
        """uvicorn waits without end for the rest of a request that has begun."""
        now_s = time.monotonic()
        last_requests = [(connection, connection.cycle) for connection in self._connections()]
        idle = [(connection, cycle) for connection, cycle in last_requests if not cycle or cycle.response_complete]
        self._idle_since_s = {key: self._idle_since_s.get(key, now_s) for key in idle}
        for (connection, _), since_s in self._idle_since_s.items():
            if now_s - since_s > SILENT_S and not connection.transport.is_closing():
                connection.transport.close()

    def _break_off_all(self) -> None:
        for connection in self._connections():
            connection.transport.abort()

    def _connections(self) -> list[Any]:
        return list(self.server_state.connections)
