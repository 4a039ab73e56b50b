"""The PLC's handshake over REST."""

from fastapi import APIRouter, Request

from inline.connect.plc.fields import Inputs
from inline.connect.plc.handshake import Handshake
from inline.errors import UserError
from inline.web.access import Plc

router = APIRouter()


@router.get("/plc")
def read(request: Request) -> dict[str, int]:
    """The station's state and the oldest result that is not acknowledged, always as the same integer fields."""
    handshake: Handshake = request.app.state.plc
    return handshake.read("rest")


@router.post("/plc")
def write(request: Request, inputs: Inputs, who: Plc) -> dict[str, int]:
    """Set inputs or acknowledge, and get the next reply. A refused input does not stop the others."""
    handshake: Handshake = request.app.state.plc
    if refusals := handshake.write(inputs.model_dump(exclude_unset=True), "rest", who):
        raise UserError(" ".join(refusals))
    return handshake.read("rest")
