"""Errors as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from inline.errors import UserError
from inline.store import StoreError
from inline.web.part_pictures import NotKeptError

# By pydantic's type of error: those that a person can make in a form.
MISTAKES = {
    "missing": "is missing",
    "string_too_short": "is blank",
    "string_too_long": "may have {max_length} characters at most",
    "string_pattern_mismatch": "has a character that is not allowed there",
    "greater_than": "must be above {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than_equal": "must be at most {le:g}",
    "int_from_float": "must be a whole number",
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a number",
}


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    body["detail"] = detail.encode(errors="replace").decode()  # it may quote half a surrogate pair
    return JSONResponse(body, status, headers, media_type="application/problem+json")


def _in_plain_words(mistake: Mapping[str, Any]) -> str:
    field = next(part for part in reversed(mistake["loc"]) if isinstance(part, str) and part != "[key]")
    words = MISTAKES.get(mistake["type"])
    return f"`{field}` {words.format(**mistake.get('ctx', {}))}." if words else f"`{field}`: {mistake['msg']}."


def answer_with_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, dict(error.headers or {}))

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, " ".join(map(_in_plain_words, error.errors())))

    @app.exception_handler(UserError)
    def mistaken(request: Request, error: UserError) -> JSONResponse:
        return problem(409, request.app.state.service.station.folder.without_paths(str(error)))

    @app.exception_handler(NotKeptError)
    def not_kept(request: Request, error: NotKeptError) -> JSONResponse:
        return problem(404, "No picture of this part is kept.")

    @app.exception_handler(StoreError)
    def store_failed(request: Request, error: StoreError) -> JSONResponse:
        return problem(503, f"The station's database fails: {error}.")

    @app.exception_handler(ClientDisconnect)
    def gone(request: Request, error: ClientDisconnect) -> JSONResponse:
        return problem(400, "The client has gone.")

    @app.exception_handler(Exception)
    def failed(request: Request, error: Exception) -> JSONResponse:
        return problem(500, "The station's log has the cause.")
