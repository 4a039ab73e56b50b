"""Putting parts and lots on hold, and releasing them."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, StringConstraints

from inline.domain.record import LARGEST_ID
from inline.store.holds import LONGEST_REASON, Held, Hold
from inline.web.access import AsOperator, AsQuality, SignedIn
from inline.web.anonymous import anonymous_hold
from inline.web.dependencies import StoreDep
from inline.web.parameters import Body, Seq, Text

router = APIRouter()

RELEASED_LISTED = 30


class Reasoned(Body):
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_REASON)]


class NewHold(Reasoned):
    lot: Text | None = None
    first_seq: int | None = Field(None, ge=1, le=LARGEST_ID)
    last_seq: int | None = Field(None, ge=1, le=LARGEST_ID, description="By default `first_seq`")


@router.get("/holds")
def holds(store: StoreDep, account: SignedIn) -> dict[str, list[Hold]]:
    """All that are open, and then the latest that were released."""
    latest = store.holds.latest(RELEASED_LISTED)
    return {"holds": latest if account else list(map(anonymous_hold, latest))}


@router.post("/holds", status_code=201)
def place_hold(store: StoreDep, new: NewHold, who: AsOperator) -> Hold:
    """On a `lot`, or on the parts from `first_seq` to `last_seq`."""
    held = Held(lot=new.lot, first_seq=new.first_seq, last_seq=new.last_seq or new.first_seq)
    return store.holds.place(held, new.reason, who)


@router.post("/holds/{number}/release")
def release_hold(store: StoreDep, number: Seq, release: Reasoned, who: AsQuality) -> Hold:
    return store.holds.release(number, release.reason, who)
