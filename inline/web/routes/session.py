"""Signing in and out."""

import threading
from collections import deque
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from inline.domain.clock import Clock
from inline.store.accounts import SESSION_HOURS, Account, Accounts
from inline.web.access import SignedIn, cookie_name
from inline.web.dependencies import StoreDep
from inline.web.parameters import Body, Text

router = APIRouter()

ATTEMPTS_PER_CLIENT, ATTEMPTS_IN_ALL = 5, 30  # failed ones, a minute


class Attempts:
    """Limits the guessing of passwords."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._recent: deque[tuple[float, str]] = deque()
        self._lock = threading.Lock()

    def begin(self, client: str) -> tuple[float, str]:
        """It counts as failed until it is forgiven, so that attempts side by side count too."""
        with self._lock:
            while self._recent and self._recent[0][0] < self._clock.monotonic() - 60:
                self._recent.popleft()
            own = sum(other == client for _, other in self._recent)
            if own >= ATTEMPTS_PER_CLIENT or len(self._recent) >= ATTEMPTS_IN_ALL:
                raise HTTPException(429, "Too many failed attempts. Wait a minute.", {"Retry-After": "60"})
            self._recent.append(attempt := (self._clock.monotonic(), client))
            return attempt

    def forgive(self, attempt: tuple[float, str]) -> None:
        with self._lock:
            self._recent = deque(other for other in self._recent if other is not attempt)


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
def sign_in(request: Request, response: Response, store: StoreDep, credentials: Credentials) -> None:
    accounts = store.accounts
    attempts: Attempts = request.app.state.attempts
    attempt = attempts.begin(request.client.host if request.client else "")
    if (account := accounts.by_password(credentials.name, credentials.password)) is None:
        raise HTTPException(401, "The name or the password is wrong.", {"WWW-Authenticate": "Bearer"})
    attempts.forgive(attempt)
    _start(request, response, accounts, account)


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
