"""What a PLC reads, and what its inputs do, whichever transport carries them."""

import logging
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from inline.config.plc import LARGEST_DINT, Transport
from inline.connect.plc.backlog import Backlog, Head
from inline.connect.plc.fields import MAP_VERSION, ORIGINS, OUTPUTS, STATES, TEST_WORD, Refusal, Withheld
from inline.connect.plc.numbering import NO_RESULT, check_names, result_fields
from inline.domain.clock import Clock
from inline.domain.events import Event, PartTimes, ResultPublished
from inline.domain.fault import FaultCode
from inline.domain.result import PartLabel, Result
from inline.errors import UserError
from inline.station.station import Station
from inline.store import Store, StoreError
from inline.store.state import PLC_PRODUCT, PLC_USED_IDS

log = logging.getLogger(__name__)

REMEMBERED_IDS = 100

Action = Callable[[], object]


class Handshake:
    """Make it before the station runs, so that it knows the times of every result of this start."""

    def __init__(self, station: Station, store: Store, set_belt: Callable[[bool], None], clock: Clock) -> None:
        self._station = station
        self._state = store.state
        self._set_belt = set_belt
        self._clock = clock
        self._config = station.config.plc
        check_names(self._config, station.setup, station.folder.config)
        self._products = {number: name for name, number in self._config.products.items()}
        self._boot_id = 1 + secrets.randbelow(LARGEST_DINT)
        self._backlog = Backlog(store, self._config.queue_depth)

        self._writing = threading.RLock()  # reads never wait for it
        self.inputs = {"expected_product": store.state.get(PLC_PRODUCT) or 0}  # as they were last written
        self._used_ids = store.state.get(PLC_USED_IDS) or []
        self._gives_ids = False
        self._cannot_store = False
        self._refusals = 0
        self._last_refused: Refusal | None = None
        self._washdown_thread = ThreadPoolExecutor(1, "washdown")
        self._washdown_jobs: dict[Refusal, Future[object]] = {}
        station.subscribe(self._on_event)

    def close(self) -> None:
        self._washdown_thread.shutdown()

    def read(self, transport: Transport | None) -> dict[str, int]:
        """Only a result that the acknowledging transport has read can be acknowledged."""
        status = self._station.status()
        store_fails = self._cannot_store or any(fault.code is FaultCode.store_failed for fault in status.fault_details)
        try:
            head = self._backlog.head(may_acknowledge=transport == self._config.acknowledger)
        except StoreError:
            head = Head()
            store_fails = True
        state = "error" if store_fails and status.state != "halted" else status.state
        reply = dict.fromkeys(OUTPUTS, 0) | NO_RESULT
        reply |= {
            "map_version": MAP_VERSION,
            "test_word": TEST_WORD,
            "boot_id": self._boot_id,
            "heartbeat": status.heartbeat & LARGEST_DINT,
            "state": STATES[state],
            "ready": int(state == "operational"),
            "busy": int(self._station.busy or self._is_halting_or_resuming()),
            "fault": int(store_fails or bool(status.faults)),
            "origin": ORIGINS[status.origin],
            "refusals": self._refusals & LARGEST_DINT,
            "refused": int(self._last_refused or 0),
            "queued": head.queued,
            "overrun": int(head.overrun),
        }
        if head.result:
            age_s = self._clock.monotonic() - head.times.triggered_s if head.times else None
            reply |= result_fields(
                head.result, self._withheld(head.result, head.times, store_fails), age_s, self._config
            )
        return reply

    def write(self, inputs: dict[str, int], transport: Transport, who: str) -> list[str]:
        """Act on what has changed, and say what was refused. Writing the same again does nothing."""
        with self._writing:
            before = self.inputs
            self.inputs = before | inputs
            changed = {name: value for name, value in inputs.items() if value != before.get(name)}
            actions: dict[Refusal, Action] = {}
            if "expected_product" in changed:
                actions[Refusal.expected_product] = partial(self._expect_product, who)
            if changed.get("part_id"):
                self._gives_ids = True
                actions[Refusal.part_id] = partial(self._announce, changed["part_id"])
            if changed.get("trigger"):
                actions[Refusal.trigger] = self._station.trigger if "trigger" in before else _refuse_first_value
            if changed.get("halt"):
                actions[Refusal.halt] = partial(self._begin_halting, who)
            elif changed.get("resume"):
                actions[Refusal.resume] = (
                    partial(self._begin_resuming, who) if "resume" in before else _refuse_first_value
                )
            if inputs.get("acknowledge"):
                actions[Refusal.acknowledgement] = partial(self._acknowledge, inputs["acknowledge"], transport)
            if "belt_running" in changed:
                self._set_belt(bool(changed["belt_running"]))
            refusals = [self._attempt(kind, action) for kind, action in actions.items()]
            return [words for words in refusals if words]

    def _on_event(self, event: Event) -> None:
        if isinstance(event, ResultPublished):
            self._backlog.add(event)

    def _withheld(self, result: Result, times: PartTimes | None, store_fails: bool) -> Withheld | None:
        """Why a stored pass must not open the gate."""
        if result.verdict != "pass":
            return None
        config = self._station.config
        causes = {
            Withheld.store_fails: store_fails,
            Withheld.earlier_boot: times is None,
            Withheld.late: times and 1000 * (times.published_s - times.triggered_s) > config.deadline_ms,
            Withheld.not_live: result.origin != "live" and not self._config.testing,
            Withheld.no_part_id: (self._gives_ids or config.parts.announced) and not result.part_id,
            Withheld.unknown_product: self.inputs["expected_product"] not in (0, *self._products),
        }
        return next((cause for cause, holds in causes.items() if holds), None)

    def _attempt(self, kind: Refusal, action: Action) -> str | None:
        """Returns why it was refused."""
        try:
            action()
        except (UserError, StoreError) as error:
            comes_every_cycle = kind is Refusal.acknowledgement and kind is self._last_refused
            if not comes_every_cycle:
                log.warning("the PLC's %s was refused: %s", kind.name, error)
            with self._writing:  # the wash-down thread comes here too
                self._cannot_store |= isinstance(error, StoreError)
                self._last_refused = kind
                self._refusals += 1
            return str(error)
        return None

    def _acknowledge(self, seq: int, transport: Transport) -> None:
        if transport != self._config.acknowledger:
            raise UserError(f"Results are acknowledged over {self._config.acknowledger}; see `plc.acknowledge`.")
        if self._backlog.acknowledge(seq):
            self._cannot_store = False

    def _expected_product(self) -> str | None:
        number = self.inputs["expected_product"]
        if number and number not in self._products:
            raise UserError(f"No product has the number {number}. Add it to `[plc.products]`.")
        return self._station.setup.product_named(self._products.get(number))

    def _expect_product(self, who: str) -> None:
        """On a line without ids it becomes the running product. Otherwise it goes with each new id."""
        self._state.set(PLC_PRODUCT, self.inputs["expected_product"])
        product = self._expected_product()
        if not (self._gives_ids or self.inputs.get("part_id")):
            self._station.set_running_product(product, who)

    def _announce(self, part_id: int) -> None:
        weight_g = self.inputs.pop("weight_g", 0)
        if self._used_ids and part_id == self._used_ids[-1]:  # still in the register after a restart of either side
            return
        label = PartLabel()  # a refused id still voids the one before it, which this box must not inherit
        try:
            if part_id in self._used_ids or self._backlog.holds(str(part_id)):
                raise UserError(f"The part id {part_id} has been used. Give each box a new one.")
            used_ids = [*self._used_ids, part_id][-REMEMBERED_IDS:]
            self._state.set(PLC_USED_IDS, used_ids)
            self._used_ids = used_ids
            self._cannot_store = False
            weight_kg = weight_g / 1000 if weight_g else None
            label = PartLabel(part_id=str(part_id), expected_product=self._expected_product(), weight_kg=weight_kg)
        finally:
            self._station.announce(label, replaces_earlier=True)

    # Halting and resuming can take seconds, so they run on a thread of their own, and a refusal shows in a later reply.

    def _begin_halting(self, who: str) -> None:
        job = self._washdown_jobs.get(Refusal.halt)
        if job is None or job.done():
            self._begin(Refusal.halt, partial(self._station.halt, who))

    def _begin_resuming(self, who: str) -> None:
        if self._is_halting_or_resuming():
            raise UserError("The station is still halting or resuming. Wait until it is not busy.")
        self._begin(Refusal.resume, partial(self._station.resume, who))

    def _begin(self, kind: Refusal, action: Action) -> None:
        self._washdown_jobs[kind] = self._washdown_thread.submit(self._attempt, kind, action)

    def _is_halting_or_resuming(self) -> bool:
        return not all(job.done() for job in list(self._washdown_jobs.values()))


def _refuse_first_value() -> None:
    raise UserError("This value may be left from before the station started. Write 0 first, or a new value now.")
