"""The handshake as Modbus TCP registers. pymodbus speaks the protocol; the connections are ours, to keep order."""

# ruff: noqa: N802 (pymodbus names the methods of a datastore)

import asyncio
import logging
import math
import socket
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, cast

from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusException
from pymodbus.framer import FramerSocket
from pymodbus.pdu import DecodePDU, ExceptionResponse, ModbusPDU

from inline.config.plc import ModbusConfig
from inline.connect.plc.fields import ABSENT, FIRST_INPUT, OUTPUTS, Inputs, Reply
from inline.connect.plc.handshake import Handshake
from inline.domain.addresses import is_among
from inline.domain.clock import Clock

log = logging.getLogger(__name__)

FUNCTIONS = (3, 4, 16, 23)  # read holding or input registers, write registers, and both at once
INPUTS = list(Inputs.model_fields)
VERDICT = 2 * list(OUTPUTS).index("verdict")

HEADER = struct.Struct(">HHHB")  # the transaction, the protocol, the bytes that follow, and the unit
LONGEST_PDU = 253
MOST_CONNECTIONS = 64
MOST_PIPELINED = 32
FIRST_REQUEST_S = 10
NEXT_REQUEST_S = 300
TAKING_A_REPLY_S = 10


@dataclass(frozen=True)
class _Request:
    transaction: int
    unit: int
    pdu: bytes
    arrived_s: float


