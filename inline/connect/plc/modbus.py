"""The handshake as Modbus TCP registers."""

# ruff: noqa: N802 (pymodbus names the methods of a datastore)

import asyncio
import socket
import struct
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from ipaddress import ip_address
from typing import Any, cast

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import SimData, SimDevice

from inline.config.plc import ModbusConfig
from inline.connect.plc.fields import FIRST_INPUT, OUTPUTS, Inputs
from inline.connect.plc.handshake import Handshake

READS, WRITES = (3, 4, 23), (16, 23)  # function codes
INPUTS = list(Inputs.model_fields)
VERDICT = 2 * list(OUTPUTS).index("verdict")


class _Registers:
    """Takes the place of pymodbus's datastore, so that each read is one fresh snapshot."""

    def __init__(self, handshake: Handshake, writer: ThreadPoolExecutor) -> None:
        self._handshake = handshake
        self._writer = writer

    async def async_getValues(self, unit: int, function: int, address: int, count: int) -> list[int] | ExcCodes:
        if function not in READS:
            return ExcCodes.ILLEGAL_FUNCTION
        if address + count <= 2 * len(OUTPUTS):
            reads_the_verdict = address <= VERDICT < address + count  # only then may it acknowledge that result
            reply = await asyncio.to_thread(self._handshake.read, "modbus" if reads_the_verdict else None)
            values = list(reply.values())
        elif 0 <= address - FIRST_INPUT <= 2 * len(INPUTS) - count:
            address -= FIRST_INPUT
            values = [self._handshake.inputs.get(name, 0) for name in INPUTS]
        else:
            return ExcCodes.ILLEGAL_ADDRESS
        return list(struct.unpack_from(f">{count}H", struct.pack(f">{len(values)}i", *values), 2 * address))

    async def async_setValues(self, unit: int, function: int, address: int, words: list[int]) -> ExcCodes | None:
        if function not in WRITES:
            return ExcCodes.ILLEGAL_FUNCTION
        first = address - FIRST_INPUT
        count = len(words)
        if first % 2 or count % 2 or not 0 <= first <= 2 * len(INPUTS) - count:  # half an id is another id
            return ExcCodes.ILLEGAL_ADDRESS
        values = struct.unpack(f">{count // 2}i", struct.pack(f">{count}H", *words))
        if min(values) < 0:
            return ExcCodes.ILLEGAL_VALUE
        inputs = dict(zip(INPUTS[first // 2 :], values, strict=False))
        await asyncio.wrap_future(self._writer.submit(self._handshake.write, inputs, "modbus", "the PLC, over Modbus"))
        return None


class _Connection(ServerRequestHandler):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        peer = transport.get_extra_info("peername")
        is_listed = peer and any(ip_address(peer[0]) in network for network in self.server.clients)
        if self.server.clients and not is_listed:
            self.close()


class _Server(ModbusTcpServer):
    def __init__(self, registers: _Registers, config: ModbusConfig, listener: socket.socket) -> None:
        super().__init__(SimDevice(0, [SimData(0)]))
        self.context = cast(Any, registers)
        self.clients = config.clients
        self.call_create = partial(self.loop.create_server, self.handle_new_connection, sock=listener)

    def callback_new_connection(self) -> _Connection:
        return _Connection(self, None, None, None)  # type: ignore[no-untyped-call]


@contextmanager
def serving_modbus(handshake: Handshake, config: ModbusConfig, listener: socket.socket) -> Iterator[None]:
    """On a loop of its own, so that a busy dashboard does not hold up the diverter."""

    async def start() -> _Server:
        server = _Server(_Registers(handshake, writer), config, listener)
        await server.serve_forever(background=True)
        return server

    # One writer keeps the inputs in the order that they came.
    with ThreadPoolExecutor(1, "modbus") as writer, asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        thread = threading.Thread(target=loop.run_forever, name="modbus", daemon=True)
        server = loop.run_until_complete(start())
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(server.close)
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
