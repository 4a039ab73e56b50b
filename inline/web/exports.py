"""Exports and lot reports. Each has a process of its own at a low priority, which ends when its client leaves."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import HTTPException, Response
from fastapi.responses import HTMLResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from inline.reports import export_process
from inline.reports.assessment import Assessment
from inline.reports.totals import Period
from inline.station.station import Station
from inline.store.filters import Filter
from inline.web.lanes import too_busy, unless_the_client_leaves

AT_ONCE = 2
MOST_WAITING = 20
CHUNK_BYTES = 64 * 1024
STALLED_S = 60  # a client that takes nothing for so long loses its place
COMMAND = ("nice", "-n", "10", sys.executable, "-m", export_process.__name__)


def page_to_save(name: str, assessment: Assessment) -> Response:
    """It is a download, since the station's own pages may hold no script."""
    return HTMLResponse(assessment.page(), headers=_as_a_file(name))


def _as_a_file(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename={name}"}


class Exports:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._running = asyncio.Semaphore(AT_ONCE)
        self._asked_for = 0

    def download(self, name: str, wanted: Filter, by: Period | None, with_names: bool = False) -> Response:
        station, plant = self._station.folder.path, self._station.config.plant
        job = export_process.ExportJob(station=station, wanted=wanted, plant=plant, by=by, with_names=with_names)
        return self._download(name, "text/csv", job)

    def report(self, wanted: Filter) -> Response:
        station, config = self._station.folder.path, self._station.config
        job = export_process.ReportJob(station=station, wanted=wanted, plant=config.plant, name=config.name)
        return self._download("report.html", "text/html", job)

    def _download(self, name: str, media_type: str, job: export_process.Job) -> Response:
        if self._asked_for >= AT_ONCE + MOST_WAITING:
            raise too_busy()
        return _Download(self, name, media_type, job)

    @asynccontextmanager
    async def started(self, job: export_process.Job) -> AsyncIterator[asyncio.subprocess.Process]:
        """When its turn has come."""
        self._asked_for += 1
        try:
            async with self._running:
                pipe = asyncio.subprocess.PIPE
                process = await asyncio.create_subprocess_exec(*COMMAND, stdin=pipe, stdout=pipe)
                try:
                    assert process.stdin
                    process.stdin.write(job.model_dump_json().encode())
                    process.stdin.close()
                    yield process
                finally:
                    with suppress(ProcessLookupError):
                        process.kill()
                    await process.communicate()
        finally:
            self._asked_for -= 1


class _Download(Response):
    def __init__(self, exports: Exports, name: str, media_type: str, job: export_process.Job) -> None:
        self.media_type = media_type
        self.init_headers(_as_a_file(name))
        self.status_code = 200
        self.background = None
        self._exports = exports
        self._job = job

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect):
            await unless_the_client_leaves(receive, self._stream(send))

    async def _stream(self, send: Send) -> None:
        async with self._exports.started(self._job) as process:
            assert process.stdout
            chunk = await process.stdout.read(CHUNK_BYTES)
            if not chunk:
                raise HTTPException(503, "The export failed. The station's log has the cause.")
            await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            while chunk:
                async with asyncio.timeout(STALLED_S):
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
                chunk = await process.stdout.read(CHUNK_BYTES)
            if await process.wait():  # the connection breaks, so that half a file is not taken for a whole one
                raise RuntimeError("an export failed part of the way")
        await send({"type": "http.response.body", "body": b""})
