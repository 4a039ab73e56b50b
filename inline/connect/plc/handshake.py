"""What a PLC reads, and what its inputs do, whichever transport carries them."""

import logging
import re
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from inline.config.plc import LARGEST_DINT, SLOTS, Transport
from inline.connect.plc.backlog import Backlog
from inline.connect.plc.fields import (
    ABSENT,
    MAP_VERSION,
    ORIGINS,
    OUTPUTS,
    STATES,
    TEST_WORD,
    VERDICTS,
    Refusal,
    Withheld,
)
from inline.domain.names import folded, listing
from inline.domain.reasons import Reason
from inline.errors import UserError
from inline.grading.cube import measured_by
from inline.service import Service
from inline.station.station import Station
from inline.station.tracking import Label
from inline.store.results import Result

log = logging.getLogger(__name__)

REMEMBERED_IDS = 100
NO_RESULT = {"age_ms": LARGEST_DINT} | {f"value_{slot}": ABSENT for slot in range(1, SLOTS + 1)}


class Handshake:
    def __init__(self, service: Service) -> None:
        self._service, self._station, self._config = service, service.station, service.station.config.plc
        _check_names(self._station)
        self._backlog, self._boot_id = Backlog(self._station), 1 + secrets.randbelow(LARGEST_DINT)
        self._products = {number: name for name, number in self._config.products.items()}
        self._numbers = {folded(name): number for name, number in self._config.products.items()}
        self._used_ids: list[int] = self._station.database.fact("plc ids", [])
        self.inputs: dict[str, int] = {"expected_product": self._station.database.fact("plc product", 0)}
        self._gives_ids = self._cannot_store = False
        self._refusals = self._refused = 0
        self._writing = threading.Lock()  # reads never wait for it
        self._washing = ThreadPoolExecutor(1, "washdown")
        self._changes: dict[Refusal, Future[object]] = {}

    def close(self) -> None:
        self._washing.shutdown()

    def read(self, transport: Transport | None) -> dict[str, int]:
        """Only a result that the acknowledging transport has read can be acknowledged."""
        station = self._station
        store_fails = self._cannot_store or station.publisher.fault is not None
        try:
            seq, queued, overrun = self._backlog.head(transport == self._config.acknowledger)
            result = station.results.get(seq)
        except sqlite3.Error:
            result, queued, overrun, store_fails = None, 0, False, True
        state = "error" if store_fails and not station.halted else station.state
        status = {
            "map_version": MAP_VERSION,
            "test_word": TEST_WORD,
            "boot_id": self._boot_id,
            "heartbeat": station.heartbeat & LARGEST_DINT,
            "state": STATES[state],
            "ready": int(state == "operational"),
            "busy": int(station.busy or any(map(self._under_way, (Refusal.halt, Refusal.resume)))),
            "fault": int(store_fails or bool(station.faults())),
            "origin": ORIGINS[station.origin],
            "refusals": self._refusals & LARGEST_DINT,
            "refused": int(self._refused),
            "queued": queued,
            "overrun": int(overrun),
        }
        return dict.fromkeys(OUTPUTS, 0) | NO_RESULT | status | (self._numbered(result, store_fails) if result else {})

    def write(self, inputs: dict[str, int], transport: Transport, who: str) -> list[str]:
        """Act on what has changed, and say what was refused. Writing the same again does nothing."""
        with self._writing:
            before, self.inputs = self.inputs, self.inputs | inputs
            changed = {name: value for name, value in inputs.items() if value != before.get(name)}
            steps: dict[Refusal, Callable[[], object]] = {}
            if "expected_product" in changed:
                steps[Refusal.expected_product] = partial(self._expect, who)
            if changed.get("part_id"):
                self._gives_ids = True
                steps[Refusal.part_id] = partial(self._arm, changed["part_id"])
            if changed.get("trigger"):
                steps[Refusal.trigger] = self._station.trigger if "trigger" in before else _left_over
            if changed.get("halt"):
                steps[Refusal.halt] = partial(self._change, Refusal.halt, who)
            elif changed.get("resume"):
                steps[Refusal.resume] = partial(self._change, Refusal.resume, who) if "resume" in before else _left_over
            if inputs.get("acknowledge"):
                steps[Refusal.acknowledgement] = partial(self._acknowledge, inputs["acknowledge"], transport)
            if "belt_running" in changed:
                self._service.supervisor.set_belt(bool(changed["belt_running"]))
            return [words for kind, step in steps.items() if (words := self._attempt(kind, step))]

    def _numbered(self, result: Result, store_fails: bool) -> dict[str, int]:
        timing, part_id = self._station.timings.get(result["seq"]), result["part_id"] or ""
        withheld = self._withheld(result, timing, store_fails) if result["verdict"] == "pass" else 0
        fields = {
            "seq": result["seq"],
            "part_id": int(part_id) if re.fullmatch("[1-9][0-9]*", part_id) and int(part_id) <= LARGEST_DINT else 0,
            "verdict": VERDICTS["manual" if withheld else result["verdict"]],
            "reason": Reason[result["reason_code"]].number,
            "withheld": withheld,
            "product": self._numbers.get(folded(result["label"] or ""), 0),
            "valid": 0,
        }
        if timing:
            fields["age_ms"] = min(round(1000 * (time.monotonic() - timing[0])), LARGEST_DINT)
        for name, place in self._config.measurements.items():
            value = result["measurements"].get(name)
            if value is not None and abs(value * place.scale) <= LARGEST_DINT:
                fields[f"value_{place.slot}"] = round(value * place.scale)
                fields["valid"] |= 1 << (place.slot - 1)
        return fields

    def _withheld(self, result: Result, timing: tuple[float, float] | None, store_fails: bool) -> int:
        config = self._station.config
        causes = {
            Withheld.store_fails: store_fails,
            Withheld.earlier_boot: timing is None,
            Withheld.late: timing and 1000 * (timing[1] - timing[0]) > config.deadline_ms,
            Withheld.not_live: result["origin"] != "live" and not self._config.testing,
            Withheld.no_part_id: (self._gives_ids or config.parts.announced) and not result["part_id"],
            Withheld.unknown_product: self.inputs["expected_product"] not in (0, *self._products),
        }
        return next((cause.value for cause, holds in causes.items() if holds), 0)

    def _attempt(self, kind: Refusal, step: Callable[[], object]) -> str | None:
        try:
            step()
        except (UserError, sqlite3.Error) as error:
            if kind != self._refused or kind != Refusal.acknowledgement:  # that one may come with every cycle
                log.warning("the PLC's %s was refused: %s", kind.name, error)
            self._cannot_store |= isinstance(error, sqlite3.Error)
            self._refused, self._refusals = kind, self._refusals + 1
            return str(error)
        return None

    def _acknowledge(self, seq: int, transport: Transport) -> None:
        if transport != self._config.acknowledger:
            raise UserError(f"Results are acknowledged over {self._config.acknowledger}; see `plc.acknowledge`.")
        if self._backlog.acknowledge(seq):
            self._cannot_store = False

    def _expected(self) -> str | None:
        number = self.inputs["expected_product"]
        if number and number not in self._products:
            raise UserError(f"No product has the number {number}. Add it to `[plc.products]`.")
        return self._station.product_named(self._products.get(number))

    def _expect(self, who: str) -> None:
        self._station.database.set_fact("plc product", self.inputs["expected_product"])
        product, labels = self._expected(), self._station.labels
        if not (self._gives_ids or self.inputs.get("part_id")):
            labels.set_running(product, labels.running.lot, who)

    def _arm(self, part_id: int) -> None:
        weight_g = self.inputs.pop("weight_g", 0)
        if [part_id] == self._used_ids[-1:]:  # still in the PLC's register after a restart of either side
            return
        label = Label()  # a refused id still voids the one before it, which this box must not inherit
        try:
            if part_id in self._used_ids or self._backlog.holds(str(part_id)):
                raise UserError(f"The part id {part_id} has been used. Give each box a new one.")
            used = [*self._used_ids, part_id][-REMEMBERED_IDS:]
            self._station.database.set_fact("plc ids", used)
            self._used_ids, self._cannot_store = used, False
            label = Label(str(part_id), self._expected(), weight_kg=weight_g / 1000 or None)
        finally:
            self._station.labels.announce(label, overwrites=True)

    def _under_way(self, kind: Refusal) -> bool:
        return kind in self._changes and not self._changes[kind].done()

    def _change(self, kind: Refusal, who: str) -> None:
        """Halting and resuming can take seconds, so a refusal shows in a later reply."""
        washdown = self._service.washdown
        if kind is Refusal.resume and (self._under_way(Refusal.halt) or self._under_way(Refusal.resume)):
            raise UserError("The station is still halting or resuming. Wait until it is not busy.")
        if not self._under_way(kind):
            step = partial(washdown.halt if kind is Refusal.halt else washdown.resume, who)
            self._changes[kind] = self._washing.submit(self._attempt, kind, step)


def _left_over() -> None:
    raise UserError("This value may be left from before the station started. Write 0 first, or a new value now.")


def _check_names(station: Station) -> None:
    setup, config, where = station.setup, station.config.plc, station.hardware.folder.config
    if not setup.models:  # nothing passes yet, and the names may be those of a model to come
        return
    known = [name for saved in setup.models.values() for name in saved.content.measurement_names()]
    known += measured_by(setup.calibration.content if setup.calibration else None)
    if unknown := [name for name in config.measurements if name not in known]:
        raise UserError(f"{where}: `plc.measurements.{unknown[0]}` is no model's measurement. Use {listing(known)}.")
    for name in config.products:
        try:
            station.product_named(name)
        except UserError as error:
            raise UserError(f"{where}: `plc.products`: {error}") from None
