"""What a client's reads and writes do. No public hook of asyncua knows the session, so this extends its classes."""

import secrets
import time
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import User
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.internal_subscription import InternalSubscription
from asyncua.server.user_managers import UserManager

from inline.config.plc import LARGEST_DINT
from inline.connect.opcua.access import Caller, Doorkeeper
from inline.connect.opcua.nodes import INPUT_NAMES, VERDICTS, is_of_the_handshake
from inline.connect.opcua.requests import Read, Write

Codes = ua.StatusCodes
MOST_CONNECTIONS = 64
ASKS_AGAIN_S = 1  # a subscriber that is there asks for its next news as soon as it has the last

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
        """A subscription to the verdict counts as reading it."""
        callers = [session.caller for session in self.sessions if session.receives_the_verdict]
        return Read(any(caller.may_write for caller in callers), any(caller.is_the_plc for caller in callers))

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
        self._watches_the_verdict = False
        self._unasked_since_s: float | None = None  # since when news has waited for a Publish request

    @property
    def caller(self) -> Caller:
        return self.user if isinstance(self.user, Caller) else Caller()

    @property
    def receives_the_verdict(self) -> bool:
        """A session with a subscription outlives its connection by minutes, in which it is told nothing."""
        is_gone = self._unasked_since_s is not None and time.monotonic() - self._unasked_since_s > ASKS_AGAIN_S
        return self._watches_the_verdict and not is_gone

    async def activate_session(
        self, params: ua.ActivateSessionParameters, peer_certificate: bytes | None
    ) -> ua.ActivateSessionResult:
        _address.set(self._address)
        result = await super().activate_session(params, peer_certificate)
        self._connection = secrets.token_hex()  # a session that moves to a new connection is activated again
        for subscription in self._subscriptions().values():  # asyncua has just bound them to that connection
            subscription.pub_request_callback = partial(self._take_a_request, subscription.pub_request_callback)
        self._server.sessions.add(self)
        return result

    async def close_session(self, delete_subs: bool = True) -> None:
        self._server.sessions.discard(self)
        await super().close_session(True)

    async def read(self, params: ua.ReadParameters) -> list[ua.DataValue]:
        """One request gives one snapshot. Only the PLC's is fresh, so that no number of readers burdens the station."""
        nodes = {read.NodeId for read in params.NodesToRead if read.AttributeId == ua.AttributeIds.Value}
        if self.caller.may_write and any(map(is_of_the_handshake, nodes)):
            await self._server.exchange(Read(bool(nodes & VERDICTS), self.caller.is_the_plc))
        return await super().read(params)

    async def write(self, params: ua.WriteParameters) -> list[ua.StatusCode]:
        """The inputs of one request arrive together, or none of them does."""
        arrived_s, writes = time.monotonic(), params.NodesToWrite
        if not (self.caller.may_write and self._server.doorkeeper.is_still_valid(self.caller)):
            return len(writes) * [ua.StatusCode(Codes.BadUserAccessDenied)]
        refusals = [_refusal(write) for write in writes]
        if any(refusals):
            return [ua.StatusCode(code or Codes.BadOperationAbandoned) for code in refusals]
        inputs = {INPUT_NAMES[write.NodeId]: int(_value(write)) for write in writes}
        await self._server.exchange(Write(inputs, arrived_s, f"{self.caller.name}, over OPC UA", self._connection))
        return len(writes) * [ua.StatusCode()]

    async def create_subscription(
        self, params: ua.CreateSubscriptionParameters, callback: Any, request_callback: Any = None
    ) -> ua.CreateSubscriptionResult:
        return await super().create_subscription(params, callback, partial(self._take_a_request, request_callback))

    def publish(self, acks: Any = None) -> tuple[int, list[ua.StatusCode]]:
        self._unasked_since_s = None
        return super().publish(acks)

    async def create_monitored_items(self, params: ua.CreateMonitoredItemsParameters) -> Any:
        self._watches_the_verdict |= any(item.ItemToMonitor.NodeId in VERDICTS for item in params.ItemsToCreate)
        return await super().create_monitored_items(params)

    async def delete_subscriptions(self, ids: list[int]) -> list[ua.StatusCode]:
        own = set(self._subscriptions())
        results = await super().delete_subscriptions([number if number in own else 0 for number in ids])
        self._watches_the_verdict &= not own <= set(ids)
        return results

    async def transfer_subscriptions(self, params: ua.TransferSubscriptionsParameters, callback: Any) -> Any:
        raise ServiceError(Codes.BadServiceUnsupported)  # asyncua would hand any session's to any other

    def _subscriptions(self) -> dict[int, InternalSubscription]:
        of_all = self.subscription_service.subscriptions
        return {number: of_all[number] for number in of_all if of_all[number].session_id == self.session_id}

    def _take_a_request(self, take: Any, subscription_id: int) -> Any:
        """Each piece of news is the answer to one Publish request."""
        request = take(subscription_id)
        if request is None and self._unasked_since_s is None:
            self._unasked_since_s = time.monotonic()
        return request


def _value(write: ua.WriteValue) -> Any:
    return write.Value.Value.Value if write.Value.Value else None


def _refusal(write: ua.WriteValue) -> int | None:
    """Any integer type serves, since many clients do not ask for a node's own."""
    if write.NodeId not in INPUT_NAMES or write.AttributeId != ua.AttributeIds.Value or write.IndexRange:
        return Codes.BadNotWritable
    if not isinstance(value := _value(write), int):
        return Codes.BadTypeMismatch
    return None if 0 <= value <= LARGEST_DINT else Codes.BadOutOfRange
