"""The web application."""

from functools import partial
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from inline.connect.attempts import Attempts
from inline.grading.workers import GivingWay
from inline.quality.lab_pairs import LabPairs
from inline.reports.page import plotly_script
from inline.service import Service
from inline.web.access import may_read
from inline.web.exports import Exports
from inline.web.giving_way import ReadersGiveWay
from inline.web.guard import Guard
from inline.web.lanes import Lanes
from inline.web.part_pictures import PATIENCE_S, PartPictures
from inline.web.problems import answer_with_problems
from inline.web.routes import (
    alarms,
    changes,
    corrections,
    health,
    holds,
    instrument,
    laboratory,
    line,
    moisture,
    parts,
    plc,
    quality,
    results,
    session,
    simulation,
    teach,
)

STATIC = Path(__file__).parent / "static"
API_ROUTES = (
    *(line, results, moisture, parts, laboratory, corrections, quality, holds),
    *(alarms, changes, teach, instrument, plc),
)


def create_app(service: Service) -> FastAPI:
    # FastAPI's own pages load scripts from the internet, so the dashboard lists the routes itself.
    app = FastAPI(title="inline", docs_url=None, redoc_url=None)
    app.state.service = service
    app.state.pictures = PartPictures(service.station, service.store.results)
    app.state.lab_pairs = LabPairs(
        service.station.folder, service.store, partial(GivingWay, lambda: service.station.busy, PATIENCE_S)
    )
    app.state.lanes = Lanes.giving_way_to(service.station)
    app.state.exports = Exports(service.station)
    app.state.attempts = Attempts(service.clock)
    answer_with_problems(app)
    web = service.station.config.web
    app.add_middleware(Guard, names=[web.host, *web.names], clock=service.clock)
    app.add_middleware(ReadersGiveWay, is_grading=lambda: service.station.busy)

    for routes in (*API_ROUTES, simulation) if service.simulation else API_ROUTES:
        app.include_router(routes.router, prefix="/api/v1", dependencies=[Depends(may_read)])
    # These say for themselves who may read them.
    app.include_router(session.router)
    app.include_router(health.router)

    @app.get("/plotly.min.js", include_in_schema=False)
    def plotly() -> FileResponse:
        return FileResponse(plotly_script())

    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    def docs() -> RedirectResponse:
        return RedirectResponse("/#api")

    return app
