"""Signing in and out."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from weakref import WeakValueDictionary

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from inline.domain.clock import Clock
from inline.store.accounts import SESSION_HOURS, Account, Accounts
from inline.web.access import SignedIn, cookie_name
from inline.web.dependencies import LanesDep, StoreDep
from inline.web.parameters import Body, Text

log = logging.getLogger(__name__)

router = APIRouter()

FAILURES_A_MINUTE = 5  # for one name at one address
MOST_IN_LINE = 20  # at one address


class Attempts:
    """Limits the guessing of passwords, without locking out another person or another screen.

    Passwords are checked one at a time, and the addresses take turns.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failures: deque[tuple[float, str, str]] = deque()  # when, the address and the name
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._in_line: Counter[str] = Counter()

    @asynccontextmanager
    async def turn(self, address: str, name: str) -> AsyncIterator[None]:
        if self._in_line[address] >= MOST_IN_LINE:
            raise _too_many()
        self._in_line += Counter([address])
        try:
            async with self._turns.setdefault(address, asyncio.Lock()):
                if self._recent_failures(address, name) >= FAILURES_A_MINUTE:
                    raise _too_many()
                yield
        finally:
            self._in_line -= Counter([address])  # which also drops an address that is down to none

    def count_failure(self, address: str, name: str) -> None:
        self._failures.append((self._clock.monotonic(), address, name))

    def _recent_failures(self, address: str, name: str) -> int:
        while self._failures and self._failures[0][0] < self._clock.monotonic() - 60:
            self._failures.popleft()
        return sum(failure[1:] == (address, name) for failure in list(self._failures))


def _too_many() -> HTTPException:
    return HTTPException(429, "Too many failed attempts. Wait a minute.", {"Retry-After": "60"})


class Credentials(Body):
    name: Text
    password: str = Field(max_length=200)


def _start(request: Request, response: Response, accounts: Accounts, account: Account) -> None:
    session = accounts.open_session(account)
    secure = request.url.scheme == "https"
    response.set_cookie(cookie_name(request), session, SESSION_HOURS * 3600, httponly=True, secure=secure)


@router.get("/api/v1/session")
def session(account: SignedIn) -> dict[str, Any]:
    return {"name": account and account.name, "role": account and account.role}


@router.post("/api/v1/session", status_code=204)
async def sign_in(
    request: Request, response: Response, lanes: LanesDep, store: StoreDep, credentials: Credentials
) -> None:
    accounts, name = store.accounts, credentials.name
    client = request.client.host if request.client else ""
    attempts: Attempts = request.app.state.attempts

    def check() -> None:
        if (account := accounts.by_password(name, credentials.password)) is None:
            attempts.count_failure(client, name)
            # What is no account's name may be a password, typed into the wrong field.
            log.warning("a sign-in as %r from %s failed", name if accounts.exists(name) else "an unknown name", client)
            raise HTTPException(401, "The name or the password is wrong.", {"WWW-Authenticate": "Bearer"})
        _start(request, response, accounts, account)

    async with attempts.turn(client, name):
        await lanes.passwords.run(request, check)


@router.delete("/api/v1/session", status_code=204)
def sign_out(request: Request, response: Response, store: StoreDep) -> None:
    if session := request.cookies.get(cookie_name(request)):
        store.accounts.close_session(session)
    response.delete_cookie(cookie_name(request))


@router.get("/sign-in", include_in_schema=False)
def sign_in_by_link(request: Request, store: StoreDep, token: str) -> Response:
    response = RedirectResponse("/", 303)
    if account := store.accounts.by_token(token):
        _start(request, response, store.accounts, account)
    return response
