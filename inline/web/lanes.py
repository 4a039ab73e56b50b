"""Where readers' heavy work runs: a job at a time in each lane, giving way to grading, and only while it is wanted."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Self, TypeVar

from fastapi import HTTPException, Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from inline.domain.record import Record
from inline.station.station import Station
from inline.store import cancelled_when

Answer = TypeVar("Answer")

MOST_WAITING = 200
LONGEST_S = 60  # for a job, with its wait
REST_PER_WORK = 4  # while the station grades, a lane rests so many times as long as it has worked
LONGEST_REST_S = 1
REST_STEP_S = 0.005


class Lane:
    def __init__(self, name: str, is_grading: Callable[[], bool]) -> None:
        self._thread = ThreadPoolExecutor(1, name)
        self._is_grading = is_grading
        self._waiting = 0
        self._rest_owed_s = 0.0

    async def run(self, request: Request, job: Callable[[], Answer]) -> Answer:
        """If the client leaves, a job that waits never starts, and a query that runs is cut short."""
        if self._waiting >= MOST_WAITING:
            raise too_busy()
        is_unwanted = threading.Event()
        self._waiting += 1
        try:
            async with asyncio.timeout(LONGEST_S):
                answer = asyncio.wrap_future(self._thread.submit(self._work, job, is_unwanted))
                return await unless_the_client_leaves(request.receive, answer)
        except TimeoutError:
            raise HTTPException(503, f"That took over {LONGEST_S} s. Ask for less, or export it as CSV.") from None
        finally:
            self._waiting -= 1
            is_unwanted.set()

    def _work(self, job: Callable[[], Answer], is_unwanted: threading.Event) -> Answer:
        rested_s = time.monotonic() + self._rest_owed_s
        while self._is_grading() and time.monotonic() < rested_s:
            if is_unwanted.wait(REST_STEP_S):
                raise ClientDisconnect
        started_s = time.thread_time()
        try:
            with cancelled_when(is_unwanted.is_set):
                return job()
        finally:
            self._rest_owed_s = min(REST_PER_WORK * (time.thread_time() - started_s), LONGEST_REST_S)


@dataclass(frozen=True)
class Lanes:
    """Apart, so that one engineer's search of a year does not freeze the screen at the line."""

    pages: Lane
    searches: Lane
    pictures: Lane
    passwords: Lane

    @classmethod
    def giving_way_to(cls, station: Station) -> Self:
        return cls(*(Lane(lane.name, lambda: station.busy) for lane in fields(cls)))


async def unless_the_client_leaves(receive: Receive, work: Awaitable[Answer]) -> Answer:
    """Raises ClientDisconnect if it does, and cancels the work."""

    async def until_it_leaves() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    working, watching = asyncio.ensure_future(work), asyncio.create_task(until_it_leaves())
    try:
        await asyncio.wait((working, watching), return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        watching.result()
        raise ClientDisconnect
    finally:
        working.cancel()
        watching.cancel()
        await asyncio.gather(working, watching, return_exceptions=True)


def as_json(record: Record) -> Response:
    """For a job's last step. FastAPI would do it on the loop that also answers the PLC."""
    return Response(record.model_dump_json(), media_type="application/json")


def too_busy() -> HTTPException:
    return HTTPException(503, "Too many such requests are waiting. Try again in a while.", {"Retry-After": "10"})
