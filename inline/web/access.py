"""Who is asking, and what they may do."""

from collections.abc import Callable
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from inline.store.accounts import Account, Role
from inline.web.dependencies import StationDep, StoreDep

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
    try:
        client = ip_address(request.client.host if request.client else "")
        listed = client.is_loopback or any(client in network for network in station.config.web.readers)
    except ValueError:
        listed = False
    if not (account or listed):
        raise _unknown()


def _acting_as(*roles: Role) -> Callable[[Account | None], str]:
    def who(account: SignedIn) -> str:
        if account is None:
            raise _unknown()
        if account.role not in roles:
            raise HTTPException(403, f"This needs the role {' or '.join(roles)}, and {account.name} is {account.role}.")
        return account.name

    return who


# A route's parameter of one of these types refuses other roles, and holds the name of who acts.
AsEngineer = Annotated[str, Depends(_acting_as("engineer"))]
AsOperator = Annotated[str, Depends(_acting_as("operator", "engineer"))]
AsPlc = Annotated[str, Depends(_acting_as("plc", "engineer"))]
AsController = Annotated[str, Depends(_acting_as("plc", "operator", "engineer"))]
