"""Who is asking, and what they may do."""

from collections.abc import Callable
from typing import Annotated, get_args
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from inline.domain.addresses import is_among, is_loopback
from inline.store.accounts import HANDSHAKE_ROLES, Account, Role
from inline.web.dependencies import StationDep, StoreDep

PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip")

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def cookie_name(request: Request) -> str:
    """Cookies ignore ports, and one machine may serve several lines."""
    return f"inline_{request.url.port or 0}"


def _account(request: Request, store: StoreDep, bearer: Bearer) -> Account | None:
    if bearer:
        return store.accounts.by_token(bearer.credentials)
    session = request.cookies.get(cookie_name(request))
    return store.accounts.by_session(session) if session else None


SignedIn = Annotated[Account | None, Depends(_account)]


def _unknown() -> HTTPException:
    return HTTPException(401, "Sign in, or send a token from `inline users`.", {"WWW-Authenticate": "Bearer"})


async def may_read(request: Request, station: StationDep, account: SignedIn) -> None:
    web = station.config.web
    client = request.client.host if request.client else ""
    if not (account or is_among(client, web.readers) or (web.local_readers and _is_local(request, client))):
        raise _unknown()


def _is_local(request: Request, client: str) -> bool:
    """A proxy on this machine connects from loopback too, on behalf of anyone. Any one of these gives it away."""
    names_another_host = request.url.hostname != "localhost" and not is_loopback(request.url.hostname or "")
    has_a_proxys_header = any(name.startswith(PROXY_HEADERS) for name in request.headers)
    speaks_like_nginx = request.scope["http_version"] == "1.0"
    return is_loopback(client) and not (names_another_host or has_a_proxys_header or speaks_like_nginx)


def _acting_as(*roles: Role) -> Callable[[Request, Account | None], str]:
    def who(request: Request, account: SignedIn) -> str:
        if account is None:
            raise _unknown()
        # A browser's tabs share one sign-in. Each says whose name it shows, so that it never acts as another.
        if (shown := unquote(request.headers.get("x-acting-as", account.name))) != account.name:
            raise HTTPException(412, f"Nothing was done: {account.name} has signed in here in place of {shown}.")
        if account.role not in roles:
            raise HTTPException(403, f"This needs the role {' or '.join(roles)}, and {account.name} is {account.role}.")
        return account.name

    return who


# A route's parameter of one of these types refuses other roles, and holds the name of who acts.
AsEngineer = Annotated[str, Depends(_acting_as("engineer"))]
AsQuality = Annotated[str, Depends(_acting_as("quality", "engineer"))]
AsOperator = Annotated[str, Depends(_acting_as("operator", "quality", "engineer"))]
AsPlc = Annotated[str, Depends(_acting_as(*HANDSHAKE_ROLES))]
AsController = Annotated[str, Depends(_acting_as("plc", "operator", "quality", "engineer"))]
AsAnyone = Annotated[str, Depends(_acting_as(*get_args(Role)))]
