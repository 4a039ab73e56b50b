"""Runs the OPC UA server's process, answers it, and starts it again if it ends."""

import logging
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from inline.connect.opcua.messages import Fields, News, Read, Request, Start, Write
from inline.connect.plc.handshake import Handshake
from inline.domain.alarm import Cause, ShownAlarm
from inline.domain.events import Event, ResultPublished
from inline.domain.result import Result
from inline.errors import UserError
from inline.monitoring.alarms import Alarms
from inline.station.station import Station

log = logging.getLogger(__name__)

COMMAND = ("nice", "-n", "5", sys.executable, "-P", "-m", "inline.connect.opcua.server")
MOST_WAITING_EVENTS = 10_000
EVENTS_AT_ONCE = 50
RESTART_S = 2
SILENT_S = 10  # a server that is well asks for news ten times a second
START_S = 120


class OpcUaLink:
    def __init__(self, start: Start, station: Station, handshake: Handshake, alarms: Alarms) -> None:
        self._start = start
        self._station = station
        self._handshake = handshake
        self._events: deque[Result | ShownAlarm] = deque(maxlen=MOST_WAITING_EVENTS)
        self._process: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._stopping = threading.Event()
        self._is_down = False
        station.subscribe(self._on_event)
        alarms.subscribe(self._events.append)

    @contextmanager
    def running(self) -> Iterator[int]:
        """Gives the port, once clients can connect."""
        try:
            connection = self._started()
            threading.Thread(target=self._run, args=(connection,), name="opcua", daemon=True).start()
            yield self._start.config.port
        finally:
            self._stopping.set()
            self._end_the_process()

    def causes(self) -> dict[str, Cause]:
        action = "It is started again by itself. The log has the cause."
        return {"opcua": Cause("station", "high", "The OPC UA server is down", action)} if self._is_down else {}

    def _on_event(self, event: Event) -> None:
        if isinstance(event, ResultPublished):
            self._events.append(event.result)

    def _started(self) -> Connection:
        ours, theirs = socket.socketpair()
        connection = Connection(ours.detach())
        with theirs, self._starting:
            if not self._stopping.is_set():
                # In a session of its own, so that Ctrl-C reaches the station alone, which then ends it.
                self._process = subprocess.Popen(COMMAND, stdin=theirs.fileno(), start_new_session=True)
        try:
            connection.send(self._start)
            answer = connection.recv() if connection.poll(START_S) else "The OPC UA server did not start in time."
        except (EOFError, OSError):
            answer = "The OPC UA server broke off. The log has the cause."
        if isinstance(answer, str):
            connection.close()
            raise UserError(answer)
        self._start = replace(self._start, config=self._start.config.model_copy(update={"port": answer}))
        return connection

    def _end_the_process(self) -> None:
        with self._starting:
            if self._process:
                self._process.kill()  # it holds nothing that could be lost
                self._process.wait()

    def _run(self, connection: Connection | None) -> None:
        while True:
            try:
                with connection or self._started() as own, suppress(EOFError, OSError):
                    self._is_down = False
                    while own.poll(SILENT_S):
                        own.send(self._answer(own.recv()))
                    log.error("the OPC UA server has hung for %d s", SILENT_S)
            except Exception as error:
                if not self._stopping.is_set():
                    log.error("the OPC UA server failed: %s", error, exc_info=not isinstance(error, UserError))
            connection, self._is_down = None, not self._stopping.is_set()
            self._end_the_process()
            if self._stopping.wait(RESTART_S):
                return
            log.error("the OPC UA server has ended, and is started again")

    def _answer(self, request: Request) -> Fields | News:
        handshake = self._handshake
        if isinstance(request, Write):
            handshake.write(request.inputs, request.arrived_s, "opcua", request.who, request.connection)
            return Fields(handshake.reply(None), handshake.inputs)
        if isinstance(request, Read):
            reply = handshake.reply("opcua" if request.may_acknowledge else None, request.is_surely_the_plc)
            return Fields(reply, handshake.inputs)
        events = [self._events.popleft() for _ in range(min(len(self._events), EVENTS_AT_ONCE))]
        return News(self._station.status(), self._station.setup.measurement_names(), events)
