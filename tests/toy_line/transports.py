"""A PLC's side of each transport. `exchange` writes the inputs and reads the block, or raises `LostError`."""

import asyncio
import json
import socket
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException

from asyncua import Client, ua
from pymodbus.exceptions import ModbusException

from inline.connect.certificates import own_certificate
from inline.connect.plc.fields import OUTPUTS
from tests.toy_line.line import Plc

CLIENT_URI = "urn:test:plc"


class LostError(Exception):
    pass


@contextmanager
def _lost_on(*errors):
    try:
        yield
    except (OSError, *errors) as error:
        raise LostError from error


class OverRest:
    def __init__(self, toy, token):
        self._http = HTTPConnection("127.0.0.1", toy.server.port, timeout=60)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def exchange(self, inputs):
        with _lost_on(HTTPException):
            self._http.request("POST", "/api/v1/plc", json.dumps(inputs).encode(), self._headers)
            reply = self._http.getresponse()
            body = json.load(reply)
            if reply.status == 409:  # an input was refused
                self._http.request("GET", "/api/v1/plc", headers=self._headers)
                body = json.load(self._http.getresponse())
            return body

    def close(self):
        self._http.close()


class OverModbus:
    def __init__(self, toy, token):
        self._plc = Plc(toy.modbus_port)

    def exchange(self, inputs):
        with _lost_on(ModbusException):
            return self._plc.exchange(**inputs)

    def close(self):
        self._plc.close()


async def opcua_client(toy, name=None, secret=None, encrypted=True):
    """Connected, and trusting the station's own certificate alone."""
    client = Client(f"opc.tcp://127.0.0.1:{toy.opcua_port}", timeout=60, watchdog_intervall=3600)
    client.application_uri = CLIENT_URI
    if encrypted:
        certificate, key = toy.place / "client.pem", toy.place / "client-key.pem"
        own_certificate(certificate, key, [socket.gethostname()], CLIENT_URI)
        await client.set_security_string(
            f"Basic256Sha256,SignAndEncrypt,{certificate},{key},{toy.folder.opcua_certificate}"
        )
    if name:
        client.set_user(name)
        client.set_password(secret)
    await client.connect()
    return client


def node(client, path):
    return client.get_node(f"ns=2;s={path}")


class OverOpcUa:
    def __init__(self, toy, token):
        self._runner = asyncio.Runner()
        self._client = self._runner.run(opcua_client(toy, "plc", token))

    def exchange(self, inputs):
        with _lost_on(ua.UaError):
            return self._runner.run(self._exchange(inputs))

    async def _exchange(self, inputs):
        nodes = [node(self._client, f"Inputs.{name}") for name in inputs]
        await self._client.write_values(nodes, [ua.Variant(value, ua.VariantType.Int32) for value in inputs.values()])
        return dict(zip(OUTPUTS, await node(self._client, "Handshake.Block").read_value(), strict=True))

    def close(self):
        with suppress(OSError, ua.UaError):
            self._runner.run(self._client.disconnect())
        self._runner.close()


TRANSPORTS = {"rest": OverRest, "modbus": OverModbus, "opcua": OverOpcUa}
