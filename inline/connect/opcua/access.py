"""Who may connect over OPC UA: the station's accounts, with their roles."""

import asyncio
from dataclasses import dataclass

from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import User, UserRole

from inline.config.plc import OpcUaConfig
from inline.connect.attempts import Attempts, TooManyAttemptsError
from inline.domain.clock import SYSTEM_CLOCK
from inline.store.accounts import HANDSHAKE_ROLES, AccountRow, Accounts


@dataclass
class Caller(User):
    """To asyncua everyone is a plain user, since its administrators may change the address space."""

    role: UserRole = UserRole.User
    account: AccountRow | None = None  # as it was at the sign-in; None for an anonymous reader

    @property
    def may_write(self) -> bool:
        return self.account is not None and self.account.role in HANDSHAKE_ROLES

    @property
    def is_the_plc(self) -> bool:
        return self.account is not None and self.account.role == "plc"


class Doorkeeper:
    def __init__(self, accounts: Accounts, config: OpcUaConfig) -> None:
        self._accounts = accounts
        self._config = config
        self._attempts = Attempts(SYSTEM_CLOCK)
        self._hashing = asyncio.Lock()  # a password's hash takes a core for a moment

    async def caller(self, address: str, name: str | None, secret: str | None, is_encrypted: bool) -> Caller | None:
        """`secret` is the account's password or its token. None refuses."""
        # asyncua opens an unencrypted channel to anyone, so that they can ask for the endpoints.
        if not (is_encrypted or self._config.unencrypted):
            raise ServiceError(ua.StatusCodes.BadSecurityModeRejected)
        if name is None:
            return Caller() if self._config.anonymous_read else None
        try:
            async with self._attempts.turn(address, name):
                if row := await self._account(name, secret or ""):
                    return Caller(name=name, account=row)
                self._attempts.count_failure(address, name, self._accounts.exists(name))
        except TooManyAttemptsError:
            pass
        return None

    def is_still_valid(self, caller: Caller) -> bool:
        return caller.name is None or self._accounts.row_of(caller.name) == caller.account

    async def _account(self, name: str, secret: str) -> AccountRow | None:
        row, account = self._accounts.row_of(name), self._accounts.by_token(secret)
        if account is None:
            async with self._hashing:
                account = await asyncio.to_thread(self._accounts.by_password, name, secret)
        return row if account and account.name == name else None
