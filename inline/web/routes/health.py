"""What supervisors and Prometheus ask for."""

from fastapi import APIRouter, Depends, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from inline.web.access import may_read
from inline.web.dependencies import ServiceDep, StationDep

router = APIRouter()


@router.get("/metrics", dependencies=[Depends(may_read)])
def metrics(service: ServiceDep) -> Response:
    return Response(service.metrics.as_text(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/healthz")
def healthy() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/readyz", dependencies=[Depends(may_read)])
def ready(station: StationDep) -> dict[str, str]:
    status = station.status()
    if status.state != "operational":
        raise HTTPException(503, "; ".join([status.state, *status.faults]))
    return {"status": "ready"}