class _Registers:
    """Takes the place of pymodbus's datastore for one request, so that each read is one fresh snapshot."""

    def __init__(self, handshake: Handshake, config: ModbusConfig, arrived_s: float, connection: object) -> None:
        self._handshake = handshake
        # Packing the fields and the registers alike puts the low word first, and leaves each word's bytes as they are.
        self._order = ">" if config.word_order == "high_first" else "<"
        self._arrived_s = arrived_s
        self._connection = connection

    async def async_getValues(self, unit: int, function: int, address: int, count: int) -> list[int] | ExcCodes:
        if address + count <= 2 * len(OUTPUTS):
            reads_the_verdict = address <= VERDICT < address + count  # only then may it acknowledge that result
            reply = await asyncio.to_thread(self._handshake.reply, "modbus" if reads_the_verdict else None)
            values: list[float] = list((reply.fields | _floats(reply)).values())
        elif 0 <= address - FIRST_INPUT <= 2 * len(INPUTS) - count:
            address -= FIRST_INPUT
            values = [self._handshake.inputs.get(name, 0) for name in INPUTS]
        else:
            return ExcCodes.ILLEGAL_ADDRESS
        packed = b"".join(
            struct.pack(self._order + ("f" if isinstance(value, float) else "i"), value) for value in values
        )
        return list(struct.unpack_from(f"{self._order}{count}H", packed, 2 * address))

    async def async_setValues(self, unit: int, function: int, address: int, words: list[int]) -> ExcCodes | None:
        first = address - FIRST_INPUT
        count = len(words)
        if first % 2 or count % 2 or not 0 <= first <= 2 * len(INPUTS) - count:  # half an id is another id
            return ExcCodes.ILLEGAL_ADDRESS
        values = struct.unpack(f"{self._order}{count // 2}i", struct.pack(f"{self._order}{count}H", *words))
        if min(values) < 0:
            return ExcCodes.ILLEGAL_VALUE
        inputs = dict(zip(INPUTS[first // 2 :], values, strict=False))
        who = "the PLC, over Modbus"
        await asyncio.to_thread(self._handshake.write, inputs, self._arrived_s, "modbus", who, self._connection)
        return None


def _floats(reply: Reply) -> dict[str, float]:
    """The slots that hold a float. One that is not valid is NaN."""
    slots = {name: place.slot for name, place in reply.config.measurements.items() if place.type == "float"}
    measurements = reply.result.measurements if reply.result else {}
    return {
        f"value_{slot}": math.nan if reply.fields[f"value_{slot}"] == ABSENT else float(measurements[name])
        for name, slot in slots.items()
    }


class _Server:
    def __init__(self, handshake: Handshake, config: ModbusConfig, clock: Clock) -> None:
        self._handshake = handshake
        self._config = config
        self._clock = clock
        self._decoder = DecodePDU(is_server=True)
        self._framer = FramerSocket(self._decoder)
        self._last_heard_s: dict[asyncio.StreamWriter, float] = {}  # of each connection, in the order they came

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One task stamps the requests as they arrive, and another answers them one by one."""
        try:
            if self._is_listed(writer):
                self._admit(writer)
                requests: asyncio.Queue[_Request | None] = asyncio.Queue(MOST_PIPELINED)
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._receive(reader, writer, requests))
                    tasks.create_task(self._answer(requests, writer))
        except* (OSError, asyncio.CancelledError):  # the client has gone, or the station stops
            writer.transport.abort()
        finally:
            self._last_heard_s.pop(writer, None)
            writer.close()

    def _is_listed(self, writer: asyncio.StreamWriter) -> bool:
        peer = writer.get_extra_info("peername")
        clients = self._config.clients
        return not clients or (bool(peer) and is_among(peer[0], clients))

    def _admit(self, writer: asyncio.StreamWriter) -> None:
        """A PLC that reconnects must always get in, so the connection that has been quiet for longest makes room."""
        if len(self._last_heard_s) >= MOST_CONNECTIONS:
            quietest = min(self._last_heard_s, key=self._last_heard_s.__getitem__)
            del self._last_heard_s[quietest]
            quietest.transport.abort()
        self._last_heard_s[writer] = float("-inf")

    async def _receive(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, requests: asyncio.Queue[_Request | None]
    ) -> None:
        """Until the client leaves, falls silent or speaks something else."""
        patience_s = FIRST_REQUEST_S
        with suppress(asyncio.IncompleteReadError, TimeoutError):
            while writer in self._last_heard_s:
                async with asyncio.timeout(patience_s):
                    transaction, protocol, length, unit = HEADER.unpack(await reader.readexactly(HEADER.size))
                    if protocol != 0 or not 1 <= length - 1 <= LONGEST_PDU:
                        break
                    request = _Request(transaction, unit, await reader.readexactly(length - 1), self._clock.monotonic())
                self._last_heard_s[writer] = request.arrived_s
                patience_s = NEXT_REQUEST_S
                await requests.put(request)
        await requests.put(None)

    async def _answer(self, requests: asyncio.Queue[_Request | None], writer: asyncio.StreamWriter) -> None:
        while request := await requests.get():
            response = await self._response(request, writer)
            response.transaction_id, response.dev_id = request.transaction, request.unit
            writer.write(self._framer.buildFrame(response))
            async with asyncio.timeout(TAKING_A_REPLY_S):  # Python 3.11's `wait_for` can swallow the order to stop
                await writer.drain()

    async def _response(self, request: _Request, connection: object) -> ModbusPDU:
        function = request.pdu[0]
        if function not in FUNCTIONS:
            return ExceptionResponse(function & 0x7F, ExcCodes.ILLEGAL_FUNCTION)
        registers = cast(Any, _Registers(self._handshake, self._config, request.arrived_s, connection))
        try:
            return await self._decoder.decode(request.pdu).datastore_update(registers, request.unit)
        except ModbusException:
            return ExceptionResponse(function, ExcCodes.ILLEGAL_VALUE)
        except Exception:
            log.exception("a Modbus request failed")
            return ExceptionResponse(function, ExcCodes.DEVICE_FAILURE)


@contextmanager
def serving_modbus(handshake: Handshake, config: ModbusConfig, listener: socket.socket, clock: Clock) -> Iterator[None]:
    """On a loop of its own, so that a busy dashboard does not hold up the diverter."""
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        server = loop.run_until_complete(asyncio.start_server(_Server(handshake, config, clock).serve, sock=listener))
        thread = threading.Thread(target=loop.run_forever, name="modbus", daemon=True)
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(server.close)
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
