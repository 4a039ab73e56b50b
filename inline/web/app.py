"""The routes."""

from pathlib import Path
from typing import Annotated, Any, Literal

import fastapi
from fastapi import Body, FastAPI, HTTPException, Query, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import FiniteFloat

from inline.station.samples import mark_for_laboratory
from inline.station.station import Station
from inline.station.studio import Studio
from inline.store.laboratory import Laboratory
from inline.store.results import Result
from inline.web.problems import answer_with_problems

STATIC = Path(__file__).parent / "static"
LARGEST_SEQ = 2**63 - 1

Seq = Annotated[int, fastapi.Path(ge=1, le=LARGEST_SEQ)]


def create_app(station: Station) -> FastAPI:
    app = FastAPI(title="inline", docs_url=None, redoc_url=None)
    answer_with_problems(app)
    app.mount("/static", StaticFiles(directory=STATIC))

    studio = Studio(station)

    def found(result: Result | None) -> Result:
        if result is None:
            raise HTTPException(404, "There is no such result.")
        return result

    @app.get("/", include_in_schema=False)
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/api/v1/status")
    def status() -> dict[str, Any]:
        return station.status()

    @app.get("/api/v1/results")
    def results(
        after: Annotated[int, Query(ge=0, le=LARGEST_SEQ)] = 0, limit: Annotated[int, Query(ge=1)] = 100
    ) -> dict[str, list[Result]]:
        return {"results": station.results.after(after, min(limit, 1000))}

    @app.get("/api/v1/results/latest")
    def latest() -> Result:
        return found(station.results.latest())

    @app.get("/api/v1/results/{seq}")
    def result(seq: Seq) -> Result:
        return found(station.results.get(seq))

    @app.get("/api/v1/results/{seq}/{kind}.jpg")
    def picture(seq: Seq, kind: Literal["color", "overlay"]) -> Response:
        try:
            return Response(studio.picture(seq, kind), media_type="image/jpeg")
        except LookupError:
            raise HTTPException(404, "No picture of this part is kept.") from None

    @app.get("/api/v1/lab-samples")
    def lab_samples() -> dict[str, Any]:
        return {"samples": Laboratory(station.database).samples(1000)}

    @app.post("/api/v1/lab-samples", status_code=201)
    def mark_lab_sample(seq: Annotated[int, Body(embed=True, ge=1, le=LARGEST_SEQ)]) -> dict[str, Any]:
        return {"id": mark_for_laboratory(station, seq), "seq": seq}

    @app.put("/api/v1/lab-samples/{sample_id}", status_code=204)
    def enter_lab_values(
        sample_id: str, values: dict[str, FiniteFloat], group: Annotated[str | None, Body()] = None
    ) -> None:
        Laboratory(station.database).enter({sample_id: (values, group)})

    @app.get("/api/v1/limits/{identity}")
    def limits(identity: str) -> dict[str, Any]:
        return found(station.results.limits(identity))

    @app.post("/api/v1/trigger", status_code=202)
    def trigger() -> dict[str, str]:
        station.trigger()
        return {"status": "triggered"}

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(station.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz")
    def healthy() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz")
    def ready() -> dict[str, str]:
        if faults := station.faults():
            raise HTTPException(503, "; ".join(faults))
        return {"status": "ready"}

    return app
