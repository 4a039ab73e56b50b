"""Signing in and out."""

import logging
from collections import deque
from typing import Any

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

FAILURES_A_MINUTE = 5

Guesser = tuple[str, str]  # an address, and the name that it tries


class Attempts:
    """Limits the guessing of passwords, without locking out another person or another screen.

    Passwords are checked one at a time, which also bounds the rate over all names and addresses.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._recent: deque[tuple[float, Guesser]] = deque()

    def begin(self, guesser: Guesser) -> None:
        """It counts as failed until it is forgiven, so that attempts side by side count too."""
        now_s = self._clock.monotonic()
        while self._recent and self._recent[0][0] < now_s - 60:
            self._recent.popleft()
        if sum(other == guesser for _, other in self._recent) >= FAILURES_A_MINUTE:
            raise HTTPException(429, "Too many failed attempts. Wait a minute.", {"Retry-After": "60"})
        self._recent.append((now_s, guesser))

    def forgive(self, guesser: Guesser) -> None:
        self._recent = deque(attempt for attempt in self._recent if attempt[1] != guesser)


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

    def check() -> None:
        if (account := accounts.by_password(name, credentials.password)) is None:
            # What is no account's name may be a password, typed into the wrong field.
            log.warning("a sign-in as %r from %s failed", name if accounts.exists(name) else "an unknown name", client)
            raise HTTPException(401, "The name or the password is wrong.", {"WWW-Authenticate": "Bearer"})
        _start(request, response, accounts, account)

    attempts: Attempts = request.app.state.attempts
    attempts.begin((client, name))
    await lanes.passwords.run(request, check)
    attempts.forgive((client, name))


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
