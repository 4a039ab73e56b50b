"""Results, their history, and totals."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from inline.domain.clock import stamp
from inline.domain.record import LARGEST_ID, Record
from inline.domain.result import NotedResult, Result
from inline.reports.totals import Period, shift_start, totals
from inline.service import Service
from inline.station.station import Station
from inline.store.accounts import Account
from inline.store.filters import Filter
from inline.store.trends import TrendPoint
from inline.web.access import SignedIn
from inline.web.anonymous import anonymous_result
from inline.web.dependencies import ExportsDep, LanesDep, ServiceDep, StationDep, StoreDep
from inline.web.lanes import as_json
from inline.web.parameters import LARGEST_PAGE, Limit, Position, Seq, Wanted, or_404

router = APIRouter()


class HistoryEntry(NotedResult):
    has_frames: bool
    """Whether pictures of it can still be drawn."""
    has_thumbnail: bool
    """Whether it has a small picture, which outlives the frames."""


class ResultPage(Record):
    results: list[Result]


class HistoryPage(Record):
    results: list[HistoryEntry]


class Trend(Record):
    points: list[TrendPoint]


class Totals(Record):
    totals: list[dict[str, Any]]


@router.get("/results", response_model=ResultPage)
async def results(
    request: Request, lanes: LanesDep, store: StoreDep, after: Position = 0, limit: Limit = 100
) -> Response:
    """Oldest first."""

    def page() -> Response:
        return as_json(ResultPage(results=store.results.after(after, min(limit, LARGEST_PAGE))))

    return await lanes.pages.run(request, page)


@router.get("/results.csv")
def export(exports: ExportsDep, store: StoreDep, wanted: Wanted, account: SignedIn) -> Response:
    return exports.download("results.csv", store.results.so_far(wanted), by=None, with_names=account is not None)


@router.get("/results/latest")
def latest(store: StoreDep) -> Result:
    return or_404(store.results.latest())


@router.get("/results/{seq}")
def result(store: StoreDep, seq: Seq) -> Result:
    return or_404(store.results.get(seq))


@router.get("/history", response_model=HistoryPage)
async def history(
    request: Request,
    lanes: LanesDep,
    store: StoreDep,
    station: StationDep,
    account: SignedIn,
    wanted: Wanted,
    before: Position = LARGEST_ID,
    limit: Limit = 50,
) -> Response:
    """Newest first, with what the PLC was told, later weights and operators' decisions."""

    def page() -> Response:
        noted_results = store.results.history(wanted, min(limit, LARGEST_PAGE), before)
        return as_json(HistoryPage(results=[_entry(station, noted, account) for noted in noted_results]))

    may_search_far = any((wanted.since, wanted.until, wanted.undecided, wanted.product, wanted.on_hold))
    return await (lanes.searches if may_search_far else lanes.pages).run(request, page)


@router.get("/history/{seq}")
def part(store: StoreDep, station: StationDep, account: SignedIn, seq: Seq) -> HistoryEntry:
    """A result with all that was learned later, and whether its frames are still kept."""
    return _entry(station, or_404(next(iter(store.results.history(Filter(seq=seq), 1)), None)), account)


@router.get("/limits/{identity}")
def limits(store: StoreDep, identity: str) -> dict[str, Any]:
    """The limits that a result names."""
    return or_404(store.results.limits(identity))


@router.get("/trend", response_model=Trend)
async def trend(
    request: Request,
    lanes: LanesDep,
    store: StoreDep,
    wanted: Wanted,
    measurement: str,
    latest: Annotated[int | None, Query(ge=1, le=LARGEST_PAGE, description="Only so many parts")] = None,
) -> Response:
    """One measurement of the parts that were graded as `product`. A point may stand for several parts."""
    of_the_product = replace(store.results.so_far(wanted), product=None, graded_as=wanted.product)

    def points() -> Response:
        return as_json(Trend(points=store.trends.of(measurement, of_the_product, latest)))

    return await lanes.searches.run(request, points)


@router.get("/yield", response_model=Totals)
async def yields(
    request: Request, lanes: LanesDep, service: ServiceDep, wanted: Wanted, by: Period = "shift"
) -> Response:
    """Of the running shift, unless `since`, `lot`, `first_seq` or `on_hold` is given."""

    def rows() -> Response:
        plant = service.station.config.plant
        return as_json(Totals(totals=totals(service.store.sums, _this_shift_by_default(service, wanted), by, plant)))

    return await (lanes.searches if _names_its_parts(wanted) else lanes.pages).run(request, rows)


@router.get("/yield.csv")
def export_yields(exports: ExportsDep, service: ServiceDep, wanted: Wanted, by: Period = "shift") -> Response:
    return exports.download("yield.csv", _this_shift_by_default(service, wanted), by)


def _names_its_parts(wanted: Filter) -> bool:
    return any((wanted.since, wanted.lot, wanted.first_seq, wanted.on_hold))


def _this_shift_by_default(service: Service, wanted: Filter) -> Filter:
    wanted = service.store.results.so_far(wanted)
    if _names_its_parts(wanted):
        return wanted
    return replace(wanted, since=stamp(shift_start(service.clock.now(), service.station.config.plant)))


def _entry(station: Station, noted: NotedResult, account: Account | None) -> HistoryEntry:
    shown = noted if account else anonymous_result(noted)
    has_frames = station.has_frames(noted)
    return HistoryEntry(
        **dict(shown), has_frames=has_frames, has_thumbnail=has_frames or station.has_small_picture(noted)
    )
