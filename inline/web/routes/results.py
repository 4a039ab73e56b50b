"""Results, their pictures, and totals."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from inline.domain.clock import stamp
from inline.reports.export import results_csv, table_csv
from inline.reports.totals import Period, shift_start, totals
from inline.store.results import Result
from inline.web.parameters import LARGEST, LARGEST_PAGE, Limit, Position, Running, Seq, Wanted, found

router = APIRouter()


def _download(name: str, lines: Iterator[str]) -> StreamingResponse:
    return StreamingResponse(
        lines, media_type="text/csv", headers={"Content-Disposition": f"attachment; filename={name}"}
    )


@router.get("/results")
def results(service: Running, after: Position = 0, limit: Limit = 100) -> dict[str, list[Result]]:
    """Oldest first."""
    return {"results": service.station.results.after(after, min(limit, LARGEST_PAGE))}


@router.get("/results.csv")
def export(service: Running, wanted: Wanted) -> StreamingResponse:
    return _download("results.csv", results_csv(service.station.results, wanted, service.station.config.plant))


@router.get("/history")
def history(service: Running, wanted: Wanted, before: Position = LARGEST, limit: Limit = 50) -> dict[str, list[Result]]:
    """Newest first, with later weights and operators' decisions."""
    return {
        "results": [
            *map(service.station.with_frames, service.station.results.history(wanted, min(limit, LARGEST_PAGE), before))
        ]
    }


@router.get("/results/latest")
def latest(service: Running) -> Result:
    return found(service.station.results.latest())


@router.get("/results/{seq}")
def result(service: Running, seq: Seq) -> Result:
    return found(service.station.results.get(seq))


@router.get("/limits/{identity}")
def limits(service: Running, identity: str) -> dict[str, Any]:
    return found(service.station.results.limits(identity))


@router.get("/yield")
def yields(service: Running, wanted: Wanted, by: Period = "shift") -> dict[str, list[dict[str, Any]]]:
    """Of the running shift, unless `since` or `lot` is given."""
    plant = service.station.config.plant
    if not wanted.since and not wanted.lot:
        wanted = replace(wanted, since=stamp(shift_start(datetime.now(UTC), plant)))
    return {"totals": totals(service.station.results.every(wanted), by, plant)}


@router.get("/yield.csv")
def export_yields(service: Running, wanted: Wanted, by: Period = "shift") -> StreamingResponse:
    return _download("yield.csv", table_csv(yields(service, wanted, by)["totals"]))
