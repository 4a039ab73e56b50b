"""Results, their history, and totals."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from inline.domain.clock import stamp
from inline.domain.record import LARGEST_ID, Record
from inline.domain.result import NotedResult, Result
from inline.reports.export import results_csv, table_csv
from inline.reports.totals import Period, shift_start, totals
from inline.station.station import Station
from inline.store.results import Filter
from inline.web.dependencies import ServiceDep, StationDep, StoreDep
from inline.web.parameters import LARGEST_PAGE, Limit, Position, Seq, Wanted, or_404

router = APIRouter()


class HistoryEntry(NotedResult):
    has_frames: bool
    """Whether pictures of it can still be drawn."""


class ResultPage(Record):
    results: list[Result]


class HistoryPage(Record):
    results: list[HistoryEntry]


@router.get("/results")
def results(store: StoreDep, after: Position = 0, limit: Limit = 100) -> ResultPage:
    """Oldest first."""
    return ResultPage(results=store.results.after(after, min(limit, LARGEST_PAGE)))


@router.get("/results.csv")
def export(store: StoreDep, station: StationDep, wanted: Wanted) -> StreamingResponse:
    return _download("results.csv", results_csv(store.results, wanted, station.config.plant))


@router.get("/results/latest")
def latest(store: StoreDep) -> Result:
    return or_404(store.results.latest())


@router.get("/results/{seq}")
def result(store: StoreDep, seq: Seq) -> Result:
    return or_404(store.results.get(seq))


@router.get("/history")
def history(
    store: StoreDep, station: StationDep, wanted: Wanted, before: Position = LARGEST_ID, limit: Limit = 50
) -> HistoryPage:
    """Newest first, with later weights and operators' decisions."""
    noted_results = store.results.history(wanted, min(limit, LARGEST_PAGE), before)
    return HistoryPage(results=[_entry(station, noted) for noted in noted_results])


@router.get("/history/{seq}")
def part(store: StoreDep, station: StationDep, seq: Seq) -> HistoryEntry:
    """A result with its later weight and decision, and whether its frames are still kept."""
    return _entry(station, or_404(next(iter(store.results.history(Filter(seq=seq), 1)), None)))


@router.get("/limits/{identity}")
def limits(store: StoreDep, identity: str) -> dict[str, Any]:
    """The limits that a result names."""
    return or_404(store.results.limits(identity))


@router.get("/yield")
def yields(service: ServiceDep, wanted: Wanted, by: Period = "shift") -> dict[str, list[dict[str, Any]]]:
    """Of the running shift, unless `since` or `lot` is given."""
    plant = service.station.config.plant
    if not wanted.since and not wanted.lot:
        wanted = replace(wanted, since=stamp(shift_start(service.clock.now(), plant)))
    return {"totals": totals(service.store.results.every(wanted), by, plant)}


@router.get("/yield.csv")
def export_yields(service: ServiceDep, wanted: Wanted, by: Period = "shift") -> StreamingResponse:
    return _download("yield.csv", table_csv(yields(service, wanted, by)["totals"]))


def _entry(station: Station, noted: NotedResult) -> HistoryEntry:
    return HistoryEntry(**dict(noted), has_frames=station.has_frames(noted))


def _download(name: str, lines: Iterator[str]) -> StreamingResponse:
    headers = {"Content-Disposition": f"attachment; filename={name}"}
    return StreamingResponse(lines, media_type="text/csv", headers=headers)
