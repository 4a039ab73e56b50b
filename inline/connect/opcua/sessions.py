"""What a client's reads and writes do. No public hook of asyncua knows the session, so this extends its classes."""

import logging
import secrets
import time
from contextvars import ContextVar
from typing import Any, Protocol

from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import User
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.internal_subscription import InternalSubscription
from asyncua.server.user_managers import UserManager

from inline.connect.opcua.access import Caller, Doorkeeper
from inline.connect.opcua.messages import Read, Write
from inline.connect.opcua.nodes import INPUT_NAMES, VERDICTS, is_of_the_handshake
from inline.connect.opcua.subscriber import Subscriber
from inline.connect.opcua.writes import inputs_in, refusal

log = logging.getLogger(__name__)

Codes = ua.StatusCodes
MOST_READERS = 48
MOST_CONNECTIONS = 128  # the rest is for accounts that may write, and for clients that are signing in
READ_ONLY = ua.DataValue(ua.Variant(ua.AccessLevel.CurrentRead.mask, ua.VariantType.Byte))

_address: ContextVar[str] = ContextVar("address")  # of the client that is signing in


class Exchange(Protocol):
    async def __call__(self, request: Read | Write) -> None:
        """Ask the station, and show its answer in the nodes."""


class _Users(UserManager):
    def __init__(self, doorkeeper: Doorkeeper) -> None:
        self._doorkeeper = doorkeeper

    def get_user(
        self, iserver: Any, username: str | None = None, password: str | None = None, certificate: Any = None
    ) -> Any:
        return self._doorkeeper.caller(_address.get(), username, password, is_encrypted=bool(certificate))


class StationServer(InternalServer):
    def __init__(self, doorkeeper: Doorkeeper, exchange: Exchange) -> None:
        super().__init__(_Users(doorkeeper))
        self.doorkeeper = doorkeeper
        self.exchange = exchange
        self.sessions: set[Session] = set()
        self.max_connections = MOST_CONNECTIONS

    def read_for_the_subscribers(self) -> Read:
        """The PLC's subscription to the verdict counts as reading it. An engineer's open browser does not."""
        is_read = any(session.caller.is_the_plc and session.receives_the_verdict for session in self.sessions)
        return Read(may_acknowledge=is_read, is_surely_the_plc=is_read)

    def has_room_for(self, newcomer: "Session") -> bool:
        """No number of readers may keep the PLC out."""
        others = self.sessions - {newcomer}
        readers = sum(not (session.caller.may_write or session.subscriber.is_gone) for session in others)
        return newcomer.caller.may_write or readers < MOST_READERS

    async def close_revoked_sessions(self) -> None:
        for session in list(self.sessions):
            if not self.doorkeeper.is_still_valid(session.caller):
                await session.close_session()

    def create_session(self, name: Any, user: User | None = None, external: bool = False) -> InternalSession:
        return Session(self, name)

    def register_external_session(self, session: InternalSession) -> None:
        # asyncua counts its tokens up, and lets whoever names one go on in that session from another connection.
        session.auth_token = ua.NodeId(secrets.token_bytes(32), 0, ua.NodeIdType.ByteString)
        super().register_external_session(session)

    def register_server(self, server: Any, conf: Any = None) -> None:
        raise ServiceError(Codes.BadServiceUnsupported)  # asyncua would take these from anyone, without a session


class Session(InternalSession):
    def __init__(self, server: StationServer, peer: tuple[str, int]) -> None:
        super().__init__(server, server.aspace, server.subscription_service, f"{peer[0]} {peer[1]}", external=True)
        self._server = server
        self._address = peer[0]
        self._connection = ""
        self.subscriber = Subscriber()

    @property
    def caller(self) -> Caller:
        return self.user if isinstance(self.user, Caller) else Caller()

    @property
    def receives_the_verdict(self) -> bool:
        return self.subscriber.receives_the_verdict(self._subscriptions().values())

    async def activate_session(
        self, params: ua.ActivateSessionParameters, peer_certificate: bytes | None
    ) -> ua.ActivateSessionResult:
        _address.set(self._address)
        result = await super().activate_session(params, peer_certificate)
        if not self._server.has_room_for(self):
            log.warning("OPC UA has %d readers, so one from %s was refused", MOST_READERS, self._address)
            await self.close_session()
            raise ServiceError(Codes.BadTooManySessions)
        self._connection = secrets.token_hex()  # a session that moves to a new connection is activated again
        for subscription in self._subscriptions().values():  # asyncua has just bound them to that connection
            subscription.pub_request_callback = self.subscriber.watching(subscription.pub_request_callback)
        self._server.sessions.add(self)
        return result

    async def close_session(self, delete_subs: bool = True) -> None:
        self._server.sessions.discard(self)
        await super().close_session(True)

    async def read(self, params: ua.ReadParameters) -> list[ua.DataValue]:
        """One request gives one snapshot. Only the PLC's is fresh, so that no number of readers burdens the station."""
        nodes = {read.NodeId for read in params.NodesToRead if read.AttributeId == ua.AttributeIds.Value}
        if self.caller.may_write and any(map(is_of_the_handshake, nodes)):
            has_the_verdict = bool(nodes & VERDICTS)
            await self._server.exchange(Read(may_acknowledge=has_the_verdict, is_surely_the_plc=self.caller.is_the_plc))
        answers = zip(params.NodesToRead, await super().read(params), strict=True)
        return [READ_ONLY if self._asks_for_a_right_that_it_lacks(read) else value for read, value in answers]

    async def write(self, params: ua.WriteParameters) -> list[ua.StatusCode]:
        """The inputs of one request arrive together, or none of them does."""
        arrived_s, writes = time.monotonic(), params.NodesToWrite
        if not (self.caller.may_write and self._server.doorkeeper.is_still_valid(self.caller)):
            return len(writes) * [ua.StatusCode(Codes.BadUserAccessDenied)]
        refusals = [refusal(write, write.NodeId in self.aspace) for write in writes]
        if any(refusals):
            return [ua.StatusCode(code or Codes.BadOperationAbandoned) for code in refusals]
        who = f"{self.caller.name}, over OPC UA"
        await self._server.exchange(Write(inputs_in(writes), arrived_s, who, self._connection))
        return len(writes) * [ua.StatusCode()]

    async def create_subscription(
        self, params: ua.CreateSubscriptionParameters, callback: Any, request_callback: Any = None
    ) -> ua.CreateSubscriptionResult:
        return await super().create_subscription(params, callback, self.subscriber.watching(request_callback))

    def publish(self, acks: Any = None) -> tuple[int, list[ua.StatusCode]]:
        self.subscriber.note_a_request()
        return super().publish(acks)

    async def delete_subscriptions(self, ids: list[int]) -> list[ua.StatusCode]:
        own = self._subscriptions()
        return await super().delete_subscriptions([number if number in own else 0 for number in ids])

    async def transfer_subscriptions(self, params: ua.TransferSubscriptionsParameters, callback: Any) -> Any:
        raise ServiceError(Codes.BadServiceUnsupported)  # asyncua would hand any session's to any other

    def _subscriptions(self) -> dict[int, InternalSubscription]:
        of_all = self.subscription_service.subscriptions
        return {number: of_all[number] for number in of_all if of_all[number].session_id == self.session_id}

    def _asks_for_a_right_that_it_lacks(self, read: ua.ReadValueId) -> bool:
        is_for_its_rights = read.AttributeId == ua.AttributeIds.UserAccessLevel
        return is_for_its_rights and read.NodeId in INPUT_NAMES and not self.caller.may_write
