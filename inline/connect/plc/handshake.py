"""What a PLC reads, and what its inputs do, whichever transport carries them."""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from inline.config.plc import LARGEST_DINT, PlcConfig, Transport
from inline.connect.plc.backlog import Backlog, Head
from inline.connect.plc.batch import Batch
from inline.connect.plc.fields import MAP_VERSION, ORIGINS, OUTPUTS, STATES, TEST_WORD, Refusal, Reply, Withheld
from inline.connect.plc.labels import Labels
from inline.connect.plc.numbering import NO_RESULT, result_fields
from inline.connect.plc.saver import Saver
from inline.connect.plc.write_times import WriteTimes
from inline.domain.clock import Clock
from inline.domain.events import Event, PartTimes, ResultPublished
from inline.domain.fault import FaultCode
from inline.domain.reasons import Reason
from inline.domain.result import Result
from inline.errors import UserError
from inline.files.journal import Journal
from inline.monitoring.supervisor import Supervisor
from inline.station.station import Station
from inline.store import Store, StoreError

log = logging.getLogger(__name__)

Action = Callable[[], object]


class Handshake:
    """Make it before the station runs, so that it knows the times of every result of this start.

    Neither a read nor a write ever waits for the disk.
    """

    def __init__(self, station: Station, store: Store, journal: Journal, supervisor: Supervisor, clock: Clock) -> None:
        self._station = station
        self._supervisor = supervisor
        self._clock = clock
        self._config = station.config.plc
        self._boot_id = 1 + secrets.randbelow(LARGEST_DINT)
        self._backlog = Backlog(store, journal, self._config.queue_depth, self._on_withheld)
        self._labels = Labels(station, store, journal, self._backlog.holds)
        self.batch = Batch(station.config.moisture, store, journal)
        self._saver = Saver(self._save)

        self._writing = threading.RLock()  # reads never wait for it
        self.inputs = {"expected_product": self._labels.product_number}  # as they were last written
        self._write_times = WriteTimes()
        self._head_follows_an_overrun = False
        self._refusals = 0
        self._last_refused: Refusal | None = None
        self._washdown_thread = ThreadPoolExecutor(1, "washdown")
        self._washdown_jobs: dict[Refusal, Future[object]] = {}
        station.subscribe(self._on_event)

    @contextmanager
    def running(self) -> Iterator[None]:
        self._saver.start()
        try:
            yield
        finally:
            self._washdown_thread.shutdown()
            self._saver.stop()

    def read(self, transport: Transport | None, is_surely_the_plc: bool = True) -> dict[str, int]:
        return self.reply(transport, is_surely_the_plc).fields

    def reply(self, transport: Transport | None, is_surely_the_plc: bool = True) -> Reply:
        """Only a result that the acknowledging transport has read can be acknowledged."""
        status = self._station.status()
        store_fails = self._saver.is_failing or FaultCode.store_failed in [fault.code for fault in status.fault_details]
        try:
            head = self._backlog.head()
        except StoreError:
            head = Head()
            store_fails = True
        state = "error" if store_fails and status.state != "halted" else status.state
        fields = dict.fromkeys(OUTPUTS, 0) | NO_RESULT | self.batch.fields()
        fields |= {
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
        may_acknowledge = transport == self._config.acknowledger
        config = self._station.plc_config
        fields |= self._result_fields(head, config, store_fails, may_acknowledge, is_surely_the_plc)
        return Reply(fields, head.result if fields["seq"] else None, config)

    def write(
        self, inputs: dict[str, int], arrived_s: float, transport: Transport, who: str, connection: object = None
    ) -> list[str]:
        """Act on what has changed, and say what was refused. Writing the same again does nothing."""
        with self._writing:
            before = self.inputs
            self.inputs = before | inputs
            changed = {name: value for name, value in inputs.items() if value != before.get(name)}
            actions: dict[Refusal, Action] = {}
            if "expected_product" in changed:
                number = changed["expected_product"]
                actions[Refusal.expected_product] = partial(self._labels.expect_product, number, arrived_s, who)
            if changed.get("part_id"):
                self._labels.begin_ids(arrived_s)
                weight_g = self.inputs.pop("weight_g", 0)
                delivery = self._write_times.delivery_of_a_new_id(arrived_s, connection)
                actions[Refusal.part_id] = partial(self._labels.announce, changed["part_id"], weight_g, delivery)
            if "part_id" in inputs:
                self._write_times.note_a_write_of_the_id(arrived_s, connection)
            has_new_labels = bool(actions)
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
            self._mark_the_batch(changed, arrived_s)
            if "belt_running" in changed:
                self._supervisor.set_belt(bool(changed["belt_running"]))
            refusals = [self._attempt(kind, action) for kind, action in actions.items()]
            if has_new_labels:
                self._saver.ask(wait=False)
            return [words for words in refusals if words]

    def _mark_the_batch(self, changed: dict[str, int], arrived_s: float) -> None:
        """A weight that comes with the beginning or the end of a batch is that batch's."""
        if changed.get("batch"):
            self.batch.mark(changed["batch"], arrived_s)
        self.batch.weigh(changed.get("batch_weight_g", 0))
        if changed.get("batch") == 0:
            self.batch.mark(0, arrived_s)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, ResultPublished):
            self.batch.add(event)  # first, so that the batch holds every result that the PLC can read
            self._backlog.add(event)

    def _on_withheld(self, why: Withheld) -> None:
        self._saver.ask(wait=False)
        if why is not Withheld.not_live:  # which holds for every part, and which the screen says anyway
            self._supervisor.count_withheld()

    def _save(self) -> None:
        self._backlog.save()
        self._labels.save()

    def _result_fields(
        self, head: Head, config: PlcConfig, store_fails: bool, may_acknowledge: bool, is_surely_the_plc: bool
    ) -> dict[str, int]:
        result, times = head.result, head.times
        if result is None:
            return {}
        withheld = self._why_a_pass_is_withheld(result, times, store_fails) if result.verdict == "pass" else None
        if result.verdict == "pass" and not withheld and self._backlog.has_unsaved_notes:
            return {}  # for a moment; see `Backlog`
        if may_acknowledge:
            withheld = self._backlog.tell(result, withheld, is_surely_the_plc)
            self._head_follows_an_overrun = head.overrun
        age_s = self._clock.monotonic() - times.triggered_s if times else None
        return result_fields(result, withheld or self._why_it_was_graded_manual(result), age_s, config)

    def _why_a_pass_is_withheld(self, result: Result, times: PartTimes | None, store_fails: bool) -> Withheld | None:
        causes = {
            Withheld.store_fails: store_fails,
            Withheld.earlier_boot: times is None,
            Withheld.late: times and 1000 * (times.published_s - times.triggered_s) > self._station.config.deadline_ms,
            Withheld.not_live: result.origin != "live" and not self._config.testing,
            Withheld.read_too_late: times and self._has_missed_the_gate(result, times),
        }
        return next((cause for cause, holds in causes.items() if holds), None)

    def _has_missed_the_gate(self, result: Result, times: PartTimes) -> bool:
        """A PLC that was away for so long has diverted the box, and the record must say so."""
        if self._config.gate is None or self._backlog.has_told_a_pass(result.seq):
            return False
        return 1000 * (self._clock.monotonic() - times.triggered_s) > self._config.gate.travel_ms

    def _why_it_was_graded_manual(self, result: Result) -> Withheld | None:
        """Where that lay not in the part, but in the handshake."""
        if result.reason_code is Reason.too_late:
            return Withheld.late
        if result.reason_code is not Reason.not_identified:
            return None
        is_for_the_product = not self._labels.gives_ids and not self._labels.knows_the_product
        return Withheld.unknown_product if is_for_the_product else Withheld.no_part_id

    def _attempt(self, kind: Refusal, action: Action) -> str | None:
        """Returns why it was refused."""
        try:
            action()
        except (UserError, StoreError) as error:
            comes_every_cycle = kind is Refusal.acknowledgement and kind is self._last_refused
            if not comes_every_cycle:
                log.warning("the PLC's %s was refused: %s", kind.name, error)
            with self._writing:  # the wash-down thread comes here too
                self._last_refused = kind
                self._refusals += 1
            return str(error)
        return None

    def _acknowledge(self, seq: int, transport: Transport) -> None:
        if transport != self._config.acknowledger:
            raise UserError(f"Results are acknowledged over {self._config.acknowledger}; see `plc.acknowledge`.")
        if self._backlog.acknowledge(seq):
            if times := self._backlog.times_of(seq):
                self._write_times.note_an_acknowledgement(times.published_s)
            if self._head_follows_an_overrun:
                self._supervisor.count_overrun()
            self._saver.ask(wait=self._backlog.has_unsaved_notes)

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
