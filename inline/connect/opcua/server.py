"""The OPC UA server's process. Its standard input is its connection to the station, and it ends when that closes."""

import asyncio
import logging
import sys
from contextlib import closing, suppress
from datetime import UTC, datetime
from multiprocessing.connection import Connection
from typing import Any

from asyncua import Server, ua

from inline.connect.opcua.access import Doorkeeper
from inline.connect.opcua.events import Events
from inline.connect.opcua.messages import AskForNews, News, Read, Request, Start, Write
from inline.connect.opcua.nodes import StationNodes
from inline.connect.opcua.sessions import StationServer
from inline.domain.release import RELEASE
from inline.domain.result import Result
from inline.errors import UserError
from inline.store import Store, StoreError

NEWS_S = 0.1
FOR_THE_PLC_S = 0.02  # while it is subscribed to the verdict
LARGEST_MESSAGE = 2**22
ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]


class OpcUaServer:
    def __init__(self, start: Start, station: Connection, store: Store) -> None:
        self._start = start
        self._station = station
        self._store = store
        self._sessions = StationServer(Doorkeeper(store.accounts, start.config), self._exchange)
        self._server = Server(self._sessions)
        self._nodes = StationNodes(self._server)

    async def run(self) -> None:
        await self._server.init()
        await self._secure()
        events = await Events.add(self._server, await self._nodes.add_all())
        self._station.send(await self._listen())
        await asyncio.gather(self._follow_the_news(events), self._follow_the_handshake())

    async def _secure(self) -> None:
        server, identity, config = self._server, self._start.identity, self._start.config
        await server.load_certificate(identity.certificate_pem, format="pem")
        await server.load_private_key(identity.key_pem, format="pem")
        await server.set_application_uri(identity.application_uri)
        policies, tokens = [*ENCRYPTED], [ua.UserNameIdentityToken]
        if config.unencrypted:
            policies.append(ua.SecurityPolicyType.NoSecurity)
        if config.anonymous_read:
            tokens.append(ua.AnonymousIdentityToken)
        server.set_security_policy(policies)
        server.set_identity_tokens(tokens)

    async def _listen(self) -> int:
        server, host, port = self._server, self._start.config.host, self._start.config.port
        server.set_server_name(f"inline: {self._start.name}")
        server.application_type, server.product_uri = ua.ApplicationType.Server, "urn:inline"
        await server.set_build_info(server.product_uri, "inline", "inline", RELEASE, "", datetime.now(UTC))
        server.limits.max_message_size = LARGEST_MESSAGE
        server.set_endpoint(f"opc.tcp://{f'[{host}]' if host.version == 6 else host}:{port}")
        try:
            await server.start()
        except OSError as error:
            mend = "Stop what uses it, or choose another with `plc.opcua.port`."
            raise UserError(f"Cannot listen on {host}:{port}: {error.strerror}. {mend}") from None
        assert server.bserver
        return server.bserver.port

    async def _follow_the_news(self, events: Events) -> None:
        before_the_start = None
        with suppress(StoreError):
            before_the_start = self._store.results.latest()
        while True:
            news: News = self._ask(AskForNews())
            await self._nodes.show_news(news)
            if before_the_start:
                await self._nodes.show_result(before_the_start)
                before_the_start = None
            for event in news.events:
                if isinstance(event, Result):
                    await self._nodes.show_result(event)
                    await events.fire_result(event)
                else:
                    await events.fire_alarm(event)
            with suppress(StoreError):
                await self._sessions.close_revoked_sessions()
            await asyncio.sleep(NEWS_S)

    async def _follow_the_handshake(self) -> None:
        while True:
            read = self._sessions.read_for_the_subscribers()
            await self._exchange(read)
            await asyncio.sleep(FOR_THE_PLC_S if read.may_acknowledge else NEWS_S)

    async def _exchange(self, request: Read | Write) -> None:
        await self._nodes.show_fields(self._ask(request))

    def _ask(self, request: Request) -> Any:
        """It blocks the loop, so that no other answer can come between this one and the read that asked for it."""
        self._station.send(request)
        return self._station.recv()


def main() -> None:
    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("inline").setLevel(logging.INFO)
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # it logs each mistake of each client, with a traceback
    with Connection(sys.stdin.fileno()) as station, suppress(EOFError, ConnectionError):
        start: Start = station.recv()
        try:
            with closing(Store(start.database, create=False)) as store:
                asyncio.run(OpcUaServer(start, station, store).run())
        except UserError as error:
            station.send(str(error))


if __name__ == "__main__":
    main()
