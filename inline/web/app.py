"""The web application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Depends, FastAPI, HTTPException, Response
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from inline.commissioning.calibration_job import CalibrationJob
from inline.service import Service
from inline.training.job import TrainingJob
from inline.web.access import may_read
from inline.web.guard import Guard
from inline.web.metrics import StationCollector
from inline.web.part_pictures import PartPictures
from inline.web.problems import answer_with_problems
from inline.web.routes import alarms, changes, instrument, line, parts, plc, results, session, teach

STATIC = Path(__file__).parent / "static"


def create_app(service: Service) -> FastAPI:
    station = service.station
    training = TrainingJob(station.hardware.folder)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        training.stop()

    # FastAPI's own pages load scripts from the internet, so the dashboard lists the routes itself.
    app = FastAPI(title="inline", docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.service, app.state.studio, app.state.attempts = service, PartPictures(station), session.Attempts()
    app.state.training, app.state.calibrating = training, CalibrationJob(service)
    station.metrics.registry.register(StationCollector(service))
    answer_with_problems(app)
    app.mount("/static", StaticFiles(directory=STATIC))
    reading = [Depends(may_read)]
    for routes in (line, results, parts, alarms, changes, teach, instrument, plc):
        app.include_router(routes.router, prefix="/api/v1", dependencies=reading)
    app.include_router(session.router)
    app.add_middleware(Guard, names=[station.config.web.host, *station.config.web.names])

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    def docs() -> RedirectResponse:
        return RedirectResponse("/#api")

    @app.get("/metrics", dependencies=reading)
    def metrics() -> Response:
        return Response(generate_latest(station.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz")
    def healthy() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz", dependencies=reading)
    def ready() -> dict[str, str]:
        if station.state != "operational":
            raise HTTPException(503, "; ".join([station.state, *station.faults()]))
        return {"status": "ready"}

    return app
