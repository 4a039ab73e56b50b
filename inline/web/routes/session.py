"""Signing in and out."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from inline.connect.attempts import Attempts, TooManyAttemptsError
from inline.store.accounts import SESSION_HOURS, Account, Accounts
from inline.web.access import SignedIn, cookie_name
from inline.web.dependencies import LanesDep, StoreDep
from inline.web.parameters import Body, Text

router = APIRouter()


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
            attempts.count_failure(client, name, accounts.exists(name))
            raise HTTPException(401, "The name or the password is wrong.", {"WWW-Authenticate": "Bearer"})
        _start(request, response, accounts, account)

    try:
        async with attempts.turn(client, name):
            await lanes.passwords.run(request, check)
    except TooManyAttemptsError:
        raise HTTPException(429, "Too many failed attempts. Wait a minute.", {"Retry-After": "60"}) from None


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
