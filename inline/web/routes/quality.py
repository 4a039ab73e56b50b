"""Daily checks, gauge studies, and the report of a lot. Their reports name people, so they take a credential."""

from fastapi import APIRouter, Request, Response
from pydantic import Field

from inline.commissioning.dialogue import DialogueState
from inline.commissioning.study import BOXES, REPEATS, StudyPlan
from inline.domain.checks import Parts
from inline.domain.clock import typed_time
from inline.domain.names import SOMEONE
from inline.domain.record import LARGEST_ID, Record
from inline.reports.assessment import Assessment
from inline.reports.check import check_report
from inline.reports.lot import reportable_counts
from inline.reports.study import study_report
from inline.service import Service
from inline.store.filters import Filter
from inline.web.access import AsAnyone, AsOperator, SignedIn
from inline.web.dependencies import ExportsDep, LanesDep, ServiceDep
from inline.web.exports import page_to_save
from inline.web.parameters import Answer, Body, Position, Seq, Text, or_404

router = APIRouter()

LISTED = 30


class NewStudy(Body):
    product: Text | None = None
    boxes: int = Field(10, ge=BOXES[0], le=BOXES[-1])
    repeats: int = Field(2, ge=REPEATS[0], le=REPEATS[-1], description="Of each box in each of the three ways")


class ListedCheck(Record):
    id: int
    time: str
    by: str
    passed: bool
    faults: list[str]
    in_doubt: Parts | None
    """If it failed: the parts since the last check that passed."""


class ListedStudy(Record):
    id: int
    time: str
    by: str
    product: str | None
    runs: int


@router.get("/guide")
def guide(service: ServiceDep) -> DialogueState:
    """What a daily check or a gauge study asks for now."""
    return service.quality.dialogue.state


@router.post("/guide/answer", status_code=204)
def answer_the_guide(service: ServiceDep, answer: Answer, who: AsOperator) -> None:
    service.quality.dialogue.answer(answer.cancel, answer.question)


@router.post("/checks", status_code=204)
def start_check(service: ServiceDep, who: AsOperator) -> None:
    """Start the daily check of a halted station. `/guide` then says what to do."""
    service.quality.start_check(who)


@router.get("/checks")
def checks(service: ServiceDep, account: SignedIn, before: Position = LARGEST_ID) -> dict[str, list[ListedCheck]]:
    """Newest first."""
    listed = [
        ListedCheck(
            id=check.id,
            time=check.time,
            by=check.by if account else SOMEONE,
            passed=check.passed,
            faults=[finding.text for finding in check.findings if not finding.ok],
            in_doubt=check.in_doubt,
        )
        for check in service.store.checks.latest(LISTED, before)
    ]
    return {"checks": listed}


@router.get("/checks/{number}")
async def check(request: Request, lanes: LanesDep, service: ServiceDep, number: Seq, who: AsAnyone) -> Assessment:
    return await lanes.searches.run(request, lambda: _of_a_check(service, number))


@router.get("/checks/{number}/report.html")
async def check_page(request: Request, lanes: LanesDep, service: ServiceDep, number: Seq, who: AsAnyone) -> Response:
    return await lanes.searches.run(request, lambda: page_to_save(f"check-{number}.html", _of_a_check(service, number)))


@router.post("/studies", status_code=204)
def start_study(service: ServiceDep, new: NewStudy, who: AsOperator) -> None:
    """Start a gauge study on a halted station. `/guide` then says what to do."""
    service.quality.start_study(StudyPlan(new.product, new.boxes, new.repeats), who)


@router.get("/studies")
def studies(service: ServiceDep, account: SignedIn) -> dict[str, list[ListedStudy]]:
    """Newest first."""
    listed = [
        ListedStudy(
            id=study.id,
            time=study.time,
            by=study.by if account else SOMEONE,
            product=study.product,
            runs=len(study.runs),
        )
        for study in service.store.studies.latest(LISTED)
    ]
    return {"studies": listed}


@router.get("/studies/{number}")
async def study(request: Request, lanes: LanesDep, service: ServiceDep, number: Seq, who: AsAnyone) -> Assessment:
    return await lanes.searches.run(request, lambda: _of_a_study(service, number))


@router.get("/studies/{number}/report.html")
async def study_page(request: Request, lanes: LanesDep, service: ServiceDep, number: Seq, who: AsAnyone) -> Response:
    return await lanes.searches.run(request, lambda: page_to_save(f"study-{number}.html", _of_a_study(service, number)))


@router.get("/report.html")
async def lot_report(
    request: Request,
    lanes: LanesDep,
    exports: ExportsDep,
    service: ServiceDep,
    who: AsAnyone,
    lot: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Response:
    """Of a `lot`, or of the period from `since` to `until`."""
    zone = service.station.config.plant.time_zone
    wanted = service.store.results.so_far(Filter(typed_time(since, zone), typed_time(until, zone), lot=lot))
    await lanes.searches.run(request, lambda: reportable_counts(service.store.sums, wanted))
    return exports.report(wanted)


def _of_a_check(service: Service, number: int) -> Assessment:
    return check_report(or_404(service.store.checks.get(number), "check"), service.station.config, service.store.sums)


def _of_a_study(service: Service, number: int) -> Assessment:
    return study_report(or_404(service.store.studies.get(number), "study"), service.station.config, service.store)
